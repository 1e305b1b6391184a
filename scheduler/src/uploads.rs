//! Stored files. Each is a run of immutable parts in an object store, under a random id.
//!
//! Parts make an upload resumable and keep its memory bounded, with no step that joins them. The
//! first write of a part wins and the digest is taken from what was stored, so clients that send one
//! file at the same time cannot spoil it.

use std::{
    ops::RangeInclusive,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use bytes::{Bytes, BytesMut};
use sha2::{Digest, Sha256};
use tokio::task::spawn_blocking;
use uuid::Uuid;
use zeroize::Zeroizing;

use crate::{
    Directory, Error, Objects, Result, Store, Upload, UploadReader, WitnessKeys, artifacts::Artifacts, now,
    objects::part_path, reader::Contents, rotation, sealing::Cipher, store::millis,
};

pub const PART_BYTES: u64 = 8 << 20;

/// How long a witness upload waits for its job.
const WITNESS_IDLE: Duration = Duration::from_secs(3600);

#[derive(Clone)]
pub struct Uploads {
    store: Store,
    objects: Objects,
    artifacts: Artifacts,
    directory: Arc<Directory>,
    keys: Arc<WitnessKeys>,
    fingerprint_key: Zeroizing<[u8; 32]>,
    /// Whether the database's log may still hold the key of an erased witness.
    log_is_stale: Arc<AtomicBool>,
    /// How long an artifact that nothing refers to is kept after its last use.
    retention: Duration,
}

impl Uploads {
    /// Fails if the database was written under other witness keys.
    pub async fn new(
        store: Store,
        objects: Objects,
        directory: Arc<Directory>,
        keys: WitnessKeys,
        retention: Duration,
    ) -> Result<Self> {
        Ok(Self {
            fingerprint_key: rotation::fingerprint_key(&store, &keys).await?,
            artifacts: Artifacts::new(store.clone(), objects.clone()),
            store,
            objects,
            directory,
            keys: keys.into(),
            retention,
            log_is_stale: Arc::new(true.into()),
        })
    }

    /// A keyed hash, which confirms no guess to someone who only has the database.
    pub(crate) fn fingerprinter(&self) -> blake3::Hasher {
        blake3::Hasher::new_keyed(&self.fingerprint_key)
    }

    /// Whether both the database and the object store answer.
    pub(crate) async fn is_reachable(&self) -> bool {
        let objects = tokio::time::timeout(Duration::from_secs(2), self.objects.ping());
        self.store.ping().await.is_ok() && matches!(objects.await, Ok(Ok(())))
    }

    /// Whether none of an artifact's parts is in the store, which marks it as damaged.
    pub(crate) async fn has_vanished(&self, tenant: &str, id: &str) -> Result<bool> {
        if !self.objects.part_sizes(id).await?.is_empty() {
            return Ok(false);
        }
        let upload = self.get(tenant, id).await?;
        Ok(self.artifacts.check_anew(&upload).await.is_err())
    }

    fn cipher(&self, upload: &Upload) -> Result<Option<Cipher>> {
        upload.sealed_key.as_ref().map(|sealed| self.keys.upload_cipher(&upload.id, sealed)).transpose()
    }

    /// An upload with no digest is a witness. An artifact that is here already is returned as it is, unless
    /// it is damaged: then it comes back empty, to be sent again.
    pub async fn create(&self, tenant: &str, size: u64, sha256: Option<String>) -> Result<Upload> {
        let upload = self.find_or_insert(tenant, size, sha256).await?;
        self.unless_damaged(upload, false).await
    }

    /// The same, but the store's copy is hashed again even if this process has found it sound before.
    pub async fn create_anew(&self, tenant: &str, size: u64, sha256: Option<String>) -> Result<Upload> {
        let upload = self.find_or_insert(tenant, size, sha256).await?;
        self.unless_damaged(upload, true).await
    }

    async fn find_or_insert(&self, tenant: &str, size: u64, sha256: Option<String>) -> Result<Upload> {
        if let Some(quota) = self.directory.tenant(tenant).max_stored_bytes
            && self.store.stored_bytes(tenant, sha256.as_deref().unwrap_or_default()).await? + size > quota
        {
            return Err(Error::OverQuota { quota });
        }
        let id = Uuid::new_v4().simple().to_string();
        let sealed_key = sha256.is_none().then(|| self.keys.new_sealed_key(&id)).transpose()?;
        let new = Upload { id, sha256, size, committed: 0, complete: false, sealed_key, used_at: now() };
        self.store.insert_upload(tenant, &new).await?.ok_or(Error::NotFound("upload"))
    }

    async fn unless_damaged(&self, upload: Upload, hash_anew: bool) -> Result<Upload> {
        if upload.committed == 0 {
            return Ok(upload);
        }
        // The files may have been lost since, as when only the database was restored.
        let sizes = self.objects.part_sizes(&upload.id).await?;
        let is_there = |start: u64| {
            let expected = PART_BYTES.min(upload.size - start);
            sizes.get(&part_path(&upload.id, start / PART_BYTES)) == Some(&expected)
        };
        if !(0..upload.committed).step_by(PART_BYTES as usize).all(is_there) {
            return self.reopen(&upload).await;
        } else if upload.committed < upload.size {
            return Ok(upload);
        }
        let checked = match upload.complete && !hash_anew {
            true => self.artifacts.check(&upload).await,
            false => self.artifacts.check_anew(&upload).await,
        };
        match checked {
            Err(Error::Damaged { .. }) => self.reopen(&upload).await,
            checked => checked.map(|()| Upload { complete: true, ..upload }),
        }
    }

    /// Drops an artifact's bytes, so that it can be sent again while circuits still name it.
    async fn reopen(&self, upload: &Upload) -> Result<Upload> {
        // The parts go first, since a bad one that stayed would win over the one that is sent.
        self.objects.remove_parts(&upload.id).await?;
        self.store.reopen_upload(&upload.id).await?;
        Ok(Upload { committed: 0, complete: false, ..upload.clone() })
    }

    /// The damaged or missing files of the tenant's circuits whose names are in this range.
    pub async fn damaged_in_circuits(
        &self,
        tenant: &str,
        names: RangeInclusive<&str>,
    ) -> Result<Vec<Upload>> {
        let damaged = self.store.incomplete_files_of_circuits(tenant, names).await?;
        damaged.iter().for_each(|upload| self.artifacts.look_again(upload));
        Ok(damaged)
    }

    pub async fn get(&self, tenant: &str, id: &str) -> Result<Upload> {
        self.store.upload(tenant, id).await?.ok_or(Error::NotFound("upload"))
    }

    /// An artifact that has been sent whole. If it has been damaged since, that shows when it is read. Asking
    /// for it keeps it for at least half of the retention time.
    pub async fn artifact(&self, tenant: &str, sha256: &str) -> Result<Upload> {
        let mut found = self.store.sent_artifact(tenant, sha256).await?;
        if let Some(idle) =
            found.as_ref().filter(|upload| upload.used_at < now() - millis(self.retention / 2))
        {
            found = self.store.advance_upload(&idle.id, 0, false, now()).await?;
        }
        found.ok_or(Error::NotFound("complete upload with that SHA-256"))
    }

    /// Stores bytes that are already in memory.
    pub async fn put_artifact(&self, tenant: &str, bytes: Bytes) -> Result<Upload> {
        let hashed = bytes.clone();
        let digest = spawn_blocking(move || hex::encode(Sha256::digest(hashed))).await?;
        self.put(tenant, &bytes, Some(digest)).await
    }

    pub(crate) async fn put(&self, tenant: &str, bytes: &[u8], sha256: Option<String>) -> Result<Upload> {
        let mut writer = self.writer(self.create(tenant, bytes.len() as u64, sha256).await?, 0)?;
        writer.write(bytes).await?;
        writer.finish().await
    }

    /// Bytes from `offset` on are expected. Those already committed are skipped.
    pub fn writer(&self, upload: Upload, offset: u64) -> Result<UploadWriter> {
        let Some(skip) = upload.committed.checked_sub(offset) else {
            let committed = upload.committed;
            return Err(Error::BadRequest(format!(
                "the offset {offset} is past the {committed} bytes committed; resume there"
            )));
        };
        let (cipher, written) = (self.cipher(&upload)?, upload.committed);
        Ok(UploadWriter { uploads: self.clone(), cipher, upload, skip, written, part: BytesMut::new() })
    }

    pub fn reader(&self, upload: &Upload) -> Result<UploadReader> {
        let contents = match self.cipher(upload)? {
            None => Contents::Artifact(self.artifacts.clone()),
            Some(cipher) if upload.complete => Contents::Witness(self.objects.clone(), cipher),
            Some(_) => return Err(Error::WrongState("the upload is not complete; send the rest of it")),
        };
        Ok(UploadReader { upload: upload.clone(), contents })
    }

    /// Returns false, and changes nothing, if a circuit or a job uses the upload.
    pub async fn erase(&self, id: &str) -> Result<bool> {
        let marked = self.store.mark_upload_erasing(id).await?;
        if marked {
            self.remove_marked(id).await?;
        }
        Ok(marked)
    }

    async fn remove_marked(&self, id: &str) -> Result<()> {
        self.log_is_stale.store(true, Ordering::SeqCst);
        self.objects.remove_parts(id).await?;
        self.store.delete_erased_upload(id).await
    }

    /// Completes the erasures since the last call.
    pub(crate) async fn purge_log(&self) -> Result<()> {
        if self.log_is_stale.swap(false, Ordering::SeqCst) {
            let purged = self.store.purge_log().await;
            self.log_is_stale.fetch_or(purged != Ok(true), Ordering::SeqCst);
            purged?;
        }
        Ok(())
    }

    pub(crate) async fn collect_garbage(&self) -> Result<()> {
        self.artifacts.forget_idle();
        for id in self
            .store
            .mark_stale_uploads(now() - millis(self.retention), now() - millis(WITNESS_IDLE))
            .await?
        {
            self.remove_marked(&id).await?;
        }
        Ok(())
    }
}

pub struct UploadWriter {
    uploads: Uploads,
    upload: Upload,
    cipher: Option<Cipher>,
    skip: u64,
    /// The start of the part that is being filled.
    written: u64,
    part: BytesMut,
}

impl UploadWriter {
    pub async fn write(&mut self, data: &[u8]) -> Result<()> {
        let skipped = self.skip.min(data.len() as u64);
        self.skip -= skipped;
        let (mut data, size) = (&data[skipped as usize..], self.upload.size);
        if self.written + (self.part.len() + data.len()) as u64 > size {
            return Err(Error::BadRequest(format!("the upload is longer than its stated {size} bytes")));
        }
        while !data.is_empty() {
            let missing = PART_BYTES.min(size - self.written) as usize - self.part.len();
            let taken;
            (taken, data) = data.split_at(missing.min(data.len()));
            self.part.reserve(missing);
            self.part.extend_from_slice(taken);
            if taken.len() == missing {
                self.commit_part().await?;
            }
        }
        Ok(())
    }

    async fn commit_part(&mut self) -> Result<()> {
        let (mut part, path) =
            (std::mem::take(&mut self.part).freeze(), part_path(&self.upload.id, self.written / PART_BYTES));
        self.written += part.len() as u64;
        if let Some(cipher) = self.cipher.clone() {
            let place = path.to_string();
            part = spawn_blocking(move || cipher.seal(&place, &part)).await??.into();
        }
        self.uploads.objects.write_once(&path, part).await?;
        self.advance(self.cipher.is_some() && self.written == self.upload.size).await
    }

    async fn advance(&mut self, complete: bool) -> Result<()> {
        match self.uploads.store.advance_upload(&self.upload.id, self.written, complete, now()).await? {
            Some(upload) => self.upload = upload,
            None => {
                self.uploads.objects.remove_parts(&self.upload.id).await?;
                return Err(Error::NotFound("upload"));
            }
        }
        Ok(())
    }

    /// Completes the upload if all of it has arrived. Otherwise the last, partial part is dropped.
    pub async fn finish(mut self) -> Result<Upload> {
        if self.upload.complete || self.upload.committed < self.upload.size {
            return Ok(self.upload);
        }
        if self.upload.sha256.is_some() {
            match self.uploads.artifacts.check_anew(&self.upload).await {
                Err(Error::Damaged { .. }) => {
                    self.uploads.reopen(&self.upload).await?;
                    return Err(Error::DigestMismatch);
                }
                checked => checked?,
            }
        }
        self.advance(true).await?;
        Ok(self.upload)
    }
}
