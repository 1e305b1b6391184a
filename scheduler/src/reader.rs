//! Reading an upload. No byte comes out that has not passed an artifact's digest or a witness's seal.

use bytes::Bytes;
use tokio::task::spawn_blocking;

use crate::{
    Error, Objects, PART_BYTES, Result, Upload, artifacts::Artifacts, objects::part_path, sealing::Cipher,
};

#[derive(Clone)]
pub(crate) enum Contents {
    Artifact(Artifacts),
    Witness(Objects, Cipher),
}

#[derive(Clone)]
pub struct UploadReader {
    pub(crate) upload: Upload,
    pub(crate) contents: Contents,
}

impl UploadReader {
    pub fn size(&self) -> u64 {
        self.upload.size
    }

    /// Does now what would make the first read slow: an artifact is fetched and hashed whole.
    pub async fn prepare(&self) -> Result<()> {
        match &self.contents {
            Contents::Artifact(artifacts) => artifacts.check(&self.upload).await,
            Contents::Witness(..) => Ok(()),
        }
    }

    /// The bytes from `offset` on: at least one, and perhaps more or fewer than `wanted`.
    pub async fn read(&self, offset: u64, wanted: u64) -> Result<Bytes> {
        if offset >= self.size() {
            return Err(Error::BadRequest("a read went past the end of an upload".into()));
        }
        match &self.contents {
            Contents::Artifact(artifacts) => artifacts.read(&self.upload, offset, wanted).await,
            Contents::Witness(objects, cipher) => {
                let part = self.unseal_part(objects, cipher.clone(), offset / PART_BYTES).await?;
                Ok(part.slice((offset % PART_BYTES) as usize..))
            }
        }
    }

    async fn unseal_part(&self, objects: &Objects, cipher: Cipher, index: u64) -> Result<Bytes> {
        let path = part_path(&self.upload.id, index);
        let sealed = objects.read_whole(&path).await?.ok_or(Error::WitnessLost)?;
        let plain = spawn_blocking(move || cipher.open(path.as_ref(), &sealed)).await??;
        let expected = PART_BYTES.min(self.size() - index * PART_BYTES);
        if plain.len() as u64 == expected { Ok(plain.into()) } else { Err(Error::WitnessLost) }
    }

    /// Feeds every part, in order, to `step` on a thread that may block.
    pub async fn fold<S: Send + 'static>(&self, mut state: S, step: fn(&mut S, &[u8])) -> Result<S> {
        for offset in (0..self.size()).step_by(PART_BYTES as usize) {
            let part = self.read(offset, PART_BYTES).await?;
            state = spawn_blocking(move || {
                step(&mut state, &part);
                state
            })
            .await?;
        }
        Ok(state)
    }
}
