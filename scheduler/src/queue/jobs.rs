//! The queue's state in memory, and the calls that ask about a job or end it.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

use super::{choice::Choices, config::QueueConfig};
use crate::{
    clock::now,
    directory::Directory,
    error::{Error, Result},
    ids::{JobId, TenantName, UploadId},
    metrics::Metrics,
    shares::Shares,
    stage::Stage,
    store::{Ending, Failure, Job, JobPhase, JobState, NewJob, Store},
    uploads::Uploads,
};

/// Hears of a job that this daemon has ended with no result. One that was cancelled has no failure.
type OnNoResult = Box<dyn Fn(&NewJob, Option<&Failure>) + Send + Sync>;

/// One daemon's view of the durable jobs. The database holds the jobs themselves.
pub struct Queue {
    pub(super) store: Store,
    pub(super) uploads: Uploads,
    pub(super) directory: Arc<Directory>,
    pub(super) config: QueueConfig,
    pub(super) metrics: Metrics,
    /// Wakes a worker for the jobs that start with each stage.
    pub(super) work_arrived: [Notify; Stage::COUNT],
    pub(super) shares: Mutex<Shares>,
    pub(super) choices: Mutex<Choices>,
    /// The queued jobs of each tenant, as last counted and with this daemon's changes since.
    pub(super) queued: Mutex<HashMap<TenantName, u64>>,
    /// The phase of each job that runs here or is watched. It is sent again on any change of the job.
    pub(super) signals: Mutex<HashMap<JobId, watch::Sender<JobPhase>>>,
    on_no_result: OnceLock<OnNoResult>,
}

impl Queue {
    /// Makes a queue that takes jobs. It runs none until [`Self::run`] is called.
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
            directory,
            config,
            metrics,
            work_arrived: Default::default(),
            shares: Mutex::default(),
            choices: Mutex::default(),
            queued: Mutex::default(),
            signals: Mutex::default(),
            on_no_result: OnceLock::new(),
        })
    }

    /// Has `callback` told of each job that this daemon fails or cancels. Only the first callback is kept.
    pub fn on_no_result(&self, callback: impl Fn(&NewJob, Option<&Failure>) + Send + Sync + 'static) {
        self.on_no_result.get_or_init(|| Box::new(callback));
    }

    /// Reads one of the tenant's jobs.
    pub async fn get(&self, tenant: &TenantName, id: &JobId) -> Result<Job> {
        self.store.job(tenant, id).await?.ok_or(Error::NotFound("job"))
    }

    /// Cancels a job, and returns it. One that has ended already is returned as it is.
    pub async fn cancel(&self, tenant: &TenantName, id: &JobId) -> Result<Job> {
        let Some(job) = self.store.cancel_job(tenant, id, now()).await? else {
            return self.get(tenant, id).await;
        };
        self.after_change(&job.given, job.state, None).await;
        Ok(job)
    }

    /// Deletes a job that has ended.
    pub async fn delete(&self, tenant: &TenantName, id: &JobId) -> Result<()> {
        let is_deleted = self.store.delete_ended_job(tenant, id).await?;
        if !is_deleted {
            // This fails if the reason is that there is no such job.
            self.get(tenant, id).await?;
            return Err(Error::WrongState("the job has not ended; cancel it first"));
        }
        Ok(())
    }

    /// A receiver that wakes on each change to the job, and holds its phase.
    pub fn subscribe(&self, id: &JobId) -> watch::Receiver<JobPhase> {
        self.signals.lock().entry(id.clone()).or_default().subscribe()
    }

    /// The phase that the job's executor last reported.
    pub fn phase(&self, job: &Job) -> JobPhase {
        let here = self.signals.lock().get(&job.given.id).map_or(JobPhase::NONE, |signal| *signal.borrow());
        match job.state {
            // It may be running on another replica.
            JobState::Running if here == JobPhase::NONE => job.phase,
            JobState::Running => here,
            _ => JobPhase::NONE,
        }
    }

    /// Reports the phase of a job that runs here, and wakes those who watch it.
    pub fn set_phase(&self, id: &JobId, phase: JobPhase) {
        if let Some(signal) = self.signals.lock().get(id) {
            signal.send_replace(phase);
        }
    }

    /// About how many jobs the tenant has queued.
    pub(super) fn queued_count(&self, tenant: &TenantName) -> u64 {
        self.queued.lock().get(tenant).copied().unwrap_or(0)
    }

    /// Adjusts the tenant's count and the gauge, until the sweeper counts again.
    pub(super) fn add_to_queued_count(&self, tenant: &TenantName, change: i64) {
        let mut queued = self.queued.lock();
        let count = queued.entry(tenant.clone()).or_default();
        *count = count.saturating_add_signed(change);
        self.metrics.jobs_queued.set((self.metrics.jobs_queued.get() + change).max(0));
    }

    /// Stores how a job ended, unless the attempt is no longer the job's. A job fails if its result does not fit
    /// in its tenant's quota.
    pub(super) async fn end_job(&self, attempt: &Job, ending: &Ending) -> Result<()> {
        let max_stored = self.directory.tenant(&attempt.given.tenant).max_stored_bytes;
        let is_stored = self.store.end_job(attempt, ending, max_stored, now()).await?;
        if is_stored {
            self.after_change(&attempt.given, ending.state(), Some(ending)).await;
        } else if let Some(quota) = max_stored {
            // If the reason was that the attempt is superseded, this changes nothing either.
            let failed = Ending::Failed(Failure::over_quota(quota));
            let has_failed = self.store.end_job(attempt, &failed, None, now()).await?;
            if has_failed {
                self.after_change(&attempt.given, JobState::Failed, Some(&failed)).await;
            }
        }
        Ok(())
    }

    /// Follows up a change of state that is already stored.
    pub(super) async fn after_change(&self, job: &NewJob, state: JobState, ending: Option<&Ending>) {
        self.set_phase(&job.id, JobPhase::NONE);
        if state == JobState::Queued {
            self.wake_worker(job.needs.first_stage());
        } else if state.is_final() {
            tracing::info!(job = job.id.as_str(), state = state.name(), "job ended");
            self.metrics.jobs_ended.with_label_values(&[state.name()]).inc();
            match (self.on_no_result.get(), ending) {
                (None, _) | (_, Some(Ending::Succeeded(_))) => {}
                (Some(tell), Some(Ending::Failed(failure))) => tell(job, Some(failure)),
                (Some(tell), None) => tell(job, None),
            }
            // It may have been what kept its tenant at its quota.
            if self.directory.tenant(&job.tenant).max_running_jobs.is_some() {
                self.wake_workers();
            }
            if let Some(witness) = &job.witness_upload {
                self.erase_witness(witness).await;
            }
        }
    }

    /// Wakes one of the workers for jobs that start with this stage.
    pub(super) fn wake_worker(&self, first_stage: Stage) {
        self.work_arrived[first_stage as usize].notify_one();
    }

    /// Wakes one worker for each stage.
    pub(super) fn wake_workers(&self) {
        for stage in Stage::ALL {
            self.wake_worker(stage);
        }
    }

    /// Erases a witness that no job needs any more. A failure is only logged.
    ///
    /// It does not wait for the object store, which would hold up a worker, or the check of deadlines and leases.
    async fn erase_witness(&self, id: &UploadId) {
        if let Err(error) = self.uploads.erase_in_background(id).await {
            tracing::warn!(%error, "a witness could not be erased; the sweeper will try again");
        }
    }
}
