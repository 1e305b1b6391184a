//! Holding stored artifacts to their digests.
//!
//! Before this process uses any byte of an artifact, it hashes the whole. On the way it takes a hash of each
//! block, and checks every later read against those, so that a key which rots between two loads is noticed too.
//!
//! A damaged artifact is marked in the database as not complete, which every replica sees. Its bytes stay,
//! since the fault may be a disk that is not mounted. It is mended when it is sent again, or when a later
//! look finds it whole.

use std::{
    collections::HashMap,
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio::{sync::OwnedMutexGuard, task::spawn_blocking};

use crate::{Error, Millis, Objects, PART_BYTES, Result, Store, Upload, now};

/// A divisor of [`PART_BYTES`]. The hashes then take half a megabyte for each gigabyte.
const BLOCK_BYTES: u64 = 64 << 10;
/// The hashes of an artifact that has not been read for this long are dropped.
const IDLE_TIME: Duration = Duration::from_secs(3600);
/// After a look at a damaged artifact, the next waits at least this long,
const LEAST_REST: Duration = Duration::from_secs(2);
/// and this many times as long as the look took.
const REST_FOR_EACH_LOOK: u32 = 20;

type BlockHashes = Arc<[blake3::Hash]>;

/// What this process knows of an artifact.
#[derive(Default)]
enum Finding {
    #[default]
    Unchecked,
    Sound(BlockHashes),
    Damaged {
        next_look: Instant,
        /// The upload's `used_at`, which changes when it is sent again through any replica.
        as_of: Millis,
    },
}

impl Finding {
    fn is_resting(&self, upload: &Upload) -> bool {
        matches!(self, Self::Damaged { next_look, as_of } if *as_of == upload.used_at && Instant::now() < *next_look)
    }
}

struct Entry {
    last_used: Instant,
    /// It is locked while the artifact is hashed, so that readers share one pass.
    finding: Arc<tokio::sync::Mutex<Finding>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// The local copy of a distant store's file, where there is one.
    Cache,
    Store,
}

#[derive(Clone)]
pub(crate) struct Artifacts {
    store: Store,
    objects: Objects,
    entries: Arc<Mutex<HashMap<String, Entry>>>,
}

fn damaged(upload: &Upload) -> Error {
    Error::Damaged { sha256: upload.sha256.clone().unwrap_or_default() }
}

fn block_hashes(bytes: &[u8]) -> impl Iterator<Item = blake3::Hash> {
    bytes.chunks(BLOCK_BYTES as usize).map(blake3::hash)
}

impl Artifacts {
    pub fn new(store: Store, objects: Objects) -> Self {
        Self { store, objects, entries: Arc::default() }
    }

    fn finding(&self, upload: &Upload) -> Arc<tokio::sync::Mutex<Finding>> {
        let mut entries = self.entries.lock();
        let new = || Entry { last_used: Instant::now(), finding: Arc::default() };
        let entry = entries.entry(upload.id.clone()).or_insert_with(new);
        entry.last_used = Instant::now();
        entry.finding.clone()
    }

    pub fn forget_idle(&self) {
        self.entries.lock().retain(|_, entry| entry.last_used.elapsed() < IDLE_TIME);
    }

    /// The cache first, if there is one.
    fn origins(&self) -> &'static [Origin] {
        if self.objects.cache.is_some() { &[Origin::Cache, Origin::Store] } else { &[Origin::Store] }
    }

    /// Checked bytes from `offset` on: at least one, and perhaps more or fewer than `wanted`.
    pub async fn read(&self, upload: &Upload, offset: u64, wanted: u64) -> Result<Bytes> {
        let hashes = self.checked(upload).await?;
        let start = offset - offset % BLOCK_BYTES;
        let end_of_part = (offset + 1).next_multiple_of(PART_BYTES).min(upload.size);
        let end = (offset + wanted.clamp(1, PART_BYTES)).next_multiple_of(BLOCK_BYTES).min(end_of_part);
        for &origin in self.origins() {
            if let Some(bytes) = self.read_unchecked(upload, start..end, origin).await? {
                let (hashes, blocks) = (hashes.clone(), bytes.clone());
                let expected = (start / BLOCK_BYTES) as usize..end.div_ceil(BLOCK_BYTES) as usize;
                if spawn_blocking(move || block_hashes(&blocks).eq(hashes[expected].iter().copied())).await? {
                    return Ok(bytes.slice((offset - start) as usize..));
                }
            }
            self.objects.forget_copy(&upload.id).await;
        }
        let mut finding = self.finding(upload).lock_owned().await;
        Err(self.mark_damaged(upload, &mut finding, Duration::ZERO).await)
    }

    /// Hashes the artifact, unless this process has done so.
    pub async fn check(&self, upload: &Upload) -> Result<()> {
        self.checked(upload).await.map(drop)
    }

    async fn checked(&self, upload: &Upload) -> Result<BlockHashes> {
        let finding = self.finding(upload).lock_owned().await;
        match &*finding {
            Finding::Sound(hashes) => Ok(hashes.clone()),
            known if !upload.complete || known.is_resting(upload) => {
                drop(finding);
                self.look_again(upload);
                Err(damaged(upload))
            }
            // On a task of its own, so that a caller who gives up does not waste the pass.
            _ => tokio::spawn(self.clone().examine(upload.clone(), finding, self.origins())).await?,
        }
    }

    /// Hashes the store's own copy, whatever is known of it. If that is whole, the upload is then complete.
    pub async fn check_anew(&self, upload: &Upload) -> Result<()> {
        let finding = self.finding(upload).lock_owned().await;
        tokio::spawn(self.clone().examine(upload.clone(), finding, &[Origin::Store])).await?.map(drop)
    }

    /// Finds out in the background, now and then, whether a damaged artifact has been restored.
    pub fn look_again(&self, upload: &Upload) {
        // With fewer bytes than that, it is being sent again.
        if upload.complete || upload.committed < upload.size {
            return;
        }
        if let Ok(finding) = self.finding(upload).try_lock_owned()
            && !finding.is_resting(upload)
        {
            tokio::spawn(self.clone().examine(upload.clone(), finding, &[Origin::Store]));
        }
    }

    async fn examine(
        self,
        upload: Upload,
        mut finding: OwnedMutexGuard<Finding>,
        origins: &'static [Origin],
    ) -> Result<BlockHashes> {
        let start = Instant::now();
        for &origin in origins {
            if let Some(hashes) = self.hash(&upload, origin).await? {
                *finding = Finding::Sound(hashes.clone());
                if !upload.complete {
                    self.store.complete_upload(&upload.id, now()).await?;
                }
                return Ok(hashes);
            }
            self.objects.forget_copy(&upload.id).await;
        }
        Err(self.mark_damaged(&upload, &mut finding, start.elapsed()).await)
    }

    async fn mark_damaged(&self, upload: &Upload, finding: &mut Finding, look: Duration) -> Error {
        let next_look = Instant::now() + LEAST_REST.max(REST_FOR_EACH_LOOK * look);
        *finding = Finding::Damaged { next_look, as_of: upload.used_at };
        if upload.complete {
            let sha256 = upload.sha256.as_deref();
            tracing::error!(upload = upload.id, sha256, "a stored file is damaged or missing");
            if let Err(error) = self.store.mark_upload_damaged(&upload.id).await {
                tracing::warn!(%error, "the damage could not be recorded");
            }
        }
        damaged(upload)
    }

    /// `None` if this copy does not have the artifact's digest.
    async fn hash(&self, upload: &Upload, origin: Origin) -> Result<Option<BlockHashes>> {
        let mut whole = Sha256::new();
        let mut hashes = Vec::new();
        for start in (0..upload.size).step_by(PART_BYTES as usize) {
            let range = start..upload.size.min(start + PART_BYTES);
            let Some(part) = self.read_unchecked(upload, range, origin).await? else { return Ok(None) };
            let absorb = move || {
                hashes.extend(block_hashes(&part));
                (whole.chain_update(&part), hashes)
            };
            (whole, hashes) = spawn_blocking(absorb).await?;
        }
        let digest = hex::encode(whole.finalize());
        Ok((Some(digest) == upload.sha256).then(|| hashes.into()))
    }

    /// `None` if the bytes are not all there. The range lies within one part.
    async fn read_unchecked(
        &self,
        upload: &Upload,
        range: Range<u64>,
        origin: Origin,
    ) -> Result<Option<Bytes>> {
        if let Some(cache) = self.objects.cache.as_ref().filter(|_| origin == Origin::Cache)
            && let Some(bytes) = cache.read(&self.objects, upload, range.clone()).await?
        {
            return Ok(Some(bytes));
        }
        self.objects.read(&upload.id, range).await
    }
}
