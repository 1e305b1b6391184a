//! The object store, and the names of an upload's parts in it.

use std::{collections::HashMap, io::ErrorKind, path::PathBuf, sync::Arc, time::Duration};

use futures::{StreamExt, TryStreamExt};
use object_store::{
    ObjectStore, ObjectStoreExt, RetryConfig, aws::AmazonS3Builder, local::LocalFileSystem, path::Path,
    prefix::PrefixStore,
};

use crate::{Error, Result, cache::Cache};

#[derive(Clone)]
pub struct Objects {
    pub(crate) store: Arc<dyn ObjectStore>,
    /// Set if the objects are local files.
    directory: Option<PathBuf>,
    pub(crate) cache: Option<Arc<Cache>>,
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
        Ok(Self { store: Arc::new(files.with_fsync(true)), directory: Some(directory.into()), cache: None })
    }

    /// The store that a `file://` or an `s3://` URL names. S3's settings come from the `AWS_` variables.
    pub fn at_url(url: &str) -> Result<Self> {
        let unusable = || {
            Error::Config("--artifacts must be file:// and an absolute path, or s3://BUCKET/PREFIX".into())
        };
        let url = url::Url::parse(url).map_err(|_| unusable())?;
        let bucket = match (url.scheme(), url.host_str()) {
            ("file", _) => return Self::in_directory(&url.to_file_path().map_err(|()| unusable())?),
            ("s3", Some(bucket)) if url.username().is_empty() && url.query().is_none() => bucket,
            _ => return Err(unusable()),
        };
        // It fails only if there is a provider already.
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but builds with a C compiler alone"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // A longer outage is for the caller to wait out, or for the job's next attempt.
        let retry =
            RetryConfig { max_retries: 3, retry_timeout: Duration::from_secs(10), ..Default::default() };
        let bucket = AmazonS3Builder::from_env().with_bucket_name(bucket).with_retry(retry).build();
        let bucket = bucket.map_err(|error| Error::Config(format!("--artifacts: {error}")))?;
        let prefix = Path::from_url_path(url.path()).map_err(|_| unusable())?;
        Ok(Self { store: Arc::new(PrefixStore::new(bucket, prefix)), directory: None, cache: None })
    }

    pub fn is_local(&self) -> bool {
        self.directory.is_some()
    }

    /// Keeps copies of the artifacts that are read in this directory, up to this many bytes.
    pub fn cached(self, directory: &std::path::Path, bytes: u64) -> Result<Self> {
        let cache = Cache::open(directory, bytes)
            .map_err(|error| Error::Config(format!("{}: {error}", directory.display())))?;
        Ok(Self { cache: Some(Arc::new(cache)), ..self })
    }

    /// Whether the store answers, and knows the bucket and the credentials.
    pub async fn ping(&self) -> Result<()> {
        self.part_sizes("ping").await.map(drop)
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
        if let Some(cache) = &self.cache {
            cache.forget(upload_id).await;
        }
        let Some(directory) = &self.directory else {
            let removals = self
                .store
                .list(Some(&upload_id.into()))
                .map(async |part| self.store.delete(&part?.location).await);
            return Ok(removals.buffer_unordered(8).try_collect().await?);
        };
        // A listing would miss the draft that a crash in the middle of a write leaves.
        match tokio::fs::remove_dir_all(directory.join(upload_id)).await {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::Storage(error.to_string())),
            _ => Ok(()),
        }
    }
}
