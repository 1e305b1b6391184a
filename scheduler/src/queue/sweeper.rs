//! What happens with the passing of time: deadlines, lost leases and retention.

use tokio::time::sleep;

use super::Queue;
use crate::{Millis, Result, now, store::millis};

/// Retention looks at every upload, so it runs only once in this many ticks.
const TICKS_PER_COLLECTION: u32 = 30;

impl Queue {
    /// Never returns.
    pub(super) async fn sweep(&self) {
        let expire = async {
            loop {
                self.expire(now()).await;
                self.signals.lock().retain(|_, signal| signal.receiver_count() > 0);
                sleep(self.config.tick).await;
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
        tokio::join!(expire, collect);
    }

    pub(super) async fn expire(&self, leases_before: Millis) {
        let expire = async {
            for job in self.store.expire_jobs(now(), leases_before).await? {
                self.changed(&job.given, job.state).await;
            }
            self.metrics.jobs_queued.set(self.store.count_queued().await?);
            self.uploads.purge_log().await
        };
        if let Err(error) = expire.await {
            tracing::warn!(%error, "deadlines and leases could not be checked");
        }
    }

    async fn collect(&self) -> Result<()> {
        self.uploads.collect_garbage().await?;
        self.store.delete_jobs_ended_before(now() - millis(self.config.retention)).await
    }
}
