#![allow(dead_code)]

use std::{path::PathBuf, time::Duration};

use proverd_scheduler::*;

pub const TENANT: &str = "team";

pub fn metrics() -> Metrics {
    Metrics::new(&prometheus::Registry::new())
}

pub struct Disk {
    pub directory: tempfile::TempDir,
    pub store: Store,
    pub uploads: Uploads,
}

impl Disk {
    pub async fn new() -> Self {
        // A path that would break a URL.
        let directory = tempfile::Builder::new().prefix("a b?c#d%e").tempdir().unwrap();
        let store = Store::open_file(&directory.path().join("db")).await.unwrap();
        let objects = Objects::in_directory(&directory.path().join("objects")).unwrap();
        let uploads = Uploads::new(store.clone(), objects, WitnessKey::random(), Duration::from_millis(200))
            .await
            .unwrap();
        Self { directory, store, uploads }
    }

    pub fn parts(&self) -> Vec<PathBuf> {
        let list =
            |path: PathBuf| std::fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
        list(self.directory.path().join("objects")).flat_map(list).collect()
    }

    pub async fn put(&self, bytes: &[u8], sha256: Option<String>) -> Result<Upload> {
        let mut writer =
            self.uploads.writer(self.uploads.create(TENANT, bytes.len() as u64, sha256).await?, 0)?;
        writer.write(bytes).await?;
        writer.finish().await
    }

    pub async fn content(&self, upload: &Upload) -> Result<Vec<u8>> {
        self.uploads.reader(upload)?.fold(Vec::new(), |all, part| all.extend_from_slice(part)).await
    }
}

pub fn digest(bytes: &[u8]) -> Option<String> {
    use sha2::Digest;
    Some(hex::encode(sha2::Sha256::digest(bytes)))
}

/// Waits for a condition. The limit only keeps a broken test from hanging.
pub async fn eventually(mut condition: impl AsyncFnMut() -> bool) {
    for _ in 0..6000 {
        if condition().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("the condition never held");
}
