//! Writing an upload, one part at a time.

use bytes::BytesMut;
use tokio::task::spawn_blocking;

use super::{
    artifacts::Artifacts,
    objects::Objects,
    parts::{PART_BYTES, part_path},
    sealing::Cipher,
};
use crate::{
    clock::now,
    error::{Error, Result},
    store::{Store, Upload},
};

/// Takes the bytes of one upload in pieces of any size, and commits each part as it fills.
pub struct UploadWriter {
    pub(super) store: Store,
    pub(super) objects: Objects,
    pub(super) artifacts: Artifacts,
    pub(super) upload: Upload,
    /// The cipher of a witness. An artifact has none.
    pub(super) cipher: Option<Cipher>,
    /// How many of the bytes to come are committed already.
    pub(super) skip: u64,
    /// The start of the part that is being filled.
    pub(super) written: u64,
    pub(super) part: BytesMut,
}

impl UploadWriter {
    /// Takes the next bytes. Fails if they go past the upload's stated size.
    pub async fn write(&mut self, data: &[u8]) -> Result<()> {
        let skipped = self.skip.min(data.len() as u64);
        self.skip -= skipped;
        let mut data = &data[skipped as usize..];
        let size = self.upload.size;
        if self.written + (self.part.len() + data.len()) as u64 > size {
            return Err(Error::BadRequest(format!("the upload is longer than its stated {size} bytes")));
        }
        while !data.is_empty() {
            let missing = PART_BYTES.min(size - self.written) as usize - self.part.len();
            let (taken, rest) = data.split_at(missing.min(data.len()));
            data = rest;
            self.part.reserve(missing);
            self.part.extend_from_slice(taken);
            if taken.len() == missing {
                self.commit_part().await?;
            }
        }
        Ok(())
    }

    async fn commit_part(&mut self) -> Result<()> {
        let mut part = std::mem::take(&mut self.part).freeze();
        let path = part_path(&self.upload.id, self.written / PART_BYTES);
        self.written += part.len() as u64;
        if let Some(cipher) = self.cipher.clone() {
            let place = path.to_string();
            let sealed = spawn_blocking(move || cipher.seal(&place, &part)).await??;
            part = sealed.into();
        }
        self.objects.parts.write_once(&path, part).await?;
        self.artifacts.forget_recheck(&self.upload.id);
        // An artifact is complete only once it has passed its digest.
        let is_complete = self.cipher.is_some() && self.written == self.upload.size;
        self.advance(is_complete).await
    }

    /// Records the progress in the database.
    async fn advance(&mut self, complete: bool) -> Result<()> {
        let advanced = self.store.advance_upload(&self.upload.id, self.written, complete, now()).await?;
        let Some(upload) = advanced else {
            // It was erased meanwhile, and nothing else would remove the parts written since.
            self.objects.remove(&self.upload.id).await?;
            return Err(Error::NotFound("upload"));
        };
        self.upload = upload;
        Ok(())
    }

    /// Completes the upload if all of it has arrived. Otherwise the last, partial part is dropped.
    pub async fn finish(mut self) -> Result<Upload> {
        if self.upload.complete || self.upload.committed < self.upload.size {
            return Ok(self.upload);
        }
        if self.upload.sha256.is_some() {
            match self.artifacts.check_anew(&self.upload).await {
                Err(Error::Damaged { .. }) => {
                    self.artifacts.reopen(&self.upload).await?;
                    return Err(Error::DigestMismatch);
                }
                checked => checked?,
            }
        }
        self.advance(true).await?;
        Ok(self.upload)
    }
}
