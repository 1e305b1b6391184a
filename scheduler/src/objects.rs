//! The object store, and the names of an upload's parts in it.

use std::{collections::HashMap, io::ErrorKind, path::PathBuf, sync::Arc};

use futures::TryStreamExt;
use object_store::{ObjectStore, local::LocalFileSystem, path::Path};

use crate::{Error, Result};

#[derive(Clone)]
pub struct Objects {
    pub(crate) store: Arc<dyn ObjectStore>,
    directory: PathBuf,
}

pub(crate) fn part_path(upload_id: &str, index: u64) -> Path {
    Path::from(format!("{upload_id}/{index:06}"))
}

impl Objects {
    /// A store whose files are on the disk before a write returns.
    pub fn in_directory(directory: &std::path::Path) -> Result<Self> {
        let failed =
            |error: &dyn std::fmt::Display| Error::Config(format!("{}: {error}", directory.display()));
        std::fs::create_dir_all(directory).map_err(|error| failed(&error))?;
        let files = LocalFileSystem::new_with_prefix(directory).map_err(|error| failed(&error))?;
        Ok(Self { store: Arc::new(files.with_fsync(true)), directory: directory.into() })
    }

    /// The store that a `file://` URL names.
    pub fn at_url(url: &str) -> Result<Self> {
        let path = url::Url::parse(url)
            .ok()
            .filter(|url| url.scheme() == "file")
            .and_then(|url| url.to_file_path().ok());
        Self::in_directory(
            &path.ok_or_else(|| Error::Config("--artifacts must be file:// and an absolute path".into()))?,
        )
    }

    pub(crate) async fn part_sizes(&self, upload_id: &str) -> Result<HashMap<Path, u64>> {
        Ok(self
            .store
            .list(Some(&upload_id.into()))
            .map_ok(|part| (part.location, part.size))
            .try_collect()
            .await?)
    }

    pub(crate) async fn remove_parts(&self, upload_id: &str) -> Result<()> {
        // A listing would miss the draft that a crash in the middle of a write leaves.
        match tokio::fs::remove_dir_all(self.directory.join(upload_id)).await {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::Storage(error.to_string())),
            _ => Ok(()),
        }
    }
}
