//! Local copies of artifacts from a distant store.
//!
//! A copy is used only once this process has hashed it. It is named by its upload and not by its
//! digest, so that the speed of a first read does not show one tenant what another has.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use bytes::Bytes;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use tokio::{sync::OnceCell, task::spawn_blocking};

use crate::{Error, PART_BYTES, Result, UploadReader};

struct Entry {
    bytes: u64,
    last_used: SystemTime,
    /// Whether there is a checked copy. If there is none, the local disk failed.
    is_here: Arc<OnceCell<bool>>,
}

pub(crate) struct Cache {
    directory: PathBuf,
    capacity: u64,
    entries: Mutex<HashMap<String, Entry>>,
}

fn has_digest(path: &Path, sha256: &str) -> io::Result<bool> {
    let (mut file, mut hasher, mut buffer) = (File::open(path)?, Sha256::new(), vec![0; 1 << 20]);
    loop {
        match io::Read::read(&mut file, &mut buffer)? {
            0 => return Ok(hex::encode(hasher.finalize()) == sha256),
            len => hasher.update(&buffer[..len]),
        }
    }
}

impl Cache {
    pub fn open(directory: &Path, capacity: u64) -> io::Result<Self> {
        fs::create_dir_all(directory)?;
        let mut entries = HashMap::new();
        for file in fs::read_dir(directory)? {
            let file = file?;
            let (name, known) = (file.file_name().to_string_lossy().into_owned(), file.metadata()?);
            if name.starts_with(".tmp") {
                fs::remove_file(file.path())?;
            } else {
                entries.insert(
                    name,
                    Entry { bytes: known.len(), last_used: known.modified()?, is_here: Arc::default() },
                );
            }
        }
        Ok(Self { directory: directory.into(), capacity, entries: Mutex::new(entries) })
    }

    pub async fn forget(&self, upload_id: &str) {
        if self.entries.lock().remove(upload_id).is_some() {
            let _ = tokio::fs::remove_file(self.directory.join(upload_id)).await;
        }
    }

    /// Also returns the uploads that must go to make room.
    fn entry(&self, upload_id: &str, bytes: u64) -> (Arc<OnceCell<bool>>, Vec<String>) {
        let (mut entries, last_used, mut evicted) = (self.entries.lock(), SystemTime::now(), Vec::new());
        if let Some(entry) = entries.get_mut(upload_id) {
            entry.last_used = last_used;
            return (entry.is_here.clone(), evicted);
        }
        let mut by_age: Vec<_> =
            entries.iter().map(|(id, entry)| (entry.last_used, entry.bytes, id)).collect();
        let mut total = bytes + by_age.iter().map(|(_, bytes, _)| bytes).sum::<u64>();
        by_age.sort();
        for (_, bytes, id) in by_age {
            if total > self.capacity {
                total -= bytes;
                evicted.push(id.clone());
            }
        }
        (
            entries
                .entry(upload_id.into())
                .or_insert(Entry { bytes, last_used, is_here: Arc::default() })
                .is_here
                .clone(),
            evicted,
        )
    }

    /// `None` if the bytes must be read from the store after all.
    pub async fn read(
        &self,
        source: &UploadReader,
        sha256: &str,
        offset: u64,
        len: u64,
    ) -> Result<Option<Bytes>> {
        if source.size() > self.capacity {
            return Ok(None);
        }
        let ((is_here, evicted), path) =
            (self.entry(source.id(), source.size()), self.directory.join(source.id()));
        for id in evicted {
            self.forget(&id).await;
        }
        if !*is_here.get_or_try_init(|| self.fetch(source, sha256, path.clone())).await? {
            return Ok(None);
        }
        let read = move || {
            let mut bytes = vec![0; len as usize];
            File::open(path)
                .and_then(|file| file.read_exact_at(&mut bytes, offset))
                .ok()
                .map(|()| bytes.into())
        };
        Ok(spawn_blocking(read).await?)
    }

    async fn fetch(&self, source: &UploadReader, sha256: &str, path: PathBuf) -> Result<bool> {
        let (kept, expected, directory) = (path.clone(), sha256.to_owned(), self.directory.clone());
        let start = move || {
            (!has_digest(&kept, &expected).unwrap_or(false)).then(|| NamedTempFile::new_in(directory))
        };
        let Some(mut draft) = spawn_blocking(start).await? else { return Ok(true) };
        let mut hasher = Sha256::new();
        for offset in (0..source.size()).step_by(PART_BYTES as usize) {
            let part = source.read_stored(offset, PART_BYTES).await?;
            // If the disk fails, the rest is still read and hashed.
            let write = move || {
                (draft.and_then(|mut file| file.write_all(&part).map(|()| file)), hasher.chain_update(&part))
            };
            (draft, hasher) = spawn_blocking(write).await?;
        }
        if hex::encode(hasher.finalize()) != sha256 {
            return Err(Error::Damaged);
        }
        let kept = spawn_blocking(move || draft?.persist(path).map_err(|error| error.error)).await?;
        Ok(kept.inspect_err(|error| tracing::warn!(%error, "an artifact could not be cached")).is_ok())
    }
}
