//! Stored files. Each is a run of immutable parts in an object store, under a random id.
//!
//! Parts make an upload resumable and keep its memory bounded, with no step that joins them. The
//! first write of a part wins and the digest is taken from what was stored, so clients that send one
//! file at the same time cannot spoil it.

mod artifacts;
mod cache;
mod erasure;
mod import;
mod objects;
mod parts;
mod passes;
mod probe;
mod reader;
mod rotation;
mod sealing;
mod writer;

use std::{
    ops::RangeInclusive,
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use bytes::{Bytes, BytesMut};
use tokio::{sync::Semaphore, task::spawn_blocking, time::timeout};

use self::{
    artifacts::Artifacts,
    parts::part_path,
    reader::Contents,
    sealing::{Cipher, Key},
};
pub use self::{
    artifacts::LocalFile,
    import::OutsideFile,
    objects::Objects,
    parts::PART_BYTES,
    reader::UploadReader,
    rotation::{fail_unreadable_jobs, reseal},
    sealing::WitnessKeys,
    writer::UploadWriter,
};
use crate::{
    clock::{millis, now},
    directory::Directory,
    error::{Error, Result},
    ids::{CircuitName, Digest, TenantName, UploadId},
    store::{Store, Upload},
};

/// How many erasures may wait for the object store in the background. The garbage collector takes the rest.
const BACKGROUND_REMOVALS: usize = 64;
/// The time that the object store has to show that it is reachable. The database's ping has its own limit.
const PING_TIMEOUT: Duration = Duration::from_secs(2);

/// The stored files of all tenants: artifacts, which have digests, and witnesses, which are sealed. Clones
/// share them.
#[derive(Clone)]
pub struct Uploads {
    store: Store,
    objects: Objects,
    artifacts: Artifacts,
    directory: Arc<Directory>,
    keys: Arc<WitnessKeys>,
    fingerprint_key: Key,
    /// Whether the database's log may still hold the key of an erased witness.
    log_is_stale: Arc<AtomicBool>,
    /// A permit for each erasure that goes on in the background.
    removals: Arc<Semaphore>,
    /// How long an artifact that nothing refers to is kept after its last use.
    retention: Duration,
}

impl Uploads {
    /// Opens the uploads. Fails if the database was written under other witness keys.
    pub async fn new(
        store: Store,
        objects: Objects,
        directory: Arc<Directory>,
        keys: WitnessKeys,
        retention: Duration,
    ) -> Result<Self> {
        let fingerprint_key = rotation::fingerprint_key(&store, &keys).await?;
        Ok(Self {
            artifacts: Artifacts::new(store.clone(), objects.clone()),
            store,
            objects,
            directory,
            keys: keys.into(),
            fingerprint_key,
            log_is_stale: Arc::new(true.into()),
            removals: Arc::new(Semaphore::new(BACKGROUND_REMOVALS)),
            retention,
        })
    }

    /// A keyed hash, which confirms no guess to someone who only has the database.
    pub(crate) fn fingerprinter(&self) -> blake3::Hasher {
        blake3::Hasher::new_keyed(&self.fingerprint_key)
    }

    /// Feeds a stored witness to a hasher. It takes turns with other passes, which bounds its memory.
    pub(crate) async fn hash_witness(
        &self,
        upload: &Upload,
        hasher: blake3::Hasher,
    ) -> Result<blake3::Hasher> {
        if upload.sha256.is_some() {
            return Err(Error::BadRequest("the upload is an artifact, not a witness".into()));
        }
        let absorb = |hasher: &mut blake3::Hasher, part: &[u8]| {
            hasher.update(part);
        };
        self.reader(upload)?.fold_in_turns(Some(&self.objects.parts.passes), hasher, absorb).await
    }

    /// Whether both the database and the object store answer.
    pub(crate) async fn is_reachable(&self) -> bool {
        if self.store.ping().await.is_err() {
            return false;
        }
        let answer = timeout(PING_TIMEOUT, self.objects.ping()).await;
        matches!(answer, Ok(Ok(())))
    }

    /// Whether none of an artifact's parts is in the store, which marks it as damaged.
    pub(crate) async fn has_vanished(&self, tenant: &TenantName, id: &UploadId) -> Result<bool> {
        let parts = self.objects.parts.sizes(id).await?;
        if !parts.is_empty() {
            return Ok(false);
        }
        let upload = self.get(tenant, id).await?;
        self.artifacts.forget_recheck(id);
        Ok(self.artifacts.check_anew(&upload).await.is_err())
    }

    /// The cipher of a witness. `None` for an artifact.
    fn cipher(&self, upload: &Upload) -> Result<Option<Cipher>> {
        let Some(sealed_key) = &upload.sealed_key else { return Ok(None) };
        self.keys.upload_cipher(&upload.id, sealed_key).map(Some)
    }

    /// Starts an upload, or finds the one to resume.
    ///
    /// An upload with no digest is a witness. An artifact that is here already is returned as it is, unless
    /// it is damaged: then it comes back empty, to be sent again.
    pub async fn create(&self, tenant: &TenantName, size: u64, sha256: Option<Digest>) -> Result<Upload> {
        let upload = self.find_or_insert(tenant, size, sha256).await?;
        self.reopen_if_damaged(upload, false).await
    }

    /// Does what [`Self::create`] does, but hashes the store's copy even if this process has found it sound
    /// before.
    pub async fn create_rechecked(
        &self,
        tenant: &TenantName,
        size: u64,
        sha256: Option<Digest>,
    ) -> Result<Upload> {
        let upload = self.find_or_insert(tenant, size, sha256).await?;
        self.reopen_if_damaged(upload, true).await
    }

    async fn find_or_insert(&self, tenant: &TenantName, size: u64, sha256: Option<Digest>) -> Result<Upload> {
        let id = UploadId::generate();
        let is_witness = sha256.is_none();
        let sealed_key = if is_witness { Some(self.keys.new_sealed_key(&id)?) } else { None };
        let new = Upload {
            id,
            tenant: tenant.clone(),
            sha256,
            size,
            committed: 0,
            complete: false,
            sealed_key,
            used_at: now(),
        };
        let max_stored = self.directory.tenant(tenant).max_stored_bytes;
        let stored = self.store.insert_upload(&new, max_stored).await?;
        stored.ok_or(Error::OverQuota { quota: max_stored.unwrap_or(u64::MAX) })
    }

    async fn reopen_if_damaged(&self, upload: Upload, hash_anew: bool) -> Result<Upload> {
        if upload.committed == 0 {
            return Ok(upload);
        }
        // The files may have been lost since, as when only the database was restored.
        let sizes = self.objects.parts.sizes(&upload.id).await?;
        let is_there = |start: u64| {
            let expected = PART_BYTES.min(upload.size - start);
            sizes.get(&part_path(&upload.id, start / PART_BYTES)) == Some(&expected)
        };
        if !(0..upload.committed).step_by(PART_BYTES as usize).all(is_there) {
            return self.artifacts.reopen(&upload).await;
        }
        if upload.committed < upload.size {
            return Ok(upload);
        }
        let checked = if upload.complete && !hash_anew {
            self.artifacts.check(&upload).await
        } else {
            self.artifacts.check_anew(&upload).await
        };
        match checked {
            Ok(()) => Ok(Upload { complete: true, ..upload }),
            Err(Error::Damaged { .. }) => self.artifacts.reopen(&upload).await,
            Err(error) => Err(error),
        }
    }

    /// The damaged or missing files of the tenant's circuits whose names are in this range.
    pub async fn damaged_in_circuits(
        &self,
        tenant: &TenantName,
        names: RangeInclusive<&CircuitName>,
    ) -> Result<Vec<Upload>> {
        let damaged = self.store.incomplete_files_of_circuits(tenant, names).await?;
        for upload in &damaged {
            self.artifacts.recheck_in_background(upload);
        }
        Ok(damaged)
    }

    /// Finds one of the tenant's uploads by its id.
    pub async fn get(&self, tenant: &TenantName, id: &UploadId) -> Result<Upload> {
        self.store.upload(tenant, id).await?.ok_or(Error::NotFound("upload"))
    }

    /// Finds an artifact that has been sent whole. If it has been damaged since, that shows when it is read.
    /// Asking for it keeps it for at least half of the retention time.
    pub async fn artifact(&self, tenant: &TenantName, sha256: &Digest) -> Result<Upload> {
        let mut found = self.store.sent_artifact(tenant, sha256).await?;
        if let Some(upload) = &found
            && upload.used_at < now() - millis(self.retention / 2)
        {
            found = self.store.touch_upload(&upload.id, now()).await?;
        }
        found.ok_or(Error::NotFound("complete upload with that SHA-256"))
    }

    /// Stores an artifact that is already in memory.
    pub async fn put_artifact(&self, tenant: &TenantName, bytes: Bytes) -> Result<Upload> {
        let hashed = bytes.clone();
        let digest = spawn_blocking(move || Digest::of(&hashed)).await?;
        self.put(tenant, &bytes, Some(digest)).await
    }

    /// Stores bytes that are already in memory. With no digest they are a witness.
    pub(crate) async fn put(
        &self,
        tenant: &TenantName,
        bytes: &[u8],
        sha256: Option<Digest>,
    ) -> Result<Upload> {
        let upload = self.create(tenant, bytes.len() as u64, sha256).await?;
        let mut writer = self.writer(upload, 0)?;
        writer.write(bytes).await?;
        writer.finish().await
    }

    /// A writer that expects the bytes from `offset` on. It skips those that are committed already.
    pub fn writer(&self, upload: Upload, offset: u64) -> Result<UploadWriter> {
        let Some(skip) = upload.committed.checked_sub(offset) else {
            let committed = upload.committed;
            return Err(Error::BadRequest(format!(
                "the offset {offset} is past the {committed} bytes committed; resume there"
            )));
        };
        let cipher = self.cipher(&upload)?;
        Ok(UploadWriter {
            store: self.store.clone(),
            objects: self.objects.clone(),
            artifacts: self.artifacts.clone(),
            written: upload.committed,
            upload,
            cipher,
            skip,
            part: BytesMut::new(),
        })
    }

    /// A reader of the upload. A witness must be complete.
    pub fn reader(&self, upload: &Upload) -> Result<UploadReader> {
        let contents = match self.cipher(upload)? {
            None => Contents::Artifact(self.artifacts.clone()),
            Some(cipher) if upload.complete => Contents::Witness(self.objects.parts.clone(), cipher),
            Some(_) => return Err(Error::WrongState("the upload is not complete; send the rest of it")),
        };
        Ok(UploadReader { upload: upload.clone(), contents })
    }
}
