//! The object store, and the names of an upload's parts in it.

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
use object_store::{
    ObjectStore, ObjectStoreExt, PutMode, RetryConfig, aws::AmazonS3Builder, local::LocalFileSystem,
    path::Path, prefix::PrefixStore,
};

use crate::{Error, PART_BYTES, Result, cache::Cache};

/// The waits, in milliseconds, between the tries at a write that conflicts with another.
const CONFLICT_PAUSES: [u64; 6] = [0, 50, 100, 200, 400, 800];
/// Linux's EIO.
const BAD_SECTOR: i32 = 5;

#[derive(Clone)]
pub struct Objects {
    store: Arc<dyn ObjectStore>,
    /// Set if the objects are local files.
    directory: Option<PathBuf>,
    pub(crate) cache: Option<Arc<Cache>>,
}

pub(crate) fn part_path(upload_id: &str, index: u64) -> Path {
    Path::from(format!("{upload_id}/{index:06}"))
}

/// Whether a part's bytes are gone, as opposed to out of reach for now.
fn is_lost(error: &object_store::Error) -> bool {
    let mut causes = successors(error.source(), |&cause| cause.source());
    matches!(error, object_store::Error::NotFound { .. })
        || causes.any(|cause| cause.downcast_ref().and_then(io::Error::raw_os_error) == Some(BAD_SECTOR))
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

    /// A range of an upload that lies within one part. `None` if the part is lost or too short.
    pub(crate) async fn read(&self, upload_id: &str, range: Range<u64>) -> Result<Option<Bytes>> {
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

    /// `None` if the part is lost.
    pub(crate) async fn read_whole(&self, path: &Path) -> Result<Option<Bytes>> {
        match async { self.store.get(path).await?.bytes().await }.await {
            Err(error) if is_lost(&error) => Ok(None),
            read => Ok(Some(read?)),
        }
    }

    /// Once this succeeds the part is stored, by this call or by an earlier one.
    pub(crate) async fn write_once(&self, path: &Path, part: Bytes) -> Result<()> {
        for pause in CONFLICT_PAUSES {
            if pause > 0 {
                tokio::time::sleep(Duration::from_millis(pause)).await;
            }
            match self.store.put_opts(path, part.clone().into(), PutMode::Create.into()).await {
                // object_store says this for S3's 409 too, which means that nothing was written.
                Err(object_store::Error::AlreadyExists { .. }) => {}
                written => return Ok(written.map(drop)?),
            }
            match self.store.head(path).await {
                Err(object_store::Error::NotFound { .. }) => {}
                found => return Ok(found.map(drop)?),
            }
        }
        Err(Error::Storage(format!("each write of part {path} met a conflict")))
    }

    /// Drops the local copy of an upload, if there is one.
    pub(crate) async fn forget_copy(&self, upload_id: &str) {
        if let Some(cache) = &self.cache {
            cache.forget(upload_id).await;
        }
    }

    pub(crate) async fn remove_parts(&self, upload_id: &str) -> Result<()> {
        self.forget_copy(upload_id).await;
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
