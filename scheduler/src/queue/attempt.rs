//! One attempt at a job: keeping its lease while the executor runs it, and recording how it ended.

use std::{panic::AssertUnwindSafe, time::Duration};

use futures::FutureExt;
use tokio::{select, sync::watch, time::sleep};
use tokio_util::sync::CancellationToken;

use super::{
    executor::{AttemptError, Executor},
    jobs::Queue,
};
use crate::{
    clock::{millis, now},
    error::Result,
    store::{Ending, Failure, Job, JobPhase, JobState, Success},
};

const RENEWALS_PER_LEASE: u32 = 5;
/// How often a job's phase is stored for other replicas.
const PHASE_INTERVAL: Duration = Duration::from_millis(250);
/// The wait before an attempt reads its job again. Each phase is a change, and most are shorter than this.
const READ_INTERVAL: Duration = Duration::from_millis(50);
/// More than it takes to claim a job and put it off.
const TURN_OF_A_JOB: Duration = Duration::from_millis(10);
/// The wait after a fault doubles at most this often.
const MAX_BACKOFF_DOUBLINGS: i64 = 8;

/// What becomes of a job after an attempt.
enum Next {
    End(Ending),
    Requeue {
        after: Duration,
        /// Whether the job gets the attempt back.
        refund: bool,
    },
}

/// Runs the executor, and fails the job if it panics. Another attempt would meet the same bug.
async fn execute(executor: &impl Executor, job: &Job) -> Result<Success, AttemptError> {
    match AssertUnwindSafe(executor.execute(job)).catch_unwind().await {
        Ok(result) => result,
        Err(_) => Err(AttemptError::Refused(Failure::panicked())),
    }
}

/// The time left until a job's deadline.
fn time_left(job: &Job) -> Duration {
    match job.given.deadline {
        Some(deadline) => Duration::from_millis((deadline - now()).max(0) as u64),
        None => Duration::MAX,
    }
}

impl Queue {
    /// Runs a job that has been claimed, and stores what became of it. On `abort` the job goes back to the
    /// queue.
    pub(super) async fn attempt(&self, executor: &impl Executor, job: &Job, abort: &CancellationToken) {
        self.add_to_queued_count(&job.given.tenant, -1);
        if job.attempt == 1 {
            let waited_millis = (now() - job.given.created_at).max(0);
            self.metrics.job_wait.observe(waited_millis as f64 / 1000.0);
        }
        let result = select! {
            biased;
            () = self.hold_lease(job) => {
                self.set_phase(&job.given.id, JobPhase::NONE);
                return;
            }
            () = sleep(time_left(job)) => Some(Err(AttemptError::Refused(Failure::deadline()))),
            result = execute(executor, job) => Some(result),
            () = abort.cancelled() => None,
        };
        // A refused renewal must not cut the conclusion short: ending the job refuses renewals too.
        let keep_lease = async {
            self.renew_lease(job).await;
            std::future::pending().await
        };
        select! {
            () = self.conclude(job, result, abort) => {}
            () = keep_lease => {}
        }
    }

    /// Stores the result of an attempt, which is `None` if it was aborted.
    async fn conclude(
        &self,
        job: &Job,
        result: Option<Result<Success, AttemptError>>,
        abort: &CancellationToken,
    ) {
        let next = match result {
            Some(Ok(success)) => Next::End(Ending::Succeeded(success)),
            Some(Err(AttemptError::Refused(failure))) => Next::End(Ending::Failed(failure)),
            Some(Err(AttemptError::Fault(fault))) => self.after_fault(job, &fault).await,
            Some(Err(AttemptError::NotNow(cause))) => self.put_off(job, &cause),
            None => Next::Requeue { after: Duration::ZERO, refund: true },
        };
        // The result is held on to while the disk is full. If the daemon stops first, the job runs again.
        while let Err(error) = self.record(job, &next).await {
            tracing::error!(%error, "the end of an attempt could not be recorded");
            let slept = abort.run_until_cancelled(sleep(self.config.tick)).await;
            if slept.is_none() {
                return;
            }
        }
    }

    /// Sends a job back to the queue for a while, at no cost to its attempts.
    fn put_off(&self, job: &Job, cause: &str) -> Next {
        tracing::warn!(cause, "a job was put off");
        // Otherwise the first jobs of a long line would come back before the workers reach those that can
        // run.
        let queued = self.queued_count(&job.given.tenant);
        let for_the_line = TURN_OF_A_JOB.saturating_mul(queued.try_into().unwrap_or(u32::MAX));
        Next::Requeue { after: 2 * self.config.backoff + for_the_line, refund: true }
    }

    /// Whether the storage that the job needs is out of reach.
    ///
    /// A disk that is not mounted answers as if it were empty. A witness only seems lost then, and the sign
    /// of it is that the job's key is gone too.
    async fn is_in_outage(&self, job: &Job) -> bool {
        if !self.uploads.is_reachable().await {
            return true;
        }
        match &job.given.key_upload {
            Some(key) => self.uploads.has_vanished(&job.given.tenant, key).await.unwrap_or(true),
            None => false,
        }
    }

    async fn after_fault(&self, job: &Job, fault: &str) -> Next {
        // However long an outage lasts, it must not use a job's attempts up.
        if self.is_in_outage(job).await {
            return self.put_off(job, fault);
        }
        tracing::warn!(fault, attempts_left = job.attempts_left, "an attempt failed");
        if job.attempts_left <= 0 {
            return Next::End(Ending::Failed(Failure::attempts_exhausted(fault)));
        }
        let earlier_faults = i64::from(self.config.max_attempts) - job.attempts_left - 1;
        let doublings = earlier_faults.clamp(0, MAX_BACKOFF_DOUBLINGS);
        Next::Requeue { after: self.config.backoff * (1 << doublings), refund: false }
    }

    /// Stores the job's next state, unless the attempt is no longer the job's.
    async fn record(&self, job: &Job, next: &Next) -> Result<()> {
        match next {
            Next::End(ending) => self.end_job(job, ending).await,
            Next::Requeue { after, refund } => {
                let not_before = now() + millis(*after);
                let is_queued = self.store.requeue_job(job, not_before, *refund).await?;
                if is_queued {
                    self.after_change(&job.given, JobState::Queued, None).await;
                }
                Ok(())
            }
        }
    }

    /// Keeps the lease, and returns once the attempt is no longer the job's: it was cancelled, or taken over.
    async fn hold_lease(&self, job: &Job) {
        let mut changes = self.subscribe(&job.given.id);
        select! {
            () = self.wait_until_superseded(job, &mut changes) => {}
            () = self.renew_lease(job) => {}
            () = self.publish_phase(job), if self.store.is_shared() => {}
        }
    }

    /// Renews the lease at intervals, and returns if a renewal is turned away.
    async fn renew_lease(&self, job: &Job) {
        loop {
            sleep(self.config.lease / RENEWALS_PER_LEASE).await;
            match self.store.renew_lease(job, now() + millis(self.config.lease)).await {
                Ok(true) => {}
                Ok(false) => return,
                Err(error) => tracing::warn!(%error, "a lease could not be renewed"),
            }
        }
    }

    /// Reads the job again after each change, and returns once it is gone or is not running this attempt.
    async fn wait_until_superseded(&self, job: &Job, changes: &mut watch::Receiver<JobPhase>) {
        loop {
            sleep(READ_INTERVAL).await;
            let is_superseded = match self.store.job(&job.given.tenant, &job.given.id).await {
                Ok(Some(stored)) => stored.state != JobState::Running || stored.attempt != job.attempt,
                Ok(None) => true,
                Err(_) => false,
            };
            if is_superseded {
                return;
            }
            // The sender lives for as long as there is a receiver.
            let _ = changes.changed().await;
        }
    }

    /// Stores the job's phase for other replicas to show. It never returns.
    async fn publish_phase(&self, job: &Job) {
        let mut published = JobPhase::NONE;
        loop {
            // The wait comes first, to spare the write for a job that is over before anyone could look.
            sleep(PHASE_INTERVAL).await;
            let phase = self.phase(job);
            if phase == published {
                continue;
            }
            if self.store.set_phase(job, phase).await.is_ok() {
                published = phase;
            }
        }
    }
}
