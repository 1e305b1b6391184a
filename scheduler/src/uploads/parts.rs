//! The object store, and the parts of uploads in it.

use std::{
    collections::HashMap,
    error::Error as _,
    io::{self, ErrorKind},
    iter::successors,
    ops::Range,
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use object_store::{ObjectStore, ObjectStoreExt, PutMode, path::Path};

use super::passes::Passes;
use crate::{
    error::{Error, Result},
    ids::UploadId,
    store::Upload,
};

/// The size of each part of an upload but the last.
pub const PART_BYTES: u64 = 8 << 20;

/// The waits, in milliseconds, before the tries at a write that conflicts with another.
const CONFLICT_PAUSES: [u64; 6] = [0, 50, 100, 200, 400, 800];
const CONCURRENT_DELETES: usize = 8;
/// Linux's EIO, which a bad sector gives.
const EIO: i32 = 5;

/// The name of one part of an upload.
pub(super) fn part_path(upload_id: &UploadId, index: u64) -> Path {
    Path::from(format!("{upload_id}/{index:06}"))
}

/// The range of each part of an upload of `size` bytes.
pub(super) fn part_ranges(size: u64) -> impl Iterator<Item = Range<u64>> {
    (0..size).step_by(PART_BYTES as usize).map(move |start| start..size.min(start + PART_BYTES))
}

/// The system's error behind a store's, if there is one.
pub(super) fn io_cause(error: &object_store::Error) -> Option<&io::Error> {
    successors(error.source(), |&cause| cause.source()).find_map(|cause| cause.downcast_ref())
}

/// Whether a part's bytes are gone, as opposed to out of reach for a while.
fn is_lost(error: &object_store::Error) -> bool {
    matches!(error, object_store::Error::NotFound { .. })
        || io_cause(error).and_then(io::Error::raw_os_error) == Some(EIO)
}

/// An object store that holds parts. It neither caches nor checks them.
#[derive(Clone)]
pub(super) struct PartStore {
    pub store: Arc<dyn ObjectStore>,
    /// The folder of the objects, if they are local files.
    pub directory: Option<PathBuf>,
    /// Whether the store itself can turn away a write to a name that is taken.
    pub has_conditional_put: bool,
    /// The turns of passes that read this store.
    pub passes: Passes,
}

impl PartStore {
    pub fn new(store: impl ObjectStore, directory: Option<PathBuf>) -> Self {
        Self { store: Arc::new(store), directory, has_conditional_put: true, passes: Passes::default() }
    }

    /// The size of each part of the upload that is in the store.
    pub async fn sizes(&self, upload_id: &UploadId) -> Result<HashMap<Path, u64>> {
        let parts = self.store.list(Some(&upload_id.as_str().into()));
        let sizes = parts.map_ok(|part| (part.location, part.size)).try_collect().await?;
        Ok(sizes)
    }

    /// Reads a range of an upload that lies within one part. `None` if the part is lost or too short.
    pub async fn read(&self, upload_id: &UploadId, range: Range<u64>) -> Result<Option<Bytes>> {
        let path = part_path(upload_id, range.start / PART_BYTES);
        let start = range.start % PART_BYTES;
        let len = range.end - range.start;
        match self.store.get_range(&path, start..start + len).await {
            Ok(bytes) => Ok((bytes.len() as u64 == len).then_some(bytes)),
            Err(error) if is_lost(&error) => Ok(None),
            // A range past the end of a part is an error like any other.
            Err(error) => match self.store.head(&path).await {
                Ok(part) if part.size < start + len => Ok(None),
                _ => Err(error.into()),
            },
        }
    }

    /// Does what [`Self::read`] does, as one step of a pass over a whole file.
    pub async fn read_in_turn(&self, upload: &Upload, range: Range<u64>) -> Result<Option<Bytes>> {
        let len = range.end - range.start;
        self.passes.in_turn(&upload.tenant, len, self.read(&upload.id, range)).await
    }

    /// Reads one whole part. `None` if it is lost.
    pub async fn read_whole(&self, path: &Path) -> Result<Option<Bytes>> {
        let read = match self.store.get(path).await {
            Ok(part) => part.bytes().await,
            Err(error) => Err(error),
        };
        match read {
            Ok(bytes) => Ok(Some(bytes)),
            Err(error) if is_lost(&error) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Writes a part unless it exists. Once this succeeds the part is stored, by this call or by an earlier
    /// one.
    pub async fn write_once(&self, path: &Path, part: Bytes) -> Result<()> {
        if !self.has_conditional_put {
            return self.write_if_absent(path, part).await;
        }
        for pause in CONFLICT_PAUSES {
            if pause > 0 {
                tokio::time::sleep(Duration::from_millis(pause)).await;
            }
            match self.store.put_opts(path, part.clone().into(), PutMode::Create.into()).await {
                Ok(_) => return Ok(()),
                // object_store says this for S3's 409 too, which means that nothing was written.
                Err(object_store::Error::AlreadyExists { .. }) => {}
                Err(error) => return Err(error.into()),
            }
            if self.exists(path).await? {
                return Ok(());
            }
        }
        Err(Error::Storage(format!("each write of part {path} met a conflict")))
    }

    /// Stands in for a conditional write. Of two writes at the same moment, the last one wins. That matters
    /// only if it has wrong bytes, which the checks on each read then report as damage.
    async fn write_if_absent(&self, path: &Path, part: Bytes) -> Result<()> {
        if !self.exists(path).await? {
            self.store.put(path, part.into()).await?;
        }
        Ok(())
    }

    async fn exists(&self, path: &Path) -> Result<bool> {
        match self.store.head(path).await {
            Ok(_) => Ok(true),
            Err(object_store::Error::NotFound { .. }) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    /// Deletes one object, which another replica may have deleted first.
    pub async fn delete(&self, path: &Path) -> object_store::Result<()> {
        match self.store.delete(path).await {
            Err(object_store::Error::NotFound { .. }) => Ok(()),
            deleted => deleted,
        }
    }

    /// Removes every part of an upload.
    pub async fn remove(&self, upload_id: &UploadId) -> Result<()> {
        let Some(directory) = &self.directory else {
            let parts = self.store.list(Some(&upload_id.as_str().into()));
            let removals = parts.map(async |part| self.delete(&part?.location).await);
            return Ok(removals.buffer_unordered(CONCURRENT_DELETES).try_collect().await?);
        };
        // A listing would miss the draft that a crash in the middle of a write leaves.
        match tokio::fs::remove_dir_all(directory.join(upload_id.as_str())).await {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::Storage(error.to_string())),
            _ => Ok(()),
        }
    }
}
