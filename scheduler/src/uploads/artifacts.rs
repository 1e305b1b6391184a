//! Holding stored artifacts to their digests.
//!
//! Before this process uses any byte of an artifact, it hashes the whole. On the way it takes a hash of each
//! block, and checks every later read against those, so that a key which rots between two loads is noticed
//! too.
//!
//! A damaged artifact is marked in the database as not complete, which every replica sees. Its bytes stay,
//! since the fault may be a disk that is not mounted. It is mended when it is sent again, or when a later
//! check finds it whole.

use std::{
    collections::HashMap,
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use parking_lot::Mutex;
use sha2::{Digest as _, Sha256};
use tokio::{sync::OwnedMutexGuard, task::spawn_blocking};

use super::{
    cache::HeldCopy,
    objects::Objects,
    parts::{PART_BYTES, part_ranges},
    passes::Passes,
};
use crate::{
    clock::{Millis, now},
    error::{Error, Result},
    ids::{Digest, UploadId},
    shared_tasks::SharedTasks,
    store::{Store, Upload},
};

/// The bytes that one hash covers. It divides [`PART_BYTES`], and the hashes take half a megabyte for each
/// gigabyte.
const BLOCK_BYTES: u64 = 64 << 10;
/// The hashes of an artifact that has not been read for this long are dropped.
const IDLE_TIME: Duration = Duration::from_secs(3600);
/// The least wait between two checks of a damaged artifact.
const MIN_RECHECK_DELAY: Duration = Duration::from_secs(2);
/// The wait is also at least this many times as long as the last check took.
const RECHECK_DELAY_FACTOR: u32 = 20;

type BlockHashes = Arc<[blake3::Hash]>;

/// What this process knows of an artifact.
#[derive(Default)]
enum Integrity {
    #[default]
    Unchecked,
    Sound(BlockHashes),
    Damaged {
        next_check: Instant,
        /// The upload's `used_at`, which changes when it is sent again through any replica.
        as_of: Millis,
    },
}

impl Integrity {
    /// Whether the artifact was found damaged too lately for another check, and has not been sent again
    /// since.
    fn was_recently_damaged(&self, upload: &Upload) -> bool {
        let Self::Damaged { next_check, as_of } = self else { return false };
        *as_of == upload.used_at && Instant::now() < *next_check
    }
}

struct Entry {
    last_used: Instant,
    /// It is locked while the artifact is hashed, so that readers share one pass.
    integrity: Arc<tokio::sync::Mutex<Integrity>>,
}

/// A guard that keeps an artifact on the local disk, and keeps what its reads are checked against.
pub struct LocalFile {
    _integrity: Arc<tokio::sync::Mutex<Integrity>>,
    _copy: Option<HeldCopy>,
}

/// Which copy of an artifact is read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// The local copy of a distant store's file, where there is one.
    Cache,
    Store,
}

/// Reads artifacts, and remembers which of them are sound. Clones share what is known.
#[derive(Clone)]
pub(super) struct Artifacts {
    store: Store,
    objects: Objects,
    entries: Arc<Mutex<HashMap<UploadId, Entry>>>,
    /// The runs of [`Self::check_anew`]. Each tells whether its artifact is sound.
    rechecks: Arc<SharedTasks<UploadId, bool>>,
    /// For hashing cached copies, which must not wait behind passes over a store that hangs.
    cache_passes: Passes,
}

/// The error that reports a damaged upload.
fn damaged(upload: &Upload) -> Error {
    match &upload.sha256 {
        Some(sha256) => Error::Damaged { sha256: sha256.clone() },
        None => Error::WitnessLost,
    }
}

fn block_hashes(bytes: &[u8]) -> impl Iterator<Item = blake3::Hash> {
    bytes.chunks(BLOCK_BYTES as usize).map(blake3::hash)
}

/// The whole blocks, all of one part, that serve a read of `wanted` bytes from `offset` on.
fn blocks_to_read(upload: &Upload, offset: u64, wanted: u64) -> Range<u64> {
    let start = offset - offset % BLOCK_BYTES;
    let end_of_part = (offset + 1).next_multiple_of(PART_BYTES).min(upload.size);
    let end = (offset + wanted.clamp(1, PART_BYTES)).next_multiple_of(BLOCK_BYTES).min(end_of_part);
    start..end
}

/// Checks the blocks that were read for `offset`, and returns their bytes from there on if they are sound.
async fn checked_from(offset: u64, blocks: Option<Bytes>, hashes: BlockHashes) -> Result<Option<Bytes>> {
    let Some(blocks) = blocks else { return Ok(None) };
    let first = (offset / BLOCK_BYTES) as usize;
    let count = blocks.len().div_ceil(BLOCK_BYTES as usize);
    let check = move || {
        let is_sound = block_hashes(&blocks).eq(hashes[first..first + count].iter().copied());
        is_sound.then(|| blocks.slice((offset % BLOCK_BYTES) as usize..))
    };
    Ok(spawn_blocking(check).await?)
}

impl Artifacts {
    pub fn new(store: Store, objects: Objects) -> Self {
        let cache_passes = Passes::default();
        Self { store, objects, entries: Arc::default(), rechecks: Arc::default(), cache_passes }
    }

    fn integrity(&self, upload: &Upload) -> Arc<tokio::sync::Mutex<Integrity>> {
        let mut entries = self.entries.lock();
        let new = || Entry { last_used: Instant::now(), integrity: Arc::default() };
        let entry = entries.entry(upload.id.clone()).or_insert_with(new);
        entry.last_used = Instant::now();
        entry.integrity.clone()
    }

    /// Drops what is known of the artifacts that have not been read for a while.
    pub fn forget_idle(&self) {
        let is_held = |entry: &Entry| Arc::strong_count(&entry.integrity) > 1;
        self.entries.lock().retain(|_, entry| is_held(entry) || entry.last_used.elapsed() < IDLE_TIME);
    }

    /// The copies to try, in order.
    fn origins(&self) -> &'static [Origin] {
        if self.objects.cache.is_some() { &[Origin::Cache, Origin::Store] } else { &[Origin::Store] }
    }

    /// Reads checked bytes from `offset` on: at least one, and perhaps more or fewer than `wanted`.
    pub async fn read(&self, upload: &Upload, offset: u64, wanted: u64) -> Result<Bytes> {
        let hashes = self.sound_hashes(upload).await?;
        for &origin in self.origins() {
            let blocks = self.read_unchecked(upload, blocks_to_read(upload, offset, wanted), origin).await?;
            if let Some(bytes) = checked_from(offset, blocks, hashes.clone()).await? {
                return Ok(bytes);
            }
            self.objects.forget_copy(&upload.id).await;
        }
        let mut integrity = self.integrity(upload).lock_owned().await;
        Err(self.mark_damaged(upload, &mut integrity, Duration::ZERO).await)
    }

    /// Does what [`Self::read`] does for an artifact that is prepared, and never asks a distant store. Returns
    /// `None`, and drops the cached copy, if that has been damaged since.
    pub async fn read_prepared(&self, upload: &Upload, offset: u64, wanted: u64) -> Result<Option<Bytes>> {
        let Some(cache) = &self.objects.cache else {
            return self.read(upload, offset, wanted).await.map(Some);
        };
        let hashes = self.sound_hashes(upload).await?;
        let blocks = cache.read_copy(&upload.id, blocks_to_read(upload, offset, wanted)).await?;
        let bytes = checked_from(offset, blocks, hashes).await?;
        if bytes.is_none() {
            cache.forget(&upload.id).await;
        }
        Ok(bytes)
    }

    /// Whether the artifact is on this machine's disk, so that preparing it need not fetch it.
    pub async fn is_on_disk(&self, upload: &Upload) -> bool {
        match &self.objects.cache {
            Some(cache) => cache.has_copy(&upload.id).await,
            None => self.objects.is_local(),
        }
    }

    /// Hashes the artifact, unless this process has done so.
    pub async fn check(&self, upload: &Upload) -> Result<()> {
        self.sound_hashes(upload).await?;
        Ok(())
    }

    /// Hashes the artifact, and fetches it into the cache, unless those are done. Returns a guard if it is then
    /// on a local disk.
    pub async fn prepare(&self, upload: &Upload) -> Result<Option<LocalFile>> {
        self.check(upload).await?;
        let copy = self.held_copy(upload).await?;
        let is_local = copy.is_some() || self.objects.is_local();
        Ok(is_local.then(|| LocalFile { _integrity: self.integrity(upload), _copy: copy }))
    }

    /// Fetches the artifact into the cache, if there is one and it has room.
    async fn held_copy(&self, upload: &Upload) -> Result<Option<HeldCopy>> {
        match &self.objects.cache {
            Some(cache) => cache.fill(&self.objects.parts, upload).await,
            None => Ok(None),
        }
    }

    /// The hashes of the artifact's blocks. Fails if it is damaged.
    async fn sound_hashes(&self, upload: &Upload) -> Result<BlockHashes> {
        let integrity = self.integrity(upload).lock_owned().await;
        match &*integrity {
            Integrity::Sound(hashes) => Ok(hashes.clone()),
            known if !upload.complete || known.was_recently_damaged(upload) => {
                drop(integrity);
                self.recheck_in_background(upload);
                Err(damaged(upload))
            }
            // On a task of its own, so that a caller who gives up does not waste the pass.
            _ => {
                let task =
                    tokio::spawn(self.clone().hash_and_record(upload.clone(), integrity, self.origins()));
                task.await?
            }
        }
    }

    /// Hashes the store's own copy, whatever is known of it. If that is whole, the upload is then complete.
    ///
    /// The pass outlives a caller who gives up, and serves the next one.
    pub async fn check_anew(&self, upload: &Upload) -> Result<()> {
        // A pass records its result in the database. If that says otherwise, the file has changed since.
        if self.rechecks.unclaimed_result(&upload.id) == Some(!upload.complete) {
            self.forget_recheck(&upload.id);
        }
        let pass = self.clone().recheck(upload.clone());
        let is_sound = self.rechecks.join_or_start(upload.id.clone(), pass).await?;
        if is_sound { Ok(()) } else { Err(damaged(upload)) }
    }

    /// Hashes the store's copy, and returns whether it is sound.
    async fn recheck(self, upload: Upload) -> Result<bool> {
        let integrity = self.integrity(&upload).lock_owned().await;
        if upload.complete && matches!(*integrity, Integrity::Sound(_)) {
            // Readers have the hashes that they need, and must not wait for the store while they hold a slot.
            drop(integrity);
            return self.confirm_sound(&upload).await;
        }
        match self.clone().hash_and_record(upload.clone(), integrity, &[Origin::Store]).await {
            Ok(_) => {
                if !upload.complete {
                    // Its sender learns of that from the database, and a later recheck must not get this result.
                    self.forget_recheck(&upload.id);
                }
                Ok(true)
            }
            Err(Error::Damaged { .. }) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Returns whether the store's copy of a sound artifact still is, and records the damage if not.
    async fn confirm_sound(&self, upload: &Upload) -> Result<bool> {
        let start = Instant::now();
        if self.hash(upload, Origin::Store).await?.is_some() {
            return Ok(true);
        }
        let mut integrity = self.integrity(upload).lock_owned().await;
        self.mark_damaged(upload, &mut integrity, start.elapsed()).await;
        Ok(false)
    }

    /// Makes the next [`Self::check_anew`] start a pass of its own. It is for when the parts have changed.
    pub fn forget_recheck(&self, upload_id: &UploadId) {
        self.rechecks.forget(upload_id);
    }

    /// Finds out in the background, now and then, whether a damaged artifact has been restored.
    pub fn recheck_in_background(&self, upload: &Upload) {
        // One that lacks committed bytes is being sent again.
        if upload.complete || upload.committed < upload.size {
            return;
        }
        if let Ok(integrity) = self.integrity(upload).try_lock_owned()
            && !integrity.was_recently_damaged(upload)
        {
            tokio::spawn(self.clone().hash_and_record(upload.clone(), integrity, &[Origin::Store]));
        }
    }

    /// Drops an artifact's bytes, so that it can be sent again while circuits still name it.
    pub async fn reopen(&self, upload: &Upload) -> Result<Upload> {
        // The parts go first, since a bad one that stayed would win over the one that is sent.
        self.objects.remove(&upload.id).await?;
        self.store.reopen_upload(&upload.id).await?;
        Ok(Upload { committed: 0, complete: false, ..upload.clone() })
    }

    /// Hashes each copy until one is sound, and records the result here and in the database.
    async fn hash_and_record(
        self,
        upload: Upload,
        mut integrity: OwnedMutexGuard<Integrity>,
        origins: &'static [Origin],
    ) -> Result<BlockHashes> {
        let start = Instant::now();
        for &origin in origins {
            if let Some(hashes) = self.hash(&upload, origin).await? {
                *integrity = Integrity::Sound(hashes.clone());
                if !upload.complete {
                    self.store.complete_upload(&upload.id, now()).await?;
                }
                return Ok(hashes);
            }
            self.objects.forget_copy(&upload.id).await;
        }
        Err(self.mark_damaged(&upload, &mut integrity, start.elapsed()).await)
    }

    /// Records the damage here and in the database, and returns the error that reports it.
    async fn mark_damaged(&self, upload: &Upload, integrity: &mut Integrity, check_time: Duration) -> Error {
        let next_check = Instant::now() + MIN_RECHECK_DELAY.max(RECHECK_DELAY_FACTOR * check_time);
        *integrity = Integrity::Damaged { next_check, as_of: upload.used_at };
        if upload.complete {
            let sha256 = upload.sha256.as_deref();
            tracing::error!(upload = upload.id.as_str(), sha256, "a stored file is damaged or missing");
            if let Err(error) = self.store.mark_upload_damaged(&upload.id).await {
                tracing::warn!(%error, "the damage could not be recorded");
            }
        }
        damaged(upload)
    }

    /// Hashes one copy, and returns the hashes of its blocks. `None` if it does not have the artifact's
    /// digest.
    async fn hash(&self, upload: &Upload, origin: Origin) -> Result<Option<BlockHashes>> {
        let copy = match origin {
            Origin::Cache => self.held_copy(upload).await?,
            Origin::Store => None,
        };
        let mut whole = Sha256::new();
        let mut hashes = Vec::new();
        for range in part_ranges(upload.size) {
            let part = if copy.is_some() {
                let len = range.end - range.start;
                let read = self.read_unchecked(upload, range, origin);
                self.cache_passes.in_turn(&upload.tenant, len, read).await?
            } else {
                self.objects.parts.read_in_turn(upload, range).await?
            };
            let Some(part) = part else { return Ok(None) };
            let absorb = move || {
                hashes.extend(block_hashes(&part));
                (whole.chain_update(&part), hashes)
            };
            (whole, hashes) = spawn_blocking(absorb).await?;
        }
        let digest = Digest::from_bytes(whole.finalize().into());
        if Some(digest) != upload.sha256 {
            return Ok(None);
        }
        Ok(Some(hashes.into()))
    }

    /// Reads a range that lies within one part. `None` if the bytes are not all there.
    async fn read_unchecked(
        &self,
        upload: &Upload,
        range: Range<u64>,
        origin: Origin,
    ) -> Result<Option<Bytes>> {
        if origin == Origin::Cache
            && let Some(cache) = &self.objects.cache
            && let Some(bytes) = cache.read(&self.objects.parts, upload, range.clone()).await?
        {
            return Ok(Some(bytes));
        }
        self.objects.parts.read(&upload.id, range).await
    }
}
