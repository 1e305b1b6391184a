//! Workers claim jobs, keep their leases while an executor runs them, and record how they ended.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::{FutureExt, future::join_all};
use tokio::{select, time::sleep};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::Queue;
use crate::{Ending, Failure, Job, JobState, Success, now, store::millis};

pub enum Setback {
    /// Another attempt would fail in the same way.
    Refused(Failure),
    Fault(String),
}

pub trait Executor: Send + Sync + 'static {
    /// Dropping the future must stop the work.
    fn execute(&self, job: &Job) -> impl Future<Output = Result<Success, Setback>> + Send;
}

enum Next {
    End(Ending),
    Requeue { after: Duration, refund: bool },
}

impl Queue {
    /// Runs jobs until `drain`, and returns when those under way have ended. On `abort` they go back
    /// to the queue at no cost to their attempts.
    pub async fn run(
        self: Arc<Self>,
        executor: impl Executor,
        drain: CancellationToken,
        abort: CancellationToken,
    ) {
        if self.store.is_exclusive() {
            // Whoever held a lease is gone, so there is no need to wait for it to run out.
            self.expire(i64::MAX).await;
        }
        let workers = join_all((0..self.config.workers).map(|_| self.work(&executor, &drain, &abort)));
        select! {
            _ = workers => {}
            () = self.sweep() => {}
        }
    }

    async fn work(&self, executor: &impl Executor, drain: &CancellationToken, abort: &CancellationToken) {
        while !drain.is_cancelled() {
            match self.store.claim_job(now(), now() + millis(self.config.lease)).await {
                Ok(Some(job)) => {
                    // More may be waiting behind a single wake-up.
                    self.work_arrived.notify_one();
                    let span = tracing::info_span!("job", job = job.given.id, attempt = job.attempt);
                    self.metrics.jobs_running.inc();
                    self.attempt(executor, &job, abort).instrument(span).await;
                    self.metrics.jobs_running.dec();
                    continue;
                }
                Ok(None) => {}
                Err(error) => tracing::error!(%error, "no job could be claimed"),
            }
            select! {
                () = self.work_arrived.notified() => {}
                () = sleep(self.config.tick) => {}
                () = drain.cancelled() => {}
            }
        }
    }

    async fn attempt(&self, executor: &impl Executor, job: &Job, abort: &CancellationToken) {
        self.metrics.jobs_queued.set((self.metrics.jobs_queued.get() - 1).max(0));
        if job.attempt == 1 {
            self.metrics.job_wait.observe((now() - job.given.created_at).max(0) as f64 / 1000.0);
        }
        let until_deadline =
            job.given.deadline.map(|deadline| Duration::from_millis((deadline - now()).max(0) as u64));
        let next = select! {
            biased;
            () = self.hold_lease(job) => return,
            () = sleep(until_deadline.unwrap_or(Duration::MAX)) => Next::End(Ending::Failed(Failure::deadline())),
            result = AssertUnwindSafe(executor.execute(job)).catch_unwind() => {
                match result.unwrap_or_else(|_| Err(Setback::Fault("the worker panicked".into()))) {
                    Ok(result) => Next::End(Ending::Succeeded(result)),
                    Err(Setback::Refused(failure)) => Next::End(Ending::Failed(failure)),
                    Err(Setback::Fault(fault)) => self.after_fault(job, &fault),
                }
            }
            () = abort.cancelled() => Next::Requeue { after: Duration::ZERO, refund: true },
        };
        // Through a full disk the result is held on to. If the daemon stops first, the job runs again.
        while let Err(error) = self.record(job, &next).await {
            tracing::error!(%error, "the end of an attempt could not be recorded");
            if abort.run_until_cancelled(sleep(self.config.tick)).await.is_none() {
                return;
            }
        }
    }

    fn after_fault(&self, job: &Job, fault: &str) -> Next {
        tracing::warn!(fault, attempts_left = job.attempts_left, "an attempt failed");
        if job.attempts_left <= 0 {
            return Next::End(Ending::Failed(Failure::attempts_exhausted(fault)));
        }
        let earlier_faults = (i64::from(self.config.max_attempts) - job.attempts_left - 1).clamp(0, 8);
        Next::Requeue { after: self.config.backoff * (1 << earlier_faults), refund: false }
    }

    async fn record(&self, job: &Job, next: &Next) -> crate::Result<()> {
        let (stored, state) = match next {
            Next::End(ending @ Ending::Succeeded(_)) => {
                (self.store.end_job(job, ending, now()).await?, JobState::Succeeded)
            }
            Next::End(ending) => (self.store.end_job(job, ending, now()).await?, JobState::Failed),
            Next::Requeue { after, refund } => {
                (self.store.requeue_job(job, now() + millis(*after), *refund).await?, JobState::Queued)
            }
        };
        if stored {
            self.changed(&job.given, state).await;
        }
        Ok(())
    }

    /// Returns once the attempt is no longer the job's: it was cancelled, or taken over.
    async fn hold_lease(&self, job: &Job) {
        let mut changes = self.subscribe(&job.given.id);
        let watch = async {
            loop {
                let current = self.store.job(&job.given.tenant, &job.given.id).await;
                if current.is_ok_and(|now| {
                    now.is_none_or(|now| (now.state, now.attempt) != (JobState::Running, job.attempt))
                }) {
                    return;
                }
                // The sender lives for as long as there is a receiver.
                let _ = changes.changed().await;
            }
        };
        let renew = async {
            loop {
                sleep(self.config.lease / 5).await;
                match self.store.renew_lease(job, now() + millis(self.config.lease)).await {
                    Ok(true) => {}
                    Ok(false) => return,
                    Err(error) => tracing::warn!(%error, "a lease could not be renewed"),
                }
            }
        };
        select! {
            () = watch => {}
            () = renew => {}
        }
    }
}
