use std::time::Duration;

use futures::stream;
use prost::Message;
use proverd_proto::v1::{self, circuit_ref::Reference, job::Outcome, jobs_server::Jobs};
use proverd_scheduler::{Ending, Job, JobState};
use tokio::{select, sync::watch};
use tonic::{Request, Response};

use super::{
    Api, Replies, Reply, Service, checked_id, detached,
    executor::{Spec, stored_outcome},
    reply,
};
use crate::{
    convert::{self, Page},
    problem::{Problem, Result},
};

/// A watcher also looks unprompted, in case a notification was lost.
const WATCH_POLL: Duration = Duration::from_secs(2);

const STATES: [(JobState, v1::JobState); 5] = [
    (JobState::Queued, v1::JobState::Queued),
    (JobState::Running, v1::JobState::Running),
    (JobState::Succeeded, v1::JobState::Succeeded),
    (JobState::Failed, v1::JobState::Failed),
    (JobState::Cancelled, v1::JobState::Cancelled),
];

fn job_id(id: &str) -> Result<&str> {
    checked_id("job_id", "job", id)
}

impl Api {
    fn describe_job(&self, job: Job) -> Result<v1::Job> {
        let (phase, spec, given) = (self.queue.phase(&job), Spec::decode(&job.given.spec[..])?, job.given);
        let key_sha256 = match spec.prove.and_then(|prove| prove.circuit?.reference) {
            Some(Reference::Files(files)) => files.key_sha256,
            _ => String::new(),
        };
        let outcome = match job.ending {
            Some(Ending::Succeeded(success)) => stored_outcome(&success.result)?,
            Some(Ending::Failed(failure)) => Some(Outcome::Problem(Problem::from(failure).into())),
            None => None,
        };
        Ok(v1::Job {
            state: STATES
                .iter()
                .find(|(state, _)| *state == job.state)
                .map_or(0, |(_, state)| (*state).into()),
            phase,
            id: given.id,
            request_id: given.request_id.unwrap_or_default(),
            priority: given.priority,
            deadline: given.deadline.map(convert::timestamp),
            circuit_name: spec.circuit_name,
            key_sha256,
            attempts: job.attempt as i32,
            create_time: Some(convert::timestamp(given.created_at)),
            start_time: job.started_at.map(convert::timestamp),
            end_time: job.ended_at.map(convert::timestamp),
            outcome,
        })
    }

    /// The job once it differs from `last`, or nothing after its end.
    async fn next_change(
        &self,
        id: &str,
        last: Option<&v1::Job>,
        changes: &mut watch::Receiver<i32>,
    ) -> Result<Option<v1::Job>> {
        if last.is_some_and(|last| last.end_time.is_some()) {
            return Ok(None);
        }
        loop {
            changes.mark_unchanged();
            let stopping = self.stopping.is_cancelled();
            let job = self.describe_job(self.queue.get(&self.tenant, id).await?)?;
            if last != Some(&job) {
                return Ok(Some(job));
            } else if stopping {
                return Err(Problem::draining());
            }
            select! {
                _ = changes.changed() => {}
                () = tokio::time::sleep(WATCH_POLL) => {}
                () = self.stopping.cancelled() => {}
            }
        }
    }
}

#[tonic::async_trait]
impl Jobs for Service {
    async fn submit_job(&self, request: Request<v1::SubmitJobRequest>) -> Reply<v1::Job> {
        let api = self.for_caller(&request)?;
        reply(async { api.describe_job(api.submit(request.into_inner()).await?) }).await
    }

    async fn get_job(&self, request: Request<v1::GetJobRequest>) -> Reply<v1::Job> {
        let api = self.for_caller(&request)?;
        reply(async {
            api.describe_job(api.queue.get(&api.tenant, job_id(&request.get_ref().job_id)?).await?)
        })
        .await
    }

    type WatchJobStream = Replies<v1::Job>;

    async fn watch_job(&self, request: Request<v1::WatchJobRequest>) -> Reply<Self::WatchJobStream> {
        let api = self.for_caller(&request)?;
        let id = job_id(&request.get_ref().job_id)?.to_owned();
        let start = (api.clone(), api.queue.subscribe(&id), id, None);
        let jobs = stream::try_unfold(start, async |(api, mut changes, id, last)| {
            let next = detached(async move {
                let next = api.next_change(&id, last.as_ref(), &mut changes).await?;
                Ok(next.map(|job| (job.clone(), (api, changes, id, Some(job)))))
            });
            Ok(next.await.flatten()?)
        });
        Ok(Response::new(Box::pin(jobs)))
    }

    async fn list_jobs(&self, request: Request<v1::ListJobsRequest>) -> Reply<v1::ListJobsResponse> {
        let api = self.for_caller(&request)?;
        let request = request.into_inner();
        reply(async {
            let (page, wanted) =
                (Page::new(request.page_size, &request.page_token)?, convert::known("state", request.state)?);
            let state = STATES.iter().find(|(_, state)| *state == wanted).map(|(state, _)| *state);
            let mut jobs =
                api.store.list_jobs(&api.tenant, state, page.after.as_deref(), page.size + 1).await?;
            let next_page_token = page.cut(&mut jobs, |job| &job.given.id);
            let jobs = jobs.into_iter().map(|job| api.describe_job(job)).collect::<Result<_>>()?;
            Ok(v1::ListJobsResponse { jobs, next_page_token })
        })
        .await
    }

    async fn cancel_job(&self, request: Request<v1::CancelJobRequest>) -> Reply<v1::Job> {
        let api = self.for_caller(&request)?;
        reply(async {
            api.describe_job(api.queue.cancel(&api.tenant, job_id(&request.get_ref().job_id)?).await?)
        })
        .await
    }

    async fn delete_job(&self, request: Request<v1::DeleteJobRequest>) -> Reply<()> {
        let api = self.for_caller(&request)?;
        reply(async { Ok(api.queue.delete(&api.tenant, job_id(&request.get_ref().job_id)?).await?) }).await
    }
}
