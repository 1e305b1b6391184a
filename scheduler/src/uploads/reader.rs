//! Reading an upload. No byte comes out that has not passed an artifact's digest or a witness's seal.

use bytes::Bytes;
use tokio::task::spawn_blocking;

use super::{
    artifacts::{Artifacts, LocalFile},
    parts::{PART_BYTES, PartStore, part_path, part_ranges},
    passes::Passes,
    sealing::Cipher,
};
use crate::{
    error::{Error, Result},
    guarded_bytes::guarded_bytes,
    store::Upload,
};

/// Where an upload's bytes come from, and what checks them.
#[derive(Clone)]
pub(super) enum Contents {
    Artifact(Artifacts),
    Witness(PartStore, Cipher),
}

/// Reads one upload at any offset.
#[derive(Clone)]
pub struct UploadReader {
    pub(super) upload: Upload,
    pub(super) contents: Contents,
}

impl UploadReader {
    /// The length of the upload, in bytes.
    pub fn size(&self) -> u64 {
        self.upload.size
    }

    /// Does ahead of time what would make the first read slow: an artifact is fetched and hashed whole.
    ///
    /// Reads need only a local disk for as long as the guard is kept. There is none for a witness, or for an
    /// artifact that the cache has no room for.
    pub async fn prepare(&self) -> Result<Option<LocalFile>> {
        match &self.contents {
            Contents::Artifact(artifacts) => artifacts.prepare(&self.upload).await,
            Contents::Witness(..) => Ok(None),
        }
    }

    /// Whether [`Self::prepare`] would find the upload on this machine's disk, with nothing to fetch.
    pub async fn is_on_disk(&self) -> bool {
        match &self.contents {
            Contents::Artifact(artifacts) => artifacts.is_on_disk(&self.upload).await,
            Contents::Witness(..) => false,
        }
    }

    /// Does what [`Self::read`] does from this machine's disk alone, while a guard of [`Self::prepare`] is kept.
    /// `None` if the copy there has been damaged since.
    pub async fn read_prepared(&self, offset: u64, wanted: u64) -> Result<Option<Bytes>> {
        self.check_offset(offset)?;
        match &self.contents {
            Contents::Artifact(artifacts) => artifacts.read_prepared(&self.upload, offset, wanted).await,
            Contents::Witness(..) => Ok(None),
        }
    }

    /// Reads the bytes from `offset` on: at least one, and perhaps more or fewer than `wanted`.
    pub async fn read(&self, offset: u64, wanted: u64) -> Result<Bytes> {
        self.check_offset(offset)?;
        match &self.contents {
            Contents::Artifact(artifacts) => artifacts.read(&self.upload, offset, wanted).await,
            Contents::Witness(parts, cipher) => {
                let part = self.unseal_part(parts, cipher.clone(), offset / PART_BYTES).await?;
                Ok(part.slice((offset % PART_BYTES) as usize..))
            }
        }
    }

    fn check_offset(&self, offset: u64) -> Result<()> {
        if offset >= self.size() {
            return Err(Error::BadRequest("a read went past the end of an upload".into()));
        }
        Ok(())
    }

    async fn unseal_part(&self, parts: &PartStore, cipher: Cipher, index: u64) -> Result<Bytes> {
        let path = part_path(&self.upload.id, index);
        let sealed = parts.read_whole(&path).await?.ok_or(Error::WitnessLost)?;
        let plain = spawn_blocking(move || cipher.open(path.as_ref(), &sealed)).await??;
        let expected = PART_BYTES.min(self.size() - index * PART_BYTES);
        if plain.len() as u64 != expected {
            return Err(Error::WitnessLost);
        }
        Ok(plain.into())
    }

    /// Feeds every part, in order, to `step` on a thread that may block.
    pub async fn fold<S: Send + 'static>(&self, state: S, step: fn(&mut S, &[u8])) -> Result<S> {
        self.fold_in_turns(None, state, step).await
    }

    /// Does what [`Self::fold`] does. With `passes`, each part is read and held in a turn of theirs.
    pub(super) async fn fold_in_turns<S: Send + 'static>(
        &self,
        passes: Option<&Passes>,
        mut state: S,
        step: fn(&mut S, &[u8]),
    ) -> Result<S> {
        for range in part_ranges(self.size()) {
            let turn = match passes {
                Some(passes) => Some(passes.wait(&self.upload.tenant).await),
                None => None,
            };
            let part = guarded_bytes(self.read(range.start, PART_BYTES).await?, turn);
            let take_step = move || {
                step(&mut state, &part);
                state
            };
            state = spawn_blocking(take_step).await?;
        }
        Ok(state)
    }
}
