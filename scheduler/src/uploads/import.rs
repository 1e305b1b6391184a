//! Making an artifact of a file that the operator has put on the disk or in a bucket.

use std::{fmt, path::PathBuf};

use object_store::{ObjectStore, ObjectStoreExt, local::LocalFileSystem, path::Path};

use super::{objects::open_bucket, parts::PART_BYTES, writer::UploadWriter};
use crate::error::{Error, Result};

/// A file that is not one of the uploads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OutsideFile {
    /// A file on this machine.
    Local(PathBuf),
    /// An object that the `AWS_` variables give access to.
    InBucket {
        /// The bucket's name.
        bucket: String,
        /// The object's key.
        key: String,
    },
}

impl fmt::Display for OutsideFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local(path) => path.display().fmt(f),
            Self::InBucket { bucket, key } => write!(f, "s3://{bucket}/{key}"),
        }
    }
}

impl OutsideFile {
    /// Returns its length.
    pub async fn size(&self) -> Result<u64> {
        let (store, path) = self.open().map_err(|error| Error::Config(self.describe(&error)))?;
        Ok(store.head(&path).await.map_err(|error| self.unreadable(error))?.size)
    }

    /// Gives a writer the file's bytes in this range, one part at a time.
    pub async fn copy(&self, from: u64, to: u64, writer: &mut UploadWriter) -> Result<()> {
        let (store, path) = self.open().map_err(|error| Error::Config(self.describe(&error)))?;
        for start in (from..to).step_by(PART_BYTES as usize) {
            let part = store.get_range(&path, start..to.min(start + PART_BYTES)).await;
            writer.write(&part.map_err(|error| self.unreadable(error))?).await?;
        }
        Ok(())
    }

    fn open(&self) -> object_store::Result<(Box<dyn ObjectStore>, Path)> {
        Ok(match self {
            Self::Local(path) => (Box::new(LocalFileSystem::new()), Path::from_filesystem_path(path)?),
            Self::InBucket { bucket, key } => (Box::new(open_bucket(bucket)?), Path::parse(key)?),
        })
    }

    fn describe(&self, error: &object_store::Error) -> String {
        format!("{self} cannot be read: {error}")
    }

    /// Only a bucket that does not answer is worth waiting for.
    fn unreadable(&self, error: object_store::Error) -> Error {
        let message = self.describe(&error);
        match (self, error) {
            (Self::InBucket { .. }, object_store::Error::Generic { .. }) => Error::Storage(message),
            _ => Error::Config(message),
        }
    }
}
