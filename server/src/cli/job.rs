use std::time::{Duration, Instant};

use proverd_proto::v1::{self, ErrorReason, job::Outcome};

use super::{
    args::{JobCommand, JobState, Options},
    client::Client,
    compute,
    files::ProofOutputs,
    print,
};
use crate::problem::{Problem, Result};

/// How long a wait goes on trying once the daemon has gone, so that it outlasts a restart.
const PATIENCE: Duration = Duration::from_secs(120);

pub async fn run(options: &Options, command: JobCommand) -> Result<()> {
    let client = Client::connect(options).await?;
    match command {
        JobCommand::List { state, limit } => print::jobs(options, &list(&client, state, limit).await?),
        JobCommand::Show { id } => {
            print::job(options, client.jobs().get_job(v1::GetJobRequest { job_id: id }).await?.get_ref())
        }
        JobCommand::Cancel { id } => print::job(
            options,
            client.jobs().cancel_job(v1::CancelJobRequest { job_id: id }).await?.get_ref(),
        ),
        JobCommand::Wait { id, proof, public } => {
            let outputs = ProofOutputs::new(options, proof.as_deref(), public.as_deref())?;
            let job = wait(&client, id).await?;
            if let Some(outcome @ (Outcome::Pairing(_) | Outcome::Msm(_) | Outcome::Ntt(_))) = &job.outcome
                && outputs.is_none()
            {
                return compute::print_result(options, outcome);
            }
            let response = proof_of(job.clone())?;
            print::warnings(&response.warnings);
            let drafts = outputs.map(|outputs| outputs.write(&response)).transpose()?;
            if options.json {
                print::job(options, &job)?;
            }
            drafts.map_or(Ok(()), ProofOutputs::keep)
        }
    }
}

async fn list(client: &Client, state: Option<JobState>, limit: usize) -> Result<Vec<v1::Job>> {
    let state = state.map_or(v1::JobState::Unspecified, |state| match state {
        JobState::Queued => v1::JobState::Queued,
        JobState::Running => v1::JobState::Running,
        JobState::Succeeded => v1::JobState::Succeeded,
        JobState::Failed => v1::JobState::Failed,
        JobState::Cancelled => v1::JobState::Cancelled,
    });
    let (mut jobs, mut page_token) = (Vec::new(), String::new());
    while jobs.len() < limit {
        let request = v1::ListJobsRequest {
            page_size: (limit - jobs.len()).min(1000) as i32,
            page_token,
            state: state.into(),
        };
        let page = client.jobs().list_jobs(request).await?.into_inner();
        jobs.extend(page.jobs);
        page_token = page.next_page_token;
        if page_token.is_empty() {
            break;
        }
    }
    Ok(jobs)
}

/// Returns the job once it has ended.
pub async fn wait(client: &Client, job_id: String) -> Result<v1::Job> {
    let (bar, mut lost_at) = (print::phase_bar(), None);
    loop {
        let mut was_heard = false;
        let watch = async {
            let mut changes =
                client.jobs().watch_job(v1::WatchJobRequest { job_id: job_id.clone() }).await?.into_inner();
            while let Some(job) = changes.message().await? {
                if job.end_time.is_some() {
                    return Ok(job);
                }
                was_heard = true;
                print::show_phase(&bar, job.phase());
            }
            Err(Problem::draining())
        };
        let problem = match watch.await {
            Ok(job) => return Ok(job),
            Err(problem) => problem,
        };
        lost_at = if was_heard { Some(Instant::now()) } else { lost_at };
        if problem.is_refusal() || lost_at.is_none_or(|lost_at| lost_at.elapsed() > PATIENCE) {
            return Err(problem);
        }
        bar.set_message("reconnecting");
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}

pub fn proof_of(job: v1::Job) -> Result<v1::ProveResponse> {
    match job.outcome {
        Some(Outcome::Prove(response)) => Ok(response),
        Some(Outcome::Problem(problem)) => Err(problem.into()),
        Some(_) => Err(Problem::new(ErrorReason::WrongState, "the job is not a proof")),
        None => Err(Problem::new(ErrorReason::Cancelled, "the job was cancelled")),
    }
}
