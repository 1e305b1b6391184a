//! What the tests and the benchmark share.

#![allow(dead_code)]

use std::{
    path::PathBuf,
    sync::{Arc, LazyLock},
    time::Duration,
};

use proverd_scheduler::*;
use rand::{RngCore, SeedableRng, rngs::StdRng};

pub static TENANT: LazyLock<TenantName> = LazyLock::new(|| "team".into());

pub fn metrics() -> Metrics {
    Metrics::new(&prometheus::Registry::new())
}

/// A new database and object store, which one daemon would have.
pub struct Disk {
    pub directory: tempfile::TempDir,
    pub store: Store,
    pub uploads: Uploads,
    pub tenants: Arc<Directory>,
    /// Set if the store is on PostgreSQL.
    pub url: Option<String>,
}

/// A witness key that is one hex digit, repeated.
pub fn key(digit: &str) -> WitnessKeys {
    digit.repeat(64).parse().unwrap()
}

/// A new database on the server that `TEST_POSTGRES` names, if it names one.
async fn postgres_url() -> Option<String> {
    use sqlx::{Connection, Executor};
    let server = std::env::var("TEST_POSTGRES").ok()?;
    let name = format!("test_{}", uuid::Uuid::new_v4().simple());
    let mut link = sqlx::PgConnection::connect(&server).await.unwrap();
    link.execute(sqlx::AssertSqlSafe(format!("CREATE DATABASE {name}"))).await.unwrap();
    Some(format!("{}/{name}", server.rsplit_once('/').unwrap().0))
}

async fn open_uploads(directory: &tempfile::TempDir, store: &Store, tenants: &Arc<Directory>) -> Uploads {
    let objects = Objects::in_directory(&directory.path().join("objects")).unwrap();
    Uploads::new(store.clone(), objects, tenants.clone(), key("1"), Duration::from_millis(200)).await.unwrap()
}

impl Disk {
    pub async fn new() -> Self {
        // A path that would break a URL.
        let directory = tempfile::Builder::new().prefix("a b?c#d%e").tempdir().unwrap();
        let url = postgres_url().await;
        let store = match &url {
            Some(url) => Store::open_url(url, Opener::Daemon).await.unwrap(),
            None => Store::open_file(&directory.path().join("db"), Opener::Daemon).await.unwrap(),
        };
        let tenants = Directory::open(store.clone(), None).await.unwrap();
        let uploads = open_uploads(&directory, &store, &tenants).await;
        Self { directory, store, uploads, tenants, url }
    }

    /// Forgets all that was known of the uploads.
    pub async fn restart(&mut self) {
        self.uploads = open_uploads(&self.directory, &self.store, &self.tenants).await;
    }

    pub fn queue(&self, config: QueueConfig) -> Arc<Queue> {
        Queue::new(self.store.clone(), self.uploads.clone(), self.tenants.clone(), config, metrics())
    }

    /// The files of all parts in the object store.
    pub fn parts(&self) -> Vec<PathBuf> {
        let list =
            |path: PathBuf| std::fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
        list(self.directory.path().join("objects")).flat_map(list).collect()
    }

    /// Uploads the bytes, as a witness if there is no digest.
    pub async fn put(&self, bytes: &[u8], sha256: Option<Digest>) -> Result<Upload> {
        let upload = self.uploads.create(&TENANT, bytes.len() as u64, sha256).await?;
        let mut writer = self.uploads.writer(upload, 0)?;
        writer.write(bytes).await?;
        writer.finish().await
    }

    /// Reads an upload whole.
    pub async fn content(&self, upload: &Upload) -> Result<Vec<u8>> {
        self.uploads.reader(upload)?.fold(Vec::new(), |all, part| all.extend_from_slice(part)).await
    }
}

/// Random bytes, which are the same for the same length.
pub fn noise(len: u64) -> Vec<u8> {
    let mut bytes = vec![0; len as usize];
    StdRng::seed_from_u64(len).fill_bytes(&mut bytes);
    bytes
}

pub fn digest(bytes: &[u8]) -> Option<Digest> {
    Some(Digest::of(bytes))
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
