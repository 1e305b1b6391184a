//! Finding out what an object store offers, by writing a small object and deleting it.
//!
//! Stores that speak S3 differ over a conditional PUT: some honour it, some reject it, and some ignore its
//! condition. So does a folder, where it takes a hard link, which not every file system has.

use std::io::ErrorKind;

use object_store::{Error as StoreError, ObjectStoreExt, PutMode, PutPayload, path::Path};

use super::parts::{PartStore, io_cause};
use crate::{
    error::{Error, Result},
    ids::UploadId,
};

const CONTENTS: &[u8] = b"proverd checks its store at start";

/// Whether the store has shown that it honours a conditional PUT. Fails if it denies writes or deletes.
///
/// A store that is only full or throttled passes, since a daemon can serve without writes. It counts as having
/// no conditional PUT, which works on any store.
pub(super) async fn has_conditional_put(parts: &PartStore) -> Result<bool> {
    // Replicas may start at the same time.
    let path = Path::from(format!("probe-{}", UploadId::generate()));
    let contents = PutPayload::from_static(CONTENTS);
    let create = || parts.store.put_opts(&path, contents.clone(), PutMode::Create.into());

    let mut is_honoured = false;
    if create().await.is_ok() {
        is_honoured = matches!(create().await, Err(StoreError::AlreadyExists { .. }));
    } else if let Err(error) = parts.store.put(&path, contents.clone()).await {
        refuse_if_denied("write", error)?;
        return Ok(false);
    }
    // A store may close the connection on which it has refused a write, and the next request then fails.
    if parts.delete(&path).await.is_err()
        && let Err(error) = parts.delete(&path).await
    {
        refuse_if_denied("delete", error)?;
    }
    if !is_honoured {
        tracing::info!("the store has no conditional PUT, so each write looks for its file first");
    }
    Ok(is_honoured)
}

/// Fails on an error that waiting will not mend, and logs any other.
fn refuse_if_denied(action: &str, error: StoreError) -> Result<()> {
    // A folder's refusal is only among the causes.
    let is_denied_by_folder = io_cause(&error).is_some_and(|cause| {
        matches!(cause.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem)
    });
    let is_denied = matches!(error, StoreError::PermissionDenied { .. } | StoreError::Unauthenticated { .. });
    if is_denied || is_denied_by_folder {
        return Err(Error::Config(format!(
            "--artifacts: the store does not let proverd {action} files; allow it to list, get, put and delete \
             under its prefix. The cause: {error}"
        )));
    }
    tracing::warn!(%error, "the store could not {action} a file");
    Ok(())
}
