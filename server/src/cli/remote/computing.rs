//! Running a pairing product, an MSM or an NTT on a daemon, however long it takes.

use proverd_client::Client;
use proverd_proto::v1::{self, ErrorReason, job::Outcome, payload};

use super::{jobs::wait_for_job, uploads::with_payload};
use crate::{
    convert::Task,
    problem::{Problem, Result},
};

/// Runs a task in one call. If a proxy cuts that off, a task with a large input runs again as a job.
pub async fn compute(client: &Client, task: Task, input: Vec<u8>) -> Result<Outcome> {
    let mut task = with_payload(client, task, input).await?;
    // A job stores its input, and the user has not asked for that. A large one is stored already.
    let (_, input) = task.payload();
    let is_stored = matches!(input, Some(v1::Payload { source: Some(payload::Source::Sha256(_)) }));
    match compute_in_call(client, &task).await {
        Err(error) if error.is_cut_off() && is_stored => compute_in_job(client, task).await,
        outcome => Ok(outcome?),
    }
}

async fn compute_in_call(client: &Client, task: &Task) -> proverd_client::Result<Outcome> {
    let outcome = match task {
        Task::Pairing(request) => {
            let call = || async { client.pairings().compute_pairing(request.clone()).await };
            Outcome::Pairing(client.retry(call).await?)
        }
        Task::Msm(request) => {
            let call = || async { client.pairings().compute_msm(request.clone()).await };
            Outcome::Msm(client.retry(call).await?)
        }
        Task::Ntt(request) => {
            let call = || async { client.pairings().compute_ntt(request.clone()).await };
            Outcome::Ntt(client.retry(call).await?)
        }
    };
    Ok(outcome)
}

async fn compute_in_job(client: &Client, task: Task) -> Result<Outcome> {
    let request = v1::SubmitJobRequest { work: Some(task.into()), ..Default::default() };
    let submitted = client.submit_job(request).await?;
    let ended = wait_for_job(client, &submitted.id).await?;
    match ended.outcome {
        Some(Outcome::Problem(problem)) => Err(problem.into()),
        Some(outcome) => Ok(outcome),
        None => Err(Problem::new(ErrorReason::Cancelled, "the job was cancelled")),
    }
}
