//! Opening the place where uploads are kept: a folder or a bucket, perhaps with a local cache.

use std::{fmt::Display, path::Path, sync::Arc, time::Duration};

use object_store::{
    RetryConfig,
    aws::{AmazonS3, AmazonS3Builder},
    local::LocalFileSystem,
    prefix::PrefixStore,
};
use url::Url;

use super::{cache::Cache, parts::PartStore, probe};
use crate::{
    error::{Error, Result},
    ids::UploadId,
};

/// A longer outage than these retries cover is for the caller to wait out, or for the job's next attempt.
const S3_RETRIES: usize = 3;
const S3_RETRY_TIMEOUT: Duration = Duration::from_secs(10);

/// The object store that holds the bytes of uploads. Clones share it.
#[derive(Clone)]
pub struct Objects {
    pub(super) parts: PartStore,
    pub(super) cache: Option<Arc<Cache>>,
}

fn unusable_directory(directory: &Path, error: impl Display) -> Error {
    Error::Config(format!("{}: {error}", directory.display()))
}

fn unusable_url() -> Error {
    Error::Config("--artifacts must be file:// and an absolute path, or s3://BUCKET/PREFIX".into())
}

/// Makes the client of a bucket, with the settings of the `AWS_` variables.
pub(super) fn open_bucket(name: &str) -> object_store::Result<AmazonS3> {
    // It fails only if there is a provider already.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let retry =
        RetryConfig { max_retries: S3_RETRIES, retry_timeout: S3_RETRY_TIMEOUT, ..Default::default() };
    AmazonS3Builder::from_env()
        .with_bucket_name(name)
        .with_retry(retry)
        // Parts are deleted one by one in any case, and not every store has bulk delete.
        .with_disable_bulk_delete(true)
        .build()
}

impl Objects {
    /// Opens a store in a local folder. Its files are on the disk before a write returns.
    pub fn in_directory(directory: &Path) -> Result<Self> {
        std::fs::create_dir_all(directory).map_err(|error| unusable_directory(directory, error))?;
        let files = LocalFileSystem::new_with_prefix(directory)
            .map_err(|error| unusable_directory(directory, error))?;
        let parts = PartStore::new(files.with_fsync(true), Some(directory.into()));
        Ok(Self { parts, cache: None })
    }

    /// Opens the store that a `file://` or an `s3://` URL names. S3's settings come from the `AWS_`
    /// variables.
    pub fn at_url(url: &str) -> Result<Self> {
        let url = Url::parse(url).map_err(|_| unusable_url())?;
        match (url.scheme(), url.host_str()) {
            ("file", _) => {
                let directory = url.to_file_path().map_err(|()| unusable_url())?;
                Self::in_directory(&directory)
            }
            ("s3", Some(bucket)) if url.username().is_empty() && url.query().is_none() => {
                Self::in_bucket(bucket, url.path())
            }
            _ => Err(unusable_url()),
        }
    }

    fn in_bucket(name: &str, url_path: &str) -> Result<Self> {
        let bucket = open_bucket(name).map_err(|error| Error::Config(format!("--artifacts: {error}")))?;
        let prefix = object_store::path::Path::from_url_path(url_path).map_err(|_| unusable_url())?;
        let parts = PartStore::new(PrefixStore::new(bucket, prefix), None);
        Ok(Self { parts, cache: None })
    }

    /// Whether the objects are local files.
    pub fn is_local(&self) -> bool {
        self.parts.directory.is_some()
    }

    /// Keeps copies of the artifacts that are read in this directory, up to this many bytes.
    pub fn cached(self, directory: &Path, bytes: u64) -> Result<Self> {
        let cache = Cache::open(directory, bytes).map_err(|error| unusable_directory(directory, error))?;
        Ok(Self { cache: Some(Arc::new(cache)), ..self })
    }

    /// Tries the store out, and adapts to what it offers. Fails if it does not answer, or denies a permission
    /// that uploads need.
    pub async fn checked(mut self) -> Result<Self> {
        self.ping().await?;
        self.parts.has_conditional_put = probe::has_conditional_put(&self.parts).await?;
        Ok(self)
    }

    /// Checks that the store answers, and knows the bucket and the credentials.
    pub async fn ping(&self) -> Result<()> {
        self.parts.sizes(&UploadId::from("ping")).await?;
        Ok(())
    }

    /// Drops the local copy of an upload, if there is one.
    pub(super) async fn forget_copy(&self, upload_id: &UploadId) {
        if let Some(cache) = &self.cache {
            cache.forget(upload_id).await;
        }
    }

    /// Removes an upload's bytes from the cache and from the store.
    pub(super) async fn remove(&self, upload_id: &UploadId) -> Result<()> {
        self.forget_copy(upload_id).await;
        self.parts.remove(upload_id).await
    }
}
