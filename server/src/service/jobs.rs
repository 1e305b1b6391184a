use std::time::Duration;

use futures::stream;
use prost::Message;
use proverd_proto::v1::{
    self, circuit_ref::Reference, job::Outcome, jobs_server::Jobs, submit_job_request::Work,
    witness::Source as WitnessSource,
};
use proverd_scheduler::{Ending, Job, JobState, Millis, Plan, Submission, WitnessInput, now};
use tokio::{select, sync::watch};
use tonic::{Request, Response};

use super::{
    Api, Replies, Reply, TENANT, checked_id, detached,
    executor::Spec,
    prover::{check_witness_size, needs_generator},
    reply,
};
use crate::{
    convert::{self, Page},
    problem::{Problem, Result},
    stored,
    workshop::{Circuit, ProveOptions},
};

const MAX_PRIORITY: i32 = 1000;
const MAX_REQUEST_ID_LEN: usize = 128;
/// The end of the year 9999, the last time that a protobuf timestamp can hold.
const MAX_DEADLINE_SECONDS: i64 = 253_402_300_799;
/// A watcher also looks unprompted, for changes that this daemon did not make.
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

fn deadline(time: prost_types::Timestamp) -> Result<Millis> {
    let is_valid =
        (0..=MAX_DEADLINE_SECONDS).contains(&time.seconds) && (0..1_000_000_000).contains(&time.nanos);
    let millis = is_valid.then(|| time.seconds * 1000 + i64::from(time.nanos / 1_000_000));
    millis
        .filter(|&millis| millis > now())
        .ok_or_else(|| Problem::bad_request("deadline", "the deadline must be a time in the future"))
}

impl Api {
    fn describe_job(&self, job: Job) -> Result<v1::Job> {
        let (spec, given) = (Spec::decode(&job.given.spec[..])?, job.given);
        let key_sha256 = match spec.prove.and_then(|prove| prove.circuit?.reference) {
            Some(Reference::Files(files)) => files.key_sha256,
            _ => String::new(),
        };
        let outcome = match job.ending {
            Some(Ending::Succeeded(result)) => Some(Outcome::Prove(Message::decode(&result[..])?)),
            Some(Ending::Failed(failure)) => Some(Outcome::Problem(Problem::from(failure).into())),
            None => None,
        };
        Ok(v1::Job {
            state: STATES
                .iter()
                .find(|(state, _)| *state == job.state)
                .map_or(0, |(_, state)| (*state).into()),
            phase: if job.state == JobState::Running { self.queue.phase(&given.id) } else { 0 },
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

    async fn submit(&self, request: v1::SubmitJobRequest) -> Result<Job> {
        let v1::SubmitJobRequest { request_id, priority, deadline: time, work } = request;
        if request_id.len() > MAX_REQUEST_ID_LEN
            || !request_id.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        {
            let rule = format!("a request id has at most {MAX_REQUEST_ID_LEN} printable ASCII characters");
            return Err(Problem::bad_request("request_id", rule));
        }
        if !(-MAX_PRIORITY..=MAX_PRIORITY).contains(&priority) {
            return Err(Problem::bad_request(
                "priority",
                format!("a priority is from -{MAX_PRIORITY} to {MAX_PRIORITY}"),
            ));
        }
        let Work::Prove(mut prove) = work.ok_or_else(|| Problem::missing("work"))? else {
            return Err(Problem::unsupported("work", "jobs other than proofs"));
        };
        let witness = match prove
            .witness
            .take()
            .and_then(|witness| witness.source)
            .ok_or_else(|| Problem::missing("witness"))?
        {
            WitnessSource::Wtns(bytes) => WitnessInput::Inline(bytes),
            WitnessSource::WtnsUploadId(id) => {
                WitnessInput::Upload(checked_id("wtns_upload_id", "upload", &id)?.into())
            }
            WitnessSource::InputJson(_) | WitnessSource::InputJsonUploadId(_) => {
                return Err(needs_generator());
            }
        };
        // The deadline is left out: a client that retries works it out anew.
        let repeatable =
            v1::SubmitJobRequest { priority, work: Some(Work::Prove(prove.clone())), ..Default::default() };
        let request_id = Some(request_id).filter(|id| !id.is_empty());
        let submission =
            Submission { tenant: TENANT.into(), request_id, request: repeatable.encode_to_vec(), witness };
        if let Some(first) = self.queue.find_repeat(&submission).await? {
            return Ok(first);
        }

        let deadline = time.map(deadline).transpose()?;
        let (binding, circuit) = self.catalog.resolve(TENANT, prove.circuit.clone()).await?;
        self.workshop.check_provable(&circuit, &ProveOptions::of(&prove, Some(priority))?)?;
        let _memory = match &submission.witness {
            // It is copied three times on its way to being sealed.
            WitnessInput::Inline(bytes) => Some(self.workshop.intake.reserve(3 * bytes.len() as u64)?),
            WitnessInput::Upload(_) => None,
        };
        self.check_witness(circuit, &submission.witness).await?;
        let pinned = v1::CircuitRef { reference: Some(Reference::Files(binding.files.clone())) };
        let circuit_name = match prove.circuit.replace(pinned).and_then(|given| given.reference) {
            Some(Reference::Name(name)) => name,
            _ => String::new(),
        };
        let plan = Plan {
            spec: Spec { prove: Some(prove), circuit_name }.encode_to_vec(),
            key_upload: Some(binding.key.id.clone()),
            r1cs_upload: binding.r1cs.as_ref().map(|r1cs| r1cs.id.clone()),
            priority,
            deadline,
        };
        Ok(self.queue.submit(submission, plan).await?)
    }

    async fn check_witness(&self, circuit: Circuit, witness: &WitnessInput) -> Result<()> {
        let (info, upload) = match witness {
            WitnessInput::Inline(bytes) => {
                check_witness_size(&circuit.key.info, bytes.len() as u64)?;
                return Ok(circuit.key.info.check_witness_header(&bytes.to_vec())?);
            }
            WitnessInput::Upload(id) => (circuit.key.info, self.find_upload(id).await?),
        };
        if upload.sha256.is_some() {
            return Err(Problem::bad_request("wtns_upload_id", "the upload is an artifact, not a witness"));
        }
        check_witness_size(&info, upload.size)?;
        let source = stored::source(&self.uploads, &upload)?;
        self.workshop.light(None, move |_| info.check_witness_header(&*source)).await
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
            let job = self.describe_job(self.queue.get(TENANT, id).await?)?;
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
impl Jobs for Api {
    async fn submit_job(&self, request: Request<v1::SubmitJobRequest>) -> Reply<v1::Job> {
        reply(async { self.describe_job(self.submit(request.into_inner()).await?) }).await
    }

    async fn get_job(&self, request: Request<v1::GetJobRequest>) -> Reply<v1::Job> {
        reply(async { self.describe_job(self.queue.get(TENANT, job_id(&request.get_ref().job_id)?).await?) })
            .await
    }

    type WatchJobStream = Replies<v1::Job>;

    async fn watch_job(&self, request: Request<v1::WatchJobRequest>) -> Reply<Self::WatchJobStream> {
        let id = job_id(&request.get_ref().job_id)?.to_owned();
        let start = (self.clone(), self.queue.subscribe(&id), id, None);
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
        let request = request.into_inner();
        reply(async {
            let (page, wanted) =
                (Page::new(request.page_size, &request.page_token)?, convert::known("state", request.state)?);
            let state = STATES.iter().find(|(_, state)| *state == wanted).map(|(state, _)| *state);
            let mut jobs = self.store.list_jobs(TENANT, state, page.after.as_deref(), page.size + 1).await?;
            let next_page_token = page.cut(&mut jobs, |job| &job.given.id);
            let jobs = jobs.into_iter().map(|job| self.describe_job(job)).collect::<Result<_>>()?;
            Ok(v1::ListJobsResponse { jobs, next_page_token })
        })
        .await
    }

    async fn cancel_job(&self, request: Request<v1::CancelJobRequest>) -> Reply<v1::Job> {
        reply(async {
            self.describe_job(self.queue.cancel(TENANT, job_id(&request.get_ref().job_id)?).await?)
        })
        .await
    }

    async fn delete_job(&self, request: Request<v1::DeleteJobRequest>) -> Reply<()> {
        reply(async { Ok(self.queue.delete(TENANT, job_id(&request.get_ref().job_id)?).await?) }).await
    }
}
