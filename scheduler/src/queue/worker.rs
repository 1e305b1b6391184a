//! The workers, which claim jobs fairly and make one attempt at a time.

use std::{cmp::Reverse, sync::Arc, time::Instant};

use futures::future::join_all;
use tokio::{select, time::sleep};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::{
    choice::{Candidate, WINDOW},
    executor::Executor,
    jobs::Queue,
};
use crate::{
    clock::{Millis, millis, now},
    error::Result,
    ids::{JobId, TenantName},
    stage::Stage,
    store::{Job, Needs, QueuedJob, Tenant, as_upkeep},
};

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
            as_upkeep(self.expire(Millis::MAX)).await;
        }
        // Jobs from inputs have workers of their own, so that neither kind holds up the other. They
        // have twice as many, to generate while as many again are proving.
        let stages = [Stage::Compute, Stage::Generate, Stage::Generate].repeat(self.config.workers);
        let workers = join_all(stages.into_iter().map(|stage| self.work(&executor, stage, &drain, &abort)));
        select! {
            _ = as_upkeep(workers) => {}
            () = as_upkeep(self.sweep(&executor)) => {}
        }
    }

    /// One worker, for the jobs that start with this stage.
    async fn work(
        &self,
        executor: &impl Executor,
        first_stage: Stage,
        drain: &CancellationToken,
        abort: &CancellationToken,
    ) {
        while !drain.is_cancelled() {
            match self.claim(executor, first_stage).await {
                Ok(Some((tenant, job))) => {
                    let span = tracing::info_span!("job", job = job.given.id.as_str(), attempt = job.attempt);
                    self.metrics.jobs_running.inc();
                    self.shares.lock().start(&tenant.name, tenant.share, Instant::now());
                    self.attempt(executor, &job, abort).instrument(span).await;
                    self.shares.lock().finish(&tenant.name, tenant.share, Instant::now());
                    self.metrics.jobs_running.dec();
                    continue;
                }
                Ok(None) => {}
                Err(error) => tracing::error!(%error, "no job could be claimed"),
            }
            select! {
                () = self.work_arrived[first_stage as usize].notified() => {}
                () = sleep(self.config.tick) => {}
                () = drain.cancelled() => {}
            }
        }
    }

    /// Claims the next job of the tenant whose turn it is.
    async fn claim(&self, executor: &impl Executor, first_stage: Stage) -> Result<Option<(Tenant, Job)>> {
        let mut tenants = self.store.waiting_tenants().await?;
        self.shares.lock().sort(&mut tenants, Instant::now());
        let ready = executor.devices().into_iter().filter_map(|(kind, is_ready)| is_ready.then_some(kind));
        let offers = Needs::met_by(ready, first_stage);
        for name in &tenants {
            let tenant = self.directory.tenant(name);
            let line = self.next_in_line(name, &offers).await?;
            let Some(job) = self.claim_from(&tenant, &line, executor).await? else { continue };
            // Several jobs can be behind a single wake-up. One that came since the reads has its own.
            if line.len() > 1 || tenants.len() > 1 {
                self.wake_worker(first_stage);
            }
            return Ok(Some((tenant, job)));
        }
        Ok(None)
    }

    /// Claims the best of one tenant's next jobs.
    async fn claim_from(
        &self,
        tenant: &Tenant,
        line: &[QueuedJob],
        executor: &impl Executor,
    ) -> Result<Option<Job>> {
        let Some(first) = line.first() else { return Ok(None) };
        let chosen = self.choose(&tenant.name, line, executor);
        if chosen > 0 {
            let QueuedJob { needs, id, .. } = &line[chosen];
            // Another worker may have been quicker for this one, and then the first will do.
            if let Some(job) = self.try_claim(tenant, needs, Some(id)).await? {
                return Ok(Some(job));
            }
        }
        self.try_claim(tenant, &first.needs, None).await
    }

    /// The tenant's first few jobs that could start here, in order of priority and age.
    async fn next_in_line(&self, tenant: &TenantName, offers: &[Needs]) -> Result<Vec<QueuedJob>> {
        let mut line = Vec::new();
        for needs in offers {
            let jobs = self.store.next_jobs(tenant, needs, now(), WINDOW).await?;
            line.extend(jobs);
        }
        line.sort_by_cached_key(|job| (Reverse(job.priority), job.id.clone()));
        line.truncate(WINDOW as usize);
        Ok(line)
    }

    /// The index of the job to try first.
    fn choose(&self, tenant: &TenantName, line: &[QueuedJob], executor: &impl Executor) -> usize {
        let mut choices = self.choices.lock();
        let candidates = line.iter().map(|job| Candidate {
            id: &job.id,
            priority: job.priority,
            deadline: job.deadline,
            is_warm: line.len() > 1 && executor.is_warm(tenant, &job.spec),
        });
        choices.choose(tenant, &candidates.collect::<Vec<_>>())
    }

    async fn try_claim(&self, tenant: &Tenant, needs: &Needs, id: Option<&JobId>) -> Result<Option<Job>> {
        let now = now();
        self.store.claim_job(tenant, needs, id, now, now + millis(self.config.lease)).await
    }
}
