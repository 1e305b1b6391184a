//! Local copies of artifacts from a distant store.
//!
//! A copy is no more trusted than the store: [`crate::artifacts`] checks what is read from either. It is named
//! by its upload and not by its digest, so that the speed of a first read does not show one tenant what another has.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, Write},
    ops::Range,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use bytes::Bytes;
use parking_lot::Mutex;
use tempfile::NamedTempFile;
use tokio::{sync::OnceCell, task::spawn_blocking};

use crate::{Objects, PART_BYTES, Result, Upload};

struct Entry {
    bytes: u64,
    last_used: SystemTime,
    /// Whether there is a copy. If there is none, the local disk failed or the store lacks a part.
    is_here: Arc<OnceCell<bool>>,
}

pub(crate) struct Cache {
    directory: PathBuf,
    capacity: u64,
    entries: Mutex<HashMap<String, Entry>>,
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
    pub async fn read(&self, objects: &Objects, upload: &Upload, range: Range<u64>) -> Result<Option<Bytes>> {
        if upload.size > self.capacity {
            return Ok(None);
        }
        let path = self.directory.join(&upload.id);
        let (is_here, evicted) = self.entry(&upload.id, upload.size);
        for id in evicted {
            self.forget(&id).await;
        }
        if !*is_here.get_or_try_init(|| self.fetch(objects, upload, path.clone())).await? {
            return Ok(None);
        }
        let read = move || {
            let mut bytes = vec![0; (range.end - range.start) as usize];
            File::open(path)?.read_exact_at(&mut bytes, range.start).map(|()| bytes.into())
        };
        Ok(spawn_blocking(read).await?.ok())
    }

    async fn fetch(&self, objects: &Objects, upload: &Upload, path: PathBuf) -> Result<bool> {
        if tokio::fs::metadata(&path).await.is_ok_and(|kept| kept.len() == upload.size) {
            return Ok(true);
        }
        let directory = self.directory.clone();
        let mut draft = spawn_blocking(move || NamedTempFile::new_in(directory)).await?;
        for start in (0..upload.size).step_by(PART_BYTES as usize) {
            if draft.is_err() {
                break;
            }
            let range = start..upload.size.min(start + PART_BYTES);
            let Some(part) = objects.read(&upload.id, range).await? else { return Ok(false) };
            draft = spawn_blocking(move || draft.and_then(|mut file| file.write_all(&part).map(|()| file)))
                .await?;
        }
        let kept = spawn_blocking(move || draft?.persist(path).map_err(|error| error.error)).await?;
        Ok(kept.inspect_err(|error| tracing::warn!(%error, "an artifact could not be cached")).is_ok())
    }
}
