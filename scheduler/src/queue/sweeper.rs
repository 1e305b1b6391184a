//! What happens apart from this daemon's own work: deadlines, lost leases, retention, and the doings
//! of other replicas.

use tokio::time::{Instant, sleep};

use super::{Executor, Queue, census::QueueCounts, offers};
use crate::{
    Millis, Result, Stage, now,
    store::{Change, Line, millis},
};

/// Retention looks at every upload, so it runs only once in this many ticks.
const TICKS_PER_COLLECTION: u32 = 30;
/// Counting costs more for a longer queue, and every replica does it, so each rests this many times as long.
const REST_FOR_EACH_COUNT: u32 = 200;

impl Queue {
    /// Never returns.
    pub(super) async fn sweep(&self, executor: &impl Executor) {
        let expire = async {
            // After an outage every lease has run out, so their holders get the time to renew them.
            let mut answering_since = now();
            loop {
                let is_settled = now() >= answering_since + millis(self.config.lease / 2);
                let is_up = self.expire(if is_settled { now() } else { 0 }).await;
                self.metrics.database_up.set(is_up.into());
                if !is_up {
                    answering_since = now();
                }
                self.signals.lock().retain(|_, signal| signal.receiver_count() > 0);
                sleep(self.config.tick).await;
            }
        };
        let count = async {
            let mut census = QueueCounts::default();
            loop {
                let start = Instant::now();
                // A failure is left for the other loops to report.
                if let Ok(lines) = self.store.count_lines().await {
                    let kinds = || executor.devices().into_iter().map(|(kind, _)| kind);
                    let offers = Stage::ALL.map(|first| offers(kinds(), first)).concat();
                    let cost =
                        census.backlog(&lines, &offers, |name| self.directory.tenant(name), start.into_std());
                    self.metrics.backlog.set_queued_jobs(cost);
                    self.set_queued(lines);
                }
                sleep((start.elapsed() * REST_FOR_EACH_COUNT).clamp(self.config.tick, 10 * self.config.tick))
                    .await;
            }
        };
        let collect = async {
            loop {
                if let Err(error) = self.collect().await {
                    tracing::warn!(%error, "old jobs and uploads could not be removed");
                }
                sleep(self.config.tick * TICKS_PER_COLLECTION).await;
            }
        };
        tokio::join!(expire, count, collect, self.store.listen(|change| self.hear(change)));
    }

    fn set_queued(&self, lines: Vec<Line>) {
        self.metrics.jobs_queued.set(lines.iter().map(|line| line.jobs as i64).sum());
        let mut queued = self.queued.lock();
        queued.clear();
        for line in lines {
            *queued.entry(line.tenant).or_default() += line.jobs;
        }
    }

    fn hear(&self, change: Change) {
        let signals = self.signals.lock();
        match change {
            Change::Queued(id) | Change::Other(id) => {
                signals.get(id).into_iter().for_each(|signal| signal.send_modify(|_| ()))
            }
            Change::Unknown => signals.values().for_each(|signal| signal.send_modify(|_| ())),
        }
        if !matches!(change, Change::Other(_)) {
            self.wake_workers();
        }
    }

    /// Returns false if the database failed.
    pub(super) async fn expire(&self, leases_before: Millis) -> bool {
        let expire = async {
            for job in self.store.expire_jobs(now(), leases_before).await? {
                self.changed(&job.given, job.state).await;
            }
            self.uploads.purge_log().await
        };
        expire
            .await
            .inspect_err(|error| tracing::warn!(%error, "deadlines and leases could not be checked"))
            .is_ok()
    }

    async fn collect(&self) -> Result<()> {
        self.uploads.collect_garbage().await?;
        self.store.delete_jobs_ended_before(now() - millis(self.config.retention)).await
    }
}
