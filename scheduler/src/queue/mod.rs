//! Durable jobs: submission, and the calls that ask about or end one.

mod census;
mod choice;
mod sweeper;
mod worker;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use parking_lot::Mutex;
use proverd_engine::DeviceKind;
use tokio::sync::{Notify, watch};
use uuid::Uuid;

use self::choice::Choices;
pub use self::worker::{Executor, Setback};
use crate::{
    Directory, Error, Job, JobState, Metrics, Millis, NewJob, Result, Stage, Store, Uploads, now,
    shares::Shares,
};

#[derive(Clone, Debug)]
pub struct QueueConfig {
    pub workers: usize,
    /// For a tenant that has no quota of its own.
    pub max_queued: u64,
    pub max_attempts: u32,
    /// How long an ended job is kept.
    pub retention: Duration,
    /// A worker renews its lease several times within this.
    pub lease: Duration,
    /// The wait after a first fault. It doubles with each further one.
    pub backoff: Duration,
    /// How often deadlines, leases and the queue are looked at unprompted.
    pub tick: Duration,
}

impl Default for QueueConfig {
    fn default() -> Self {
        let [retention, lease, backoff, tick] = [86_400, 30, 2, 1].map(Duration::from_secs);
        Self { workers: 2, max_queued: 100_000, max_attempts: 5, retention, lease, backoff, tick }
    }
}

pub enum WitnessInput {
    Inline(Bytes),
    Upload(String),
}

/// A request as its client made it.
pub struct Submission {
    pub tenant: String,
    pub request_id: Option<String>,
    /// All that must be the same in a repeat, but for the witness.
    pub request: Vec<u8>,
    pub witness: Option<WitnessInput>,
}

/// The work that a request stands for.
#[derive(Default)]
pub struct Plan {
    pub spec: Vec<u8>,
    pub key_upload: Option<String>,
    pub r1cs_upload: Option<String>,
    pub generator_upload: Option<String>,
    pub priority: i32,
    pub deadline: Option<Millis>,
    pub pin: Option<DeviceKind>,
    pub first_stage: Stage,
    /// Its modelled time, in microseconds.
    pub cost: u64,
}

/// Follows the device in a job's needs if the job generates its witness.
const GENERATOR: &str = "+generator";

/// What a worker must offer to take a job, as it is stored. Every replica has a CPU.
fn stored_needs(pin: Option<DeviceKind>, first: Stage) -> String {
    let device = pin.filter(|&kind| kind != DeviceKind::Cpu).map_or("", DeviceKind::name);
    [device, if first == Stage::Generate { GENERATOR } else { "" }].concat()
}

fn first_stage(job: &NewJob) -> Stage {
    if job.needs.ends_with(GENERATOR) { Stage::Generate } else { Stage::Compute }
}

/// The needs of the jobs that start with this stage, and that these devices can run.
fn offers(kinds: impl Iterator<Item = DeviceKind>, first: Stage) -> Vec<String> {
    Vec::from_iter(BTreeSet::from_iter(kinds.map(Some).chain([None]).map(|pin| stored_needs(pin, first))))
}

pub struct Queue {
    store: Store,
    uploads: Uploads,
    directory: Arc<Directory>,
    config: QueueConfig,
    metrics: Metrics,
    /// For the workers of each first stage.
    work_arrived: [Notify; 2],
    shares: Mutex<Shares>,
    choices: Mutex<Choices>,
    /// For each tenant, as last counted and with this daemon's changes since.
    queued: Mutex<HashMap<String, u64>>,
    /// For each job that runs here or is watched: its phase, sent again on any change of the job.
    signals: Mutex<HashMap<String, watch::Sender<i32>>>,
}

impl Queue {
    pub fn new(
        store: Store,
        uploads: Uploads,
        directory: Arc<Directory>,
        config: QueueConfig,
        metrics: Metrics,
    ) -> Arc<Self> {
        Arc::new(Self {
            store,
            uploads,
            config,
            metrics,
            work_arrived: Default::default(),
            signals: Mutex::default(),
            directory,
            shares: Mutex::default(),
            choices: Mutex::default(),
            queued: Mutex::default(),
        })
    }

    fn count_queued(&self, tenant: &str, change: i64) {
        let mut queued = self.queued.lock();
        let count = queued.entry(tenant.into()).or_default();
        *count = count.saturating_add_signed(change);
        self.metrics.jobs_queued.set((self.metrics.jobs_queued.get() + change).max(0));
    }

    fn request_fingerprint(&self, submission: &Submission) -> Vec<u8> {
        self.uploads
            .fingerprinter()
            .update(b"request")
            .update(&submission.request)
            .finalize()
            .as_bytes()
            .to_vec()
    }

    async fn witness_fingerprint(&self, submission: &Submission) -> Result<Vec<u8>> {
        let mut hasher = self.uploads.fingerprinter();
        // With the request id in it, the hash does not show that two jobs share a witness.
        let request_id = submission.request_id.as_deref().unwrap_or_default();
        hasher.update(b"witness").update(blake3::hash(request_id.as_bytes()).as_bytes());
        match &submission.witness {
            None => {}
            Some(WitnessInput::Inline(bytes)) => drop(hasher.update(bytes)),
            Some(WitnessInput::Upload(id)) => {
                let reader = self.uploads.reader(&self.uploads.get(&submission.tenant, id).await?)?;
                hasher = reader.fold(hasher, |hasher, part| _ = hasher.update(part)).await?;
            }
        }
        Ok(hasher.finalize().as_bytes().to_vec())
    }

    /// The job that an earlier request with this id made. It is found even after its circuit and its
    /// witness are gone, so this comes before any other check.
    pub async fn find_repeat(&self, submission: &Submission) -> Result<Option<Job>> {
        let Some(request_id) = &submission.request_id else { return Ok(None) };
        let Some(job) = self.store.job_of_request(&submission.tenant, request_id).await? else {
            return Ok(None);
        };
        let upload = match &submission.witness {
            Some(WitnessInput::Upload(id)) => Some(id),
            _ => None,
        };
        let same_upload = upload.is_some() && upload == job.given.witness_upload.as_ref();
        if job.given.request_fingerprint != Some(self.request_fingerprint(submission))
            || !same_upload
                && job.given.witness_fingerprint != Some(self.witness_fingerprint(submission).await?)
        {
            return Err(Error::RequestIdConflict);
        }
        // A second upload is left to expire, so that this repeat can itself be repeated.
        Ok(Some(job))
    }

    /// Once this returns, the job and its witness are on the disk.
    pub async fn submit(&self, submission: Submission, plan: Plan) -> Result<Job> {
        let quota =
            self.directory.tenant(&submission.tenant).max_queued_jobs.unwrap_or(self.config.max_queued);
        if self.queued.lock().get(&submission.tenant).copied().unwrap_or(0) >= quota {
            return Err(Error::Overloaded);
        }
        let (mut request_fingerprint, mut witness_fingerprint) = (None, None);
        if submission.request_id.is_some() {
            request_fingerprint = Some(self.request_fingerprint(&submission));
            witness_fingerprint = Some(self.witness_fingerprint(&submission).await?);
        }
        let witness = match &submission.witness {
            None => None,
            // Marking it as used keeps it from expiring before the job names it.
            Some(WitnessInput::Upload(id)) => Some(
                self.store.advance_upload(id, 0, false, now()).await?.ok_or(Error::NotFound("upload"))?.id,
            ),
            Some(WitnessInput::Inline(bytes)) => {
                Some(self.uploads.put(&submission.tenant, bytes, None).await?.id)
            }
        };
        let Plan {
            spec,
            key_upload,
            r1cs_upload,
            generator_upload,
            priority,
            deadline,
            pin,
            first_stage,
            cost,
        } = plan;
        let new = NewJob {
            id: Uuid::now_v7().to_string(),
            tenant: submission.tenant.clone(),
            request_id: submission.request_id.clone(),
            request_fingerprint,
            witness_fingerprint,
            spec,
            key_upload,
            r1cs_upload,
            generator_upload,
            witness_upload: witness.clone(),
            priority,
            deadline,
            needs: stored_needs(pin, first_stage),
            cost,
            created_at: now(),
        };
        if let Some(job) = self.store.insert_job(&new, self.config.max_attempts).await? {
            self.count_queued(&new.tenant, 1);
            self.work_arrived[first_stage as usize].notify_one();
            return Ok(job);
        }
        if let (Some(WitnessInput::Inline(_)), Some(witness)) = (&submission.witness, witness) {
            self.erase_witness(&witness).await;
        }
        let taken = Error::WrongState("the witness upload already belongs to a job; upload it again");
        self.find_repeat(&submission).await?.ok_or(taken)
    }

    pub async fn get(&self, tenant: &str, id: &str) -> Result<Job> {
        self.store.job(tenant, id).await?.ok_or(Error::NotFound("job"))
    }

    pub async fn cancel(&self, tenant: &str, id: &str) -> Result<Job> {
        let Some(job) = self.store.cancel_job(tenant, id, now()).await? else {
            return self.get(tenant, id).await;
        };
        self.changed(&job.given, job.state).await;
        Ok(job)
    }

    pub async fn delete(&self, tenant: &str, id: &str) -> Result<()> {
        if !self.store.delete_ended_job(tenant, id).await? {
            self.get(tenant, id).await?;
            return Err(Error::WrongState("the job has not ended; cancel it first"));
        }
        Ok(())
    }

    /// Wakes on each change to the job, and holds its phase.
    pub fn subscribe(&self, id: &str) -> watch::Receiver<i32> {
        self.signals.lock().entry(id.into()).or_default().subscribe()
    }

    /// The number that the job's executor last reported, or 0.
    pub fn phase(&self, job: &Job) -> i32 {
        let here = self.signals.lock().get(&job.given.id).map_or(0, |signal| *signal.borrow());
        match job.state {
            JobState::Running if here == 0 => job.phase,
            JobState::Running => here,
            _ => 0,
        }
    }

    pub fn set_phase(&self, id: &str, phase: i32) {
        if let Some(signal) = self.signals.lock().get(id) {
            signal.send_replace(phase);
        }
    }

    /// Follows up a change of state that is already stored.
    async fn changed(&self, job: &NewJob, state: JobState) {
        self.set_phase(&job.id, 0);
        if state == JobState::Queued {
            self.work_arrived[first_stage(job) as usize].notify_one();
        } else if state.is_final() {
            tracing::info!(job = job.id, state = state.name(), "job ended");
            self.metrics.jobs_ended.with_label_values(&[state.name()]).inc();
            // It may have been what kept its tenant at its quota.
            if self.directory.tenant(&job.tenant).max_running_jobs.is_some() {
                self.wake_workers();
            }
            if let Some(witness) = &job.witness_upload {
                self.erase_witness(witness).await;
            }
        }
    }

    fn wake_workers(&self) {
        self.work_arrived.iter().for_each(Notify::notify_one);
    }

    async fn erase_witness(&self, id: &str) {
        if let Err(error) = self.uploads.erase(id).await {
            tracing::warn!(%error, "a witness could not be erased; the sweeper will try again");
        }
    }
}
