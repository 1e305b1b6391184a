//! What happens apart from this daemon's own work: deadlines, lost leases, retention, and the doings
//! of other replicas.

use std::time::Duration;

use tokio::{
    sync::Notify,
    time::{Instant, sleep},
};

use super::{backlog_filter::BacklogFilter, executor::Executor, jobs::Queue};
use crate::{
    clock::{Millis, millis, now},
    error::Result,
    stage::Stage,
    store::{Change, JOBS_PER_STATEMENT, Line, Needs},
};

/// Retention looks at every upload, so it runs only once in this many ticks.
const TICKS_PER_COLLECTION: u32 = 30;
/// After a count of the queue, a replica waits this many times as long as the count took. Counting costs more
/// for a longer queue, and every replica does it.
const RECOUNT_DELAY_FACTOR: u32 = 200;
const MAX_TICKS_PER_COUNT: u32 = 10;
/// The database's notifications wake the workers no more often than this. Every replica hears of every job, and
/// each worker that is woken in vain costs two statements.
const MIN_WAKE_INTERVAL: Duration = Duration::from_millis(25);

impl Queue {
    /// Runs all of the sweeper's loops. It never returns.
    pub(super) async fn sweep(&self, executor: &impl Executor) {
        let heard_of_jobs = Notify::new();
        tokio::join!(
            self.keep_expiring(),
            self.keep_counting(executor),
            self.keep_deleting_jobs(),
            self.keep_collecting_uploads(),
            self.store.listen(|change| self.on_change(change, &heard_of_jobs)),
            self.keep_waking_workers(&heard_of_jobs),
        );
    }

    /// Enforces deadlines and leases at each tick.
    async fn keep_expiring(&self) {
        let mut answering_since = now();
        loop {
            // After an outage every lease has run out, so their holders get the time to renew them.
            let is_settled = now() >= answering_since + millis(self.config.lease / 2);
            let leases_before = if is_settled { now() } else { 0 };
            let is_up = self.expire(leases_before).await;
            if !is_up {
                answering_since = now();
            }
            self.signals.lock().retain(|_, signal| signal.receiver_count() > 0);
            sleep(self.config.tick).await;
        }
    }

    /// Fails late jobs, and takes back those whose lease ended before `leases_before`. Returns false if the
    /// database failed.
    pub(super) async fn expire(&self, leases_before: Millis) -> bool {
        let result = self.try_expire(leases_before).await;
        if let Err(error) = &result {
            tracing::warn!(%error, "deadlines and leases could not be checked");
        }
        result.is_ok()
    }

    async fn try_expire(&self, leases_before: Millis) -> Result<()> {
        loop {
            let changed = self.store.expire_jobs(now(), leases_before).await?;
            for job in &changed {
                self.after_change(&job.given, job.state, job.ending.as_ref()).await;
            }
            self.uploads.purge_log().await?;
            // Jobs may keep coming due, and only a pass that was cut short needs another at once.
            if changed.len() < JOBS_PER_STATEMENT {
                return Ok(());
            }
        }
    }

    /// Counts the queued jobs of all replicas, for the metrics and the backlog.
    async fn keep_counting(&self, executor: &impl Executor) {
        let mut filter = BacklogFilter::default();
        loop {
            let start = Instant::now();
            // A failure is left for the other loops to report.
            if let Ok(lines) = self.store.count_lines().await {
                let kinds: Vec<_> = executor.devices().into_iter().map(|(kind, _)| kind).collect();
                let offers = Stage::ALL.map(|stage| Needs::met_by(kinds.iter().copied(), stage)).concat();
                let split =
                    filter.split(&lines, &offers, |name| self.directory.tenant(name), start.into_std());
                self.metrics.backlog.set_queued_jobs(split.cost);
                self.metrics.jobs_held.set(split.held_jobs as i64);
                self.set_queued_counts(lines);
            }
            let delay = start.elapsed() * RECOUNT_DELAY_FACTOR;
            sleep(delay.clamp(self.config.tick, MAX_TICKS_PER_COUNT * self.config.tick)).await;
        }
    }

    fn set_queued_counts(&self, lines: Vec<Line>) {
        self.metrics.jobs_queued.set(lines.iter().map(|line| line.jobs as i64).sum());
        let mut queued = self.queued.lock();
        queued.clear();
        for line in lines {
            *queued.entry(line.tenant).or_default() += line.jobs;
        }
    }

    /// Deletes the jobs that are past their retention. That needs no object store, so it waits for none.
    async fn keep_deleting_jobs(&self) {
        loop {
            let ended_before = now() - millis(self.config.retention);
            if let Err(error) = self.store.delete_jobs_ended_before(ended_before).await {
                tracing::warn!(%error, "old jobs could not be deleted");
            }
            sleep(self.config.tick * TICKS_PER_COLLECTION).await;
        }
    }

    /// Removes the uploads that are past their retention.
    async fn keep_collecting_uploads(&self) {
        loop {
            if let Err(error) = self.uploads.collect_garbage().await {
                tracing::warn!(%error, "old uploads could not be removed");
            }
            sleep(self.config.tick * TICKS_PER_COLLECTION).await;
        }
    }

    /// Wakes the workers at once for a job that comes alone, and at intervals for a stream of them.
    async fn keep_waking_workers(&self, heard_of_jobs: &Notify) {
        loop {
            heard_of_jobs.notified().await;
            self.wake_workers();
            sleep(MIN_WAKE_INTERVAL).await;
        }
    }

    /// Wakes the watchers that a change in the database concerns, and tells `heard_of_jobs` if it may be work.
    fn on_change(&self, change: Change, heard_of_jobs: &Notify) {
        let signals = self.signals.lock();
        match &change {
            Change::Queued(id) | Change::Other(id) => {
                if let Some(signal) = signals.get(id) {
                    signal.send_modify(|_| ());
                }
            }
            Change::Unknown => {
                for signal in signals.values() {
                    signal.send_modify(|_| ());
                }
            }
        }
        if !matches!(change, Change::Other(_)) {
            heard_of_jobs.notify_one();
        }
    }
}
