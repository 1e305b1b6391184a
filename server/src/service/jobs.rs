//! The Jobs service: submitting, reading, watching and ending durable work.

use std::time::Duration;

use futures::stream;
use proverd_proto::v1::{self, job::Outcome, jobs_server::Jobs};
use proverd_scheduler::{Ending, Job, JobId, JobPhase, JobState, as_tenant};
use tokio::{
    select,
    sync::watch,
    time::{Instant, sleep, timeout_at},
};
use tonic::{Request, Response, Status};

use super::{
    context::{Context, Service},
    heartbeat,
    job_spec::{JobSpec, decode_result},
    rpc::{Reply, ReplyStream, detached, reply},
};
use crate::{
    convert::{self, given_job_id},
    problem::{Problem, Result},
};

/// A watcher also looks unprompted this often, in case a notification was lost.
const WATCH_POLL: Duration = Duration::from_secs(2);

fn api_state(state: JobState) -> v1::JobState {
    match state {
        JobState::Queued => v1::JobState::Queued,
        JobState::Running => v1::JobState::Running,
        JobState::Succeeded => v1::JobState::Succeeded,
        JobState::Failed => v1::JobState::Failed,
        JobState::Cancelled => v1::JobState::Cancelled,
    }
}

impl Context {
    /// Writes a job as the API has it.
    pub(super) fn describe_job(&self, job: Job) -> Result<v1::Job> {
        let JobPhase(phase) = self.queue.phase(&job);
        let given = job.given;
        let spec: JobSpec = convert::decode_record(&given.spec)?;
        let key_sha256 = spec.circuit_files().map(|files| files.key_sha256.clone());
        let outcome = match job.ending {
            Some(Ending::Succeeded(success)) => decode_result(&success.result)?,
            Some(Ending::Failed(failure)) => Some(Outcome::Problem(Problem::from(failure).into())),
            None => None,
        };
        Ok(v1::Job {
            state: api_state(job.state).into(),
            phase,
            id: given.id.into(),
            request_id: given.request_id.map(String::from).unwrap_or_default(),
            priority: given.priority,
            deadline: given.deadline.map(convert::timestamp),
            circuit_name: spec.circuit_name,
            key_sha256: key_sha256.unwrap_or_default(),
            attempts: job.attempt as i32,
            create_time: Some(convert::timestamp(given.created_at)),
            start_time: job.started_at.map(convert::timestamp),
            end_time: job.ended_at.map(convert::timestamp),
            outcome,
        })
    }

    async fn get_job(&self, id: &JobId) -> Result<v1::Job> {
        let job = self.queue.get(&self.tenant, id).await?;
        self.describe_job(job)
    }

    /// Returns a job once it has ended, or as it is when `wait` is over or the daemon stops.
    pub(super) async fn await_job(&self, id: &JobId, wait: Duration) -> Result<v1::Job> {
        let give_up_at = Instant::now() + wait;
        let mut changes = self.queue.subscribe(id);
        loop {
            changes.mark_unchanged();
            let is_last_look = Instant::now() >= give_up_at || self.stopping.is_cancelled();
            let job = self.get_job(id).await?;
            if job.end_time.is_some() || is_last_look {
                return Ok(job);
            }
            let _ = timeout_at(give_up_at, self.job_may_have_changed(&mut changes)).await;
        }
    }

    /// Waits until a job that is being watched is worth another look.
    async fn job_may_have_changed(&self, changes: &mut watch::Receiver<JobPhase>) {
        select! {
            _ = changes.changed() => {}
            () = sleep(WATCH_POLL) => {}
            () = self.stopping.cancelled() => {}
        }
    }

    async fn cancel_job(&self, id: &JobId) -> Result<v1::Job> {
        let job = self.queue.cancel(&self.tenant, id).await?;
        self.describe_job(job)
    }

    async fn delete_job(&self, id: &JobId) -> Result<()> {
        Ok(self.queue.delete(&self.tenant, id).await?)
    }
}

/// The state of one WatchJob call.
struct Watcher {
    context: Context,
    job_id: JobId,
    changes: watch::Receiver<JobPhase>,
    last_sent: Option<v1::Job>,
}

impl Watcher {
    /// Returns the next message and the watcher itself, or nothing after the job's end.
    async fn next(mut self) -> Result<Option<(v1::Job, Self)>, Status> {
        let tenant = self.context.tenant.clone();
        let step = as_tenant(&tenant, async move {
            let Some(job) = self.next_change().await? else { return Ok(None) };
            self.last_sent = Some(job.clone());
            Ok(Some((job, self)))
        });
        Ok(detached(step).await.flatten()?)
    }

    /// Waits until the job differs from the one that was last sent.
    async fn next_change(&mut self) -> Result<Option<v1::Job>> {
        if self.last_sent.as_ref().is_some_and(|job| job.end_time.is_some()) {
            return Ok(None);
        }
        loop {
            self.changes.mark_unchanged();
            // It is read first, so that a change which came before the stop is still sent.
            let is_stopping = self.context.stopping.is_cancelled();
            let job = self.context.get_job(&self.job_id).await?;
            if self.last_sent.as_ref() != Some(&job) {
                return Ok(Some(job));
            }
            if is_stopping {
                return Err(Problem::draining());
            }
            self.context.job_may_have_changed(&mut self.changes).await;
        }
    }
}

#[tonic::async_trait]
impl Jobs for Service {
    async fn submit_job(&self, request: Request<v1::SubmitJobRequest>) -> Reply<v1::Job> {
        let context = self.for_caller(&request)?;
        let job = context.submit(request.into_inner()).await?;
        reply(context.describe_job(job))
    }

    async fn get_job(&self, request: Request<v1::GetJobRequest>) -> Reply<v1::Job> {
        let context = self.for_caller(&request)?;
        let job_id = given_job_id(&request.get_ref().job_id)?;
        reply(context.get_job(&job_id).await)
    }

    type WatchJobStream = ReplyStream<v1::Job>;

    async fn watch_job(&self, request: Request<v1::WatchJobRequest>) -> Reply<Self::WatchJobStream> {
        let context = self.for_caller(&request)?;
        let job_id = given_job_id(&request.get_ref().job_id)?;
        let changes = context.queue.subscribe(&job_id);
        let watcher = Watcher { context, job_id, changes, last_sent: None };
        Ok(Response::new(heartbeat::watch_job(stream::try_unfold(watcher, Watcher::next))))
    }

    async fn list_jobs(&self, request: Request<v1::ListJobsRequest>) -> Reply<v1::ListJobsResponse> {
        let context = self.for_caller(&request)?;
        reply(context.list_jobs(request.into_inner()).await)
    }

    async fn cancel_job(&self, request: Request<v1::CancelJobRequest>) -> Reply<v1::Job> {
        let context = self.for_caller(&request)?;
        let job_id = given_job_id(&request.get_ref().job_id)?;
        reply(context.cancel_job(&job_id).await)
    }

    async fn delete_job(&self, request: Request<v1::DeleteJobRequest>) -> Reply<()> {
        let context = self.for_caller(&request)?;
        let job_id = given_job_id(&request.get_ref().job_id)?;
        reply(context.delete_job(&job_id).await)
    }
}
