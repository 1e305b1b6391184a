//! Jobs: work that the daemon stores, and finishes even if it or the client restarts.

use std::time::{Duration, Instant, SystemTime};

use proverd_proto::v1::{self, ErrorReason, job::Outcome, submit_job_request::Work, witness};
use tonic::Code;

use crate::{
    chunks::Progress,
    client::{Client, MAX_PAGE_SIZE},
    error::{Error, Result},
    prove::WitnessFormat,
    source::UploadSource,
    upload::MAX_INLINE_BYTES,
};

/// How long a wait goes on trying once the daemon has gone, so that it outlasts a restart.
const RECONNECT_TIMEOUT: Duration = Duration::from_secs(120);
const RECONNECT_INTERVAL: Duration = Duration::from_millis(250);
/// A century. A later deadline is cut to this, so that it stays a valid timestamp.
const LONGEST_DEADLINE: Duration = Duration::from_secs(100 * 365 * 86_400);

/// How a job is queued.
#[derive(Clone, Debug, Default)]
pub struct JobOptions {
    /// An id of the caller's choosing. Submitting the same work with it again returns the first job.
    pub request_id: Option<String>,
    /// The job's rank among those of its tenant. A higher one starts first.
    pub priority: i32,
    /// The time from its submission within which the job must end, or fail.
    pub deadline: Option<Duration>,
}

/// What is heard of a job during a wait for its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobEvent {
    /// The job is in this phase, which is `Unspecified` while it is queued.
    Phase(v1::Phase),
    /// The daemon has gone, and the client is trying to reach it again.
    Reconnecting,
}

impl Client {
    /// Submits any kind of job, and returns once the daemon has stored it.
    ///
    /// A request without a request id is given a random one, so that it is safe to repeat if a proxy cuts
    /// it off. One that names an uploaded witness needs none, since an upload serves only one job.
    pub async fn submit_job(&self, mut request: v1::SubmitJobRequest) -> Result<v1::Job> {
        if request.request_id.is_empty() && !names_uploaded_witness(&request) {
            request.request_id = random_request_id();
        }
        self.retry_through_cuts(|| async { self.jobs().submit_job(request.clone()).await }).await
    }

    /// Submits a job that makes a proof. A witness over [`MAX_INLINE_BYTES`] is uploaded first.
    ///
    /// `request` names the circuit, and has no witness of its own.
    pub async fn submit_proof(
        &self,
        mut request: v1::ProveRequest,
        format: WitnessFormat,
        witness: impl UploadSource,
        options: JobOptions,
        on_progress: impl Fn(Progress) + Send + Sync + 'static,
    ) -> Result<v1::Job> {
        if witness.size() <= MAX_INLINE_BYTES {
            request.witness = Some(inline_witness(format, &witness)?);
            return self.submit_job(proof_job(request, &options)).await;
        }
        let upload_id = self.upload_witness(witness, on_progress).await?.id;
        request.witness = Some(uploaded_witness(format, upload_id.clone()));
        let submitted = self.submit_job(proof_job(request, &options)).await;

        // A repeated request id returns the first job, which has no use for this upload.
        if submitted.is_err() || options.request_id.is_some() {
            // The daemon refuses this if a job did take the witness, and otherwise would erase it later.
            let _ = self.circuits().delete_upload(v1::DeleteUploadRequest { upload_id }).await;
        }
        submitted
    }

    /// Waits until a job has ended, in success or not, and returns it.
    ///
    /// Once the daemon has answered, the wait outlasts up to two minutes without it.
    pub async fn wait_for_job(
        &self,
        job_id: &str,
        mut on_event: impl FnMut(JobEvent) + Send,
    ) -> Result<v1::Job> {
        let mut lost_at = None;
        loop {
            let mut has_answered = false;
            let on_phase = |phase| {
                has_answered = true;
                on_event(JobEvent::Phase(phase));
            };
            let error = match self.watch_job(job_id, on_phase).await {
                Ok(job) => return Ok(job),
                Err(error) => error,
            };
            let is_first_refusal = lost_at.is_none() && error.reason == ErrorReason::Overloaded;
            if has_answered || is_first_refusal {
                lost_at = Some(Instant::now());
            }
            let may_return = lost_at.is_some_and(|lost_at| lost_at.elapsed() <= RECONNECT_TIMEOUT);
            if error.is_refusal() || !may_return {
                return Err(error);
            }
            on_event(JobEvent::Reconnecting);
            tokio::time::sleep(RECONNECT_INTERVAL).await;
        }
    }

    /// Follows a job to its end within one call.
    pub(crate) async fn watch_job(
        &self,
        job_id: &str,
        mut on_phase: impl FnMut(v1::Phase),
    ) -> Result<v1::Job> {
        let request = v1::WatchJobRequest { job_id: job_id.into() };
        let mut changes = self.jobs().watch_job(request).await?.into_inner();
        let mut last_phase = None;
        while let Some(job) = changes.message().await? {
            if job.end_time.is_some() {
                return Ok(job);
            }
            // The daemon repeats the job now and then, to keep proxies from cutting the call.
            if last_phase.replace(job.phase) != Some(job.phase) {
                on_phase(job.phase());
            }
        }
        let message = "the daemon is shutting down; try again shortly";
        Err(Error::new(Code::Unavailable, ErrorReason::Draining, message))
    }

    /// Lists up to `limit` jobs that meet the conditions of `filter`, newest first. It turns the pages itself.
    pub async fn list_jobs(&self, filter: v1::ListJobsRequest, limit: usize) -> Result<Vec<v1::Job>> {
        let mut jobs = Vec::new();
        let mut page_token = String::new();
        while jobs.len() < limit {
            let page_size = (limit - jobs.len()).min(MAX_PAGE_SIZE as usize) as i32;
            let request = v1::ListJobsRequest { page_size, page_token, ..filter.clone() };
            let page = self.jobs().list_jobs(request).await?.into_inner();
            // A daemon of an earlier version ignores these two conditions.
            let matches = |wanted: &str, actual: &str| wanted.is_empty() || wanted == actual;
            jobs.extend(page.jobs.into_iter().filter(|job| {
                matches(&filter.circuit_name, &job.circuit_name)
                    && matches(&filter.request_id, &job.request_id)
            }));
            page_token = page.next_page_token;
            if page_token.is_empty() {
                break;
            }
        }
        Ok(jobs)
    }
}

/// Returns the proof that a job has made, or the reason why it made none. The job must have ended.
pub fn proof_of(job: v1::Job) -> Result<v1::ProveResponse> {
    match job.outcome {
        Some(Outcome::Prove(response)) => Ok(response),
        Some(Outcome::Problem(problem)) => Err(problem.into()),
        Some(_) => {
            Err(Error::new(Code::FailedPrecondition, ErrorReason::WrongState, "the job is not a proof"))
        }
        None => Err(Error::new(Code::Cancelled, ErrorReason::Cancelled, "the job was cancelled")),
    }
}

pub(crate) fn random_request_id() -> String {
    hex::encode(rand::random::<[u8; 16]>())
}

fn names_uploaded_witness(request: &v1::SubmitJobRequest) -> bool {
    let Some(Work::Prove(prove)) = &request.work else { return false };
    let source = prove.witness.as_ref().and_then(|witness| witness.source.as_ref());
    matches!(source, Some(witness::Source::WtnsUploadId(_) | witness::Source::InputJsonUploadId(_)))
}

fn inline_witness(format: WitnessFormat, witness: &impl UploadSource) -> Result<v1::Witness> {
    let mut bytes = vec![0; witness.size() as usize];
    witness.read_at(0, &mut bytes).map_err(|error| Error::unreadable_file(&error))?;
    let source = match format {
        WitnessFormat::Wtns => witness::Source::Wtns(bytes.into()),
        WitnessFormat::InputJson => witness::Source::InputJson(String::from_utf8_lossy(&bytes).into()),
    };
    Ok(v1::Witness { source: Some(source) })
}

fn uploaded_witness(format: WitnessFormat, upload_id: String) -> v1::Witness {
    let source = match format {
        WitnessFormat::Wtns => witness::Source::WtnsUploadId(upload_id),
        WitnessFormat::InputJson => witness::Source::InputJsonUploadId(upload_id),
    };
    v1::Witness { source: Some(source) }
}

fn proof_job(request: v1::ProveRequest, options: &JobOptions) -> v1::SubmitJobRequest {
    let deadline = options.deadline.map(|within| SystemTime::now() + within.min(LONGEST_DEADLINE));
    v1::SubmitJobRequest {
        request_id: options.request_id.clone().unwrap_or_default(),
        priority: options.priority,
        deadline: deadline.map(Into::into),
        work: Some(Work::Prove(request)),
        ..Default::default()
    }
}
