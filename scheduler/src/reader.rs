//! Reading an upload.

use bytes::Bytes;
use object_store::ObjectStoreExt;
use tokio::task::spawn_blocking;

use crate::{Error, Objects, PART_BYTES, Result, objects::part_path, sealing::Cipher};

#[derive(Clone)]
pub struct UploadReader {
    pub(crate) objects: Objects,
    pub(crate) id: String,
    pub(crate) size: u64,
    pub(crate) cipher: Option<Cipher>,
    /// Set if a cached copy will do.
    pub(crate) sha256: Option<String>,
}

impl UploadReader {
    pub(crate) fn id(&self) -> &str {
        &self.id
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// The bytes from `offset` on: at least one, and perhaps more or fewer than `wanted`.
    pub async fn read(&self, offset: u64, wanted: u64) -> Result<Bytes> {
        if let (Some(cache), Some(sha256), true) = (&self.objects.cache, &self.sha256, offset < self.size)
            && let Some(bytes) =
                cache.read(self, sha256, offset, wanted.clamp(1, PART_BYTES).min(self.size - offset)).await?
        {
            return Ok(bytes);
        }
        self.read_stored(offset, wanted).await
    }

    pub(crate) async fn read_stored(&self, offset: u64, wanted: u64) -> Result<Bytes> {
        let (path, start) = (part_path(&self.id, offset / PART_BYTES), offset % PART_BYTES);
        let part_len = PART_BYTES.min(self.size.saturating_sub(offset - start));
        let damaged = || Error::Storage(format!("part {path} of an upload is shorter than it was"));
        let (bytes, expected) = match self.cipher.clone() {
            _ if start >= part_len => {
                return Err(Error::Storage("a read went past the end of an upload".into()));
            }
            None => {
                let range = start..part_len.min(start + wanted.max(1));
                (self.objects.store.get_range(&path, range.clone()).await?, range.end - start)
            }
            Some(cipher) => {
                let (place, sealed) = (path.to_string(), self.objects.store.get(&path).await?.bytes().await?);
                let plain = Bytes::from(spawn_blocking(move || cipher.open(&place, &sealed)).await??);
                (plain.slice(plain.len().min(start as usize)..), part_len - start)
            }
        };
        if bytes.len() as u64 == expected { Ok(bytes) } else { Err(damaged()) }
    }

    /// Feeds every part, in order, to `step` on a thread that may block.
    pub async fn fold<S: Send + 'static>(&self, mut state: S, step: fn(&mut S, &[u8])) -> Result<S> {
        for offset in (0..self.size).step_by(PART_BYTES as usize) {
            let part = self.read_stored(offset, PART_BYTES).await?;
            state = spawn_blocking(move || {
                step(&mut state, &part);
                state
            })
            .await?;
        }
        Ok(state)
    }
}
