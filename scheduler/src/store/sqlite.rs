//! SQLite, for one daemon on one disk.

use std::{
    fmt::Display,
    fs::{File, TryLockError},
    io,
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use sqlx::{AnyConnection, AnyPool, Connection, Executor, any::AnyPoolOptions, migrate::MigrateError};
use url::Url;

use super::migrations;
use crate::error::{Error, Result};

const READERS: u32 = 4;
/// SQLite has one writer at a time. Queueing for one connection beats polling for its lock.
const WRITERS: u32 = 1;

/// The settings of each connection. A commit is on the disk before it is acknowledged, and deleted rows are
/// overwritten.
const SETTINGS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;
                        PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 16777216;";

/// Who opens a database, which decides whether it must be the only one to do so.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Opener {
    /// A daemon. A SQLite file can have only one.
    Daemon,
    /// A command that changes tenants, tokens or keys, perhaps beside a running daemon.
    Administrator,
}

/// An open SQLite file.
pub(super) struct Sqlite {
    pub reader: AnyPool,
    pub writer: AnyPool,
    /// The lock that keeps other daemons out.
    pub lock: Option<File>,
}

/// Opens the file, which is created if need be, and runs the migrations.
pub(super) async fn open(path: &Path, opener: Opener) -> Result<Sqlite> {
    let lock = match opener {
        Opener::Daemon => Some(take_lock(path)?),
        Opener::Administrator => None,
    };
    create_private(path).map_err(|error| failed(path, error))?;
    let absolute = path.canonicalize().map_err(|error| failed(path, error))?;
    let url = url_of(&absolute);

    // The pool retries a failed setting until it times out, so a damaged file is looked for first.
    let mut probe = AnyConnection::connect(&url).await.map_err(|error| failed(path, error))?;
    probe.execute(SETTINGS).await.map_err(|error| failed(path, error))?;
    probe.close().await?;

    let writer = connect(&url, WRITERS).await.map_err(|error| failed(path, error))?;
    migrations::for_sqlite().run(&writer).await.map_err(|error| match error {
        MigrateError::VersionMissing(_) => failed(path, "a newer proverd wrote it; run that version"),
        other => failed(path, other),
    })?;
    let reader = connect(&url, READERS).await.map_err(|error| failed(path, error))?;
    Ok(Sqlite { reader, writer, lock })
}

fn failed(path: &Path, cause: impl Display) -> Error {
    Error::Config(format!("the database {}: {cause}", path.display()))
}

/// Opens a file. If there is none, it makes one that only its owner can read.
fn create_private(path: &Path) -> io::Result<File> {
    File::options().create(true).append(true).mode(0o600).open(path)
}

fn take_lock(database: &Path) -> Result<File> {
    let lock =
        create_private(&database.with_added_extension("lock")).map_err(|error| failed(database, error))?;
    match lock.try_lock() {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => {
            Err(failed(database, "another proverd is using it; give each daemon its own --data-dir"))
        }
        Err(TryLockError::Error(error)) => Err(failed(database, error)),
    }
}

/// The `sqlite:` URL of a file, with its path escaped.
fn url_of(absolute: &Path) -> String {
    let file = Url::from_file_path(absolute).expect("the path is absolute");
    format!("sqlite://{}", file.path())
}

async fn connect(url: &str, connections: u32) -> sqlx::Result<AnyPool> {
    AnyPoolOptions::new()
        .max_connections(connections)
        .test_before_acquire(false)
        .after_connect(|link, _| Box::pin(async move { link.execute(SETTINGS).await.map(drop) }))
        .connect(url)
        .await
}

/// Empties the write-ahead log. Returns false if a reader was in the way.
pub(super) async fn truncate_log(writer: &AnyPool) -> Result<bool> {
    let was_blocked: i64 = sqlx::query_scalar("PRAGMA wal_checkpoint(TRUNCATE)").fetch_one(writer).await?;
    Ok(was_blocked == 0)
}
