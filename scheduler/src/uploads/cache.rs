//! Local copies of artifacts from a distant store.
//!
//! A copy is no more trusted than the store: the module `artifacts` checks what is read from either. A copy
//! is named by its upload and not by its digest, so that the speed of a first read does not show one tenant
//! what another has.

use std::{
    fs::{self, File},
    io::{self, Write},
    ops::Range,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use bytes::Bytes;
use hashlink::LruCache;
use parking_lot::Mutex;
use tempfile::NamedTempFile;
use tokio::{sync::OnceCell, task::spawn_blocking};

use super::parts::{PartStore, part_ranges};
use crate::{error::Result, ids::UploadId, shared_tasks::SharedTasks, store::Upload};

/// How `tempfile` starts the name of a copy that is still being written.
const DRAFT_PREFIX: &str = ".tmp";

/// Whether there is a copy, once it has been fetched. If there is none, the local disk failed or the store
/// lacks a part.
type HasCopy = Arc<OnceCell<bool>>;

struct Entry {
    bytes: u64,
    has_copy: HasCopy,
}

impl Entry {
    /// Whether its copy is being fetched or is held.
    fn is_in_use(&self) -> bool {
        Arc::strong_count(&self.has_copy) > 1
    }
}

/// A guard that keeps a copy from being evicted.
pub(super) struct HeldCopy {
    _has_copy: HasCopy,
}

/// A folder of copies, which evicts the least recently used to stay within its capacity.
pub(super) struct Cache {
    directory: PathBuf,
    /// In bytes.
    capacity: u64,
    entries: Mutex<LruCache<UploadId, Entry>>,
    fetches: SharedTasks<UploadId, bool>,
}

impl Cache {
    /// Takes over the copies in the folder, in the order in which they were written, and removes any drafts.
    pub fn open(directory: &Path, capacity: u64) -> io::Result<Self> {
        fs::create_dir_all(directory)?;
        let mut copies = Vec::new();
        for file in fs::read_dir(directory)? {
            let file = file?;
            let name = file.file_name().to_string_lossy().into_owned();
            let metadata = file.metadata()?;
            if name.starts_with(DRAFT_PREFIX) {
                fs::remove_file(file.path())?;
            } else {
                copies.push((metadata.modified()?, metadata.len(), name));
            }
        }
        copies.sort();
        let mut entries = LruCache::new_unbounded();
        for (_, bytes, name) in copies {
            entries.insert(UploadId::from(name), Entry { bytes, has_copy: HasCopy::default() });
        }
        Ok(Self {
            directory: directory.into(),
            capacity,
            entries: Mutex::new(entries),
            fetches: SharedTasks::default(),
        })
    }

    /// Removes the copy of an upload, if there is one.
    pub async fn forget(&self, upload_id: &UploadId) {
        self.fetches.forget(upload_id);
        let was_cached = self.entries.lock().remove(upload_id).is_some();
        if was_cached {
            let _ = tokio::fs::remove_file(self.directory.join(upload_id.as_str())).await;
        }
    }

    /// Marks an upload as the most recently used. Also returns the uploads that must go to make room for it.
    /// `None` if the copies that are in use leave too little.
    fn touch(&self, upload: &Upload) -> Option<(HasCopy, Vec<UploadId>)> {
        let mut entries = self.entries.lock();
        if let Some(entry) = entries.get(&upload.id) {
            return Some((entry.has_copy.clone(), Vec::new()));
        }
        let mut total = upload.size + entries.iter().map(|(_, entry)| entry.bytes).sum::<u64>();
        let mut to_evict = Vec::new();
        for (upload_id, entry) in entries.iter().filter(|(_, entry)| !entry.is_in_use()) {
            if total <= self.capacity {
                break;
            }
            total -= entry.bytes;
            to_evict.push(upload_id.clone());
        }
        if total > self.capacity {
            return None;
        }
        let has_copy = HasCopy::default();
        entries.insert(upload.id.clone(), Entry { bytes: upload.size, has_copy: has_copy.clone() });
        Some((has_copy, to_evict))
    }

    /// Fetches a copy of the upload if need be, and holds it if there is then one. The fetch outlives a caller
    /// who gives up.
    pub async fn fill(&self, parts: &PartStore, upload: &Upload) -> Result<Option<HeldCopy>> {
        if upload.size > self.capacity {
            return Ok(None);
        }
        let Some((has_copy, to_evict)) = self.touch(upload) else { return Ok(None) };
        for upload_id in to_evict {
            self.forget(&upload_id).await;
        }
        let held = HeldCopy { _has_copy: has_copy.clone() };
        if let Some(&has_copy) = has_copy.get() {
            return Ok(has_copy.then_some(held));
        }
        let copying = fetch(parts.clone(), upload.clone(), self.directory.clone());
        let copy_once = async move { has_copy.get_or_try_init(|| copying).await.copied() };
        let has_copy = self.fetches.join_or_start(upload.id.clone(), copy_once).await?;
        Ok(has_copy.then_some(held))
    }

    /// Reads from the copy, which is fetched first if need be. `None` if the bytes must be read from the
    /// store after all.
    pub async fn read(&self, parts: &PartStore, upload: &Upload, range: Range<u64>) -> Result<Option<Bytes>> {
        let Some(_held) = self.fill(parts, upload).await? else { return Ok(None) };
        self.read_copy(&upload.id, range).await
    }

    /// Reads from the copy as it is, and fetches nothing. `None` if it does not have those bytes.
    pub async fn read_copy(&self, upload_id: &UploadId, range: Range<u64>) -> Result<Option<Bytes>> {
        let path = self.directory.join(upload_id.as_str());
        let read = spawn_blocking(move || read_range(&path, range)).await?;
        Ok(read.ok())
    }

    /// Whether a copy of the upload has been fetched, be it sound or not.
    pub async fn has_copy(&self, upload_id: &UploadId) -> bool {
        let path = self.directory.join(upload_id.as_str());
        tokio::fs::try_exists(path).await.unwrap_or(false)
    }
}

/// Copies an upload into the folder, unless it is there. Returns whether there is then a copy.
async fn fetch(parts: PartStore, upload: Upload, directory: PathBuf) -> Result<bool> {
    let path = directory.join(upload.id.as_str());
    let existing = tokio::fs::metadata(&path).await;
    if existing.is_ok_and(|copy| copy.len() == upload.size) {
        return Ok(true);
    }
    let mut draft = spawn_blocking(move || NamedTempFile::new_in(directory)).await?;
    for range in part_ranges(upload.size) {
        let Ok(mut file) = draft else { break };
        let Some(part) = parts.read_in_turn(&upload, range).await? else { return Ok(false) };
        draft = spawn_blocking(move || file.write_all(&part).map(|()| file)).await?;
    }
    let persisted = spawn_blocking(move || draft?.persist(path).map_err(|error| error.error)).await?;
    if let Err(error) = &persisted {
        tracing::warn!(%error, "an artifact could not be cached");
    }
    Ok(persisted.is_ok())
}

fn read_range(path: &Path, range: Range<u64>) -> io::Result<Bytes> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    File::open(path)?.read_exact_at(&mut bytes, range.start)?;
    Ok(bytes.into())
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use super::*;

    fn upload(id: &str, size: u64) -> Upload {
        Upload {
            id: id.into(),
            tenant: "team".into(),
            sha256: None,
            size,
            committed: size,
            complete: true,
            sealed_key: None,
            used_at: 0,
        }
    }

    #[test]
    fn copies_are_evicted_by_last_use_and_after_a_restart_by_age() {
        let folder = tempfile::tempdir().unwrap();
        for (name, seconds) in [("young", 30), ("oldest", 10), ("old", 20), (".tmp1234", 40)] {
            let file = File::create(folder.path().join(name)).unwrap();
            file.set_len(10).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
        }
        let cache = Cache::open(folder.path(), 30).unwrap();
        assert!(!folder.path().join(".tmp1234").exists());

        let (_, to_evict) = cache.touch(&upload("oldest", 10)).unwrap();
        assert!(to_evict.is_empty());
        let (_, to_evict) = cache.touch(&upload("new", 11)).unwrap();
        assert_eq!(to_evict, ["old", "young"].map(UploadId::from));
    }

    #[test]
    fn a_copy_that_is_in_use_is_not_evicted() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::open(folder.path(), 30).unwrap();
        let in_use = cache.touch(&upload("in use", 10));
        cache.touch(&upload("idle", 10));
        assert!(cache.touch(&upload("large", 21)).is_none());

        let (_, to_evict) = cache.touch(&upload("new", 20)).unwrap();
        assert_eq!(to_evict, [UploadId::from("idle")]);
        drop(in_use);
        assert!(cache.touch(&upload("large", 21)).is_some());
    }
}
