//! Workers claim jobs, keep their leases while an executor runs them, and record how they ended.

use std::{
    cmp::Reverse,
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::{FutureExt, future::join_all};
use proverd_engine::DeviceKind;
use tokio::{select, time::sleep};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::{
    Queue,
    choice::{Candidate, WINDOW},
    offers,
};
use crate::{Ending, Failure, Job, JobState, Stage, Success, Tenant, now, store::millis};

const PHASE_INTERVAL: Duration = Duration::from_millis(250);
/// More than it takes to claim a job and put it off.
const TURN_OF_A_JOB: Duration = Duration::from_millis(10);

pub enum Setback {
    /// Another attempt would fail in the same way.
    Refused(Failure),
    Fault(String),
    /// Nothing is wrong with the job, but it cannot be done here just now. This costs no attempt.
    NotNow(String),
}

pub trait Executor: Send + Sync + 'static {
    /// Dropping the future must stop the work.
    fn execute(&self, job: &Job) -> impl Future<Output = Result<Success, Setback>> + Send;

    /// Whether a job could start here without loading anything.
    fn is_warm(&self, tenant: &str, spec: &[u8]) -> bool;

    /// The kind of each device here, and whether it is ready. A pinned job waits for a replica where one is.
    fn devices(&self) -> Vec<(DeviceKind, bool)> {
        Vec::new()
    }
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
        if !self.store.is_shared() {
            // Whoever held a lease is gone, so there is no need to wait for it to run out.
            self.expire(i64::MAX).await;
        }
        // Jobs from inputs have workers of their own, so that neither kind holds up the other. They
        // have twice as many, to generate while as many again are proving.
        let stages = [Stage::Compute, Stage::Generate, Stage::Generate].repeat(self.config.workers);
        let workers = join_all(stages.into_iter().map(|first| self.work(&executor, first, &drain, &abort)));
        select! {
            _ = workers => {}
            () = self.sweep(&executor) => {}
        }
    }

    /// The next job of the tenant whose turn it is.
    async fn claim(&self, executor: &impl Executor, first: Stage) -> crate::Result<Option<(Tenant, Job)>> {
        let mut tenants = self.store.waiting_tenants().await?;
        self.shares.lock().sort(&mut tenants, Instant::now());
        let offers = offers(
            executor.devices().into_iter().filter_map(|(kind, is_ready)| is_ready.then_some(kind)),
            first,
        );
        for name in &tenants {
            let (tenant, mut line) = (self.directory.tenant(name), Vec::new());
            for needs in &offers {
                line.extend(self.store.next_jobs(name, needs, now(), WINDOW).await?);
            }
            line.sort_by_cached_key(|job| (Reverse(job.priority), job.id.clone()));
            line.truncate(WINDOW as usize);
            let candidates = line.iter().map(|job| Candidate {
                id: &job.id,
                priority: job.priority,
                deadline: job.deadline,
                is_warm: line.len() > 1 && executor.is_warm(name, &job.spec),
            });
            let index = self.choices.lock().choose(name, &candidates.collect::<Vec<_>>());
            let Some(chosen) = line.get(index) else { continue };
            // Another worker may have been quicker for the chosen one.
            let by_id = (index > 0).then_some((&chosen.needs, Some(&*chosen.id)));
            for (needs, id) in by_id.into_iter().chain([(&line[0].needs, None)]) {
                if let Some(job) =
                    self.store.claim_job(&tenant, needs, id, now(), now() + millis(self.config.lease)).await?
                {
                    return Ok(Some((tenant, job)));
                }
            }
        }
        Ok(None)
    }

    async fn work(
        &self,
        executor: &impl Executor,
        first: Stage,
        drain: &CancellationToken,
        abort: &CancellationToken,
    ) {
        let work_arrived = &self.work_arrived[first as usize];
        while !drain.is_cancelled() {
            match self.claim(executor, first).await {
                Ok(Some((tenant, job))) => {
                    // More may be waiting behind a single wake-up.
                    work_arrived.notify_one();
                    let span = tracing::info_span!("job", job = job.given.id, attempt = job.attempt);
                    self.metrics.jobs_running.inc();
                    self.shares.lock().start(&tenant, Instant::now());
                    self.attempt(executor, &job, abort).instrument(span).await;
                    self.shares.lock().finish(&tenant, Instant::now());
                    self.metrics.jobs_running.dec();
                    continue;
                }
                Ok(None) => {}
                Err(error) => tracing::error!(%error, "no job could be claimed"),
            }
            select! {
                () = work_arrived.notified() => {}
                () = sleep(self.config.tick) => {}
                () = drain.cancelled() => {}
            }
        }
    }

    async fn attempt(&self, executor: &impl Executor, job: &Job, abort: &CancellationToken) {
        self.count_queued(&job.given.tenant, -1);
        if job.attempt == 1 {
            self.metrics.job_wait.observe((now() - job.given.created_at).max(0) as f64 / 1000.0);
        }
        let until_deadline =
            job.given.deadline.map(|deadline| Duration::from_millis((deadline - now()).max(0) as u64));
        let ended = select! {
            biased;
            () = self.hold_lease(job) => return self.set_phase(&job.given.id, 0),
            () = sleep(until_deadline.unwrap_or(Duration::MAX)) => Some(Err(Setback::Refused(Failure::deadline()))),
            result = AssertUnwindSafe(executor.execute(job)).catch_unwind() => {
                Some(result.unwrap_or_else(|_| Err(Setback::Fault("the worker panicked".into()))))
            }
            () = abort.cancelled() => None,
        };
        let conclude = async {
            let next = match ended {
                Some(Ok(result)) => Next::End(Ending::Succeeded(result)),
                Some(Err(Setback::Refused(failure))) => Next::End(Ending::Failed(failure)),
                Some(Err(Setback::Fault(fault))) => self.after_fault(job, &fault).await,
                Some(Err(Setback::NotNow(cause))) => self.put_off(job, &cause),
                None => Next::Requeue { after: Duration::ZERO, refund: true },
            };
            // Through a full disk the result is held on to. If the daemon stops first, the job runs again.
            while let Err(error) = self.record(job, &next).await {
                tracing::error!(%error, "the end of an attempt could not be recorded");
                if abort.run_until_cancelled(sleep(self.config.tick)).await.is_none() {
                    return;
                }
            }
        };
        select! {
            () = conclude => {}
            () = self.renew_lease(job).then(|()| std::future::pending()) => {}
        }
    }

    fn put_off(&self, job: &Job, cause: &str) -> Next {
        tracing::warn!(cause, "a job was put off");
        // Otherwise the first jobs of a long line would come back before the workers reach those that can run.
        let queued = self.queued.lock().get(&job.given.tenant).copied().unwrap_or(0);
        let for_the_line = TURN_OF_A_JOB.saturating_mul(queued.try_into().unwrap_or(u32::MAX));
        Next::Requeue { after: 2 * self.config.backoff + for_the_line, refund: true }
    }

    /// A disk that is not mounted answers as if it were empty. A witness only seems lost then, and its key is gone too.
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

    /// Returns if a renewal is turned away.
    async fn renew_lease(&self, job: &Job) {
        loop {
            sleep(self.config.lease / 5).await;
            match self.store.renew_lease(job, now() + millis(self.config.lease)).await {
                Ok(true) => {}
                Ok(false) => return,
                Err(error) => tracing::warn!(%error, "a lease could not be renewed"),
            }
        }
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
        // Only for other replicas to show, and so not for a job that is over before anyone could look.
        let publish_phase = async {
            let mut published = 0;
            loop {
                sleep(PHASE_INTERVAL).await;
                let phase = self.phase(job);
                if phase != published && self.store.set_phase(job, phase).await.is_ok() {
                    published = phase;
                }
            }
        };
        select! {
            () = watch => {}
            () = self.renew_lease(job) => {}
            () = publish_phase, if self.store.is_shared() => {}
        }
    }
}
