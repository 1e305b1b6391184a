//! Erasing uploads: first the key and the digest in the database, then the parts, and then the row.

use std::{sync::atomic::Ordering, time::Duration};

use futures::{StreamExt, stream};

use super::Uploads;
use crate::{
    clock::{millis, now},
    error::Result,
    ids::UploadId,
};

/// How long a witness upload waits for its job.
const WITNESS_IDLE: Duration = Duration::from_secs(3600);
/// How many idle uploads are erased at a time.
const CONCURRENT_ERASURES: usize = 4;
/// A write that its caller gave up may still reach the object store this long after its upload's last progress.
const LATE_WRITE_TIME: Duration = Duration::from_secs(900);

impl Uploads {
    /// Erases an upload. Returns false, and changes nothing, if a circuit or a job uses the upload.
    ///
    /// Its bytes count against its tenant's quota until they are gone.
    pub async fn erase(&self, id: &UploadId) -> Result<bool> {
        let marked = self.store.mark_upload_erasing(id).await?;
        if marked {
            self.remove_marked(id).await?;
        }
        Ok(marked)
    }

    /// Does what [`Self::erase`] does, but does not wait for the object store. Once this returns, the upload's
    /// key is gone, and its bytes count against no quota.
    pub(crate) async fn erase_in_background(&self, id: &UploadId) -> Result<()> {
        let marked = self.store.write_off_upload(id).await?;
        if !marked {
            return Ok(());
        }
        self.log_is_stale.store(true, Ordering::SeqCst);
        let Ok(permit) = self.removals.clone().try_acquire_owned() else { return Ok(()) };
        let uploads = self.clone();
        let id = id.clone();
        tokio::spawn(async move {
            if let Err(error) = uploads.remove_marked(&id).await {
                tracing::warn!(%error, "an erased upload's parts could not be removed; the sweeper will try again");
            }
            drop(permit);
        });
        Ok(())
    }

    async fn remove_marked(&self, id: &UploadId) -> Result<()> {
        self.log_is_stale.store(true, Ordering::SeqCst);
        let settled_before = now() - millis(LATE_WRITE_TIME);
        self.objects.remove(id).await?;
        self.store.end_erasure(id, settled_before).await
    }

    /// Clears the database's log of the keys that were erased since the last call.
    pub(crate) async fn purge_log(&self) -> Result<()> {
        if self.log_is_stale.swap(false, Ordering::SeqCst) {
            let purged = self.store.purge_log().await;
            if purged != Ok(true) {
                self.log_is_stale.store(true, Ordering::SeqCst);
            }
            purged?;
        }
        Ok(())
    }

    /// Erases the uploads that nothing uses and that have lain idle. One that cannot be removed holds up no
    /// other, and is tried again the next time.
    pub(crate) async fn collect_garbage(&self) -> Result<()> {
        self.artifacts.forget_idle();
        let artifacts_before = now() - millis(self.retention);
        let witnesses_before = now() - millis(WITNESS_IDLE);
        self.store.mark_stale_uploads(artifacts_before, witnesses_before).await?;
        let stale = self.store.uploads_to_remove(now() - millis(LATE_WRITE_TIME)).await?;
        let removals = stream::iter(stale).map(|id| async move { self.remove_marked(&id).await });
        let mut removals = removals.buffer_unordered(CONCURRENT_ERASURES);
        let mut failures = 0;
        let mut last_error = None;
        while let Some(removed) = removals.next().await {
            if let Err(error) = removed {
                failures += 1;
                last_error = Some(error);
            }
        }
        if let Some(error) = last_error {
            tracing::warn!(%error, uploads = failures, "some unused files could not be removed");
        }
        Ok(())
    }
}
