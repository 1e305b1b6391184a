//! SQLite, for one daemon on one disk.

use std::{
    fmt::Display,
    fs::{File, TryLockError},
    io,
    os::unix::fs::OpenOptionsExt,
    path::Path,
    time::Duration,
};

use sqlx::{AnyConnection, AnyPool, Connection, Executor, any::AnyPoolOptions, migrate::MigrateError};
use url::Url;

use super::{
    health::DatabaseHealth,
    migrations,
    statement::{Answer, Statement},
};
use crate::error::{Error, Result};

/// One tenant may use two of these, and the rest leave room for others.
pub(super) const READERS: u32 = 6;
/// SQLite has one writer at a time. Queueing for one connection beats polling for its lock.
pub(super) const WRITERS: u32 = 1;
/// The wait for the answer to a check of the file's health. The check waits for the writer, and a statement
/// may wait 5 s for another program's lock.
pub(super) const CHECK_TIMEOUT: Duration = Duration::from_secs(12);

/// The result code `SQLITE_READONLY`.
const READ_ONLY: u8 = 8;
/// The result code `SQLITE_IOERR`.
const IO_ERROR: u8 = 10;
/// The result code `SQLITE_CORRUPT`.
const CORRUPT: u8 = 11;
/// The result code `SQLITE_FULL`.
const FULL: u8 = 13;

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
    reader: AnyPool,
    writer: AnyPool,
    /// A daemon holds the lock, so that there is no other.
    _lock: Option<File>,
}

impl Sqlite {
    /// Runs a statement that only reads.
    pub(super) async fn read(&self, select: Statement) -> sqlx::Result<Answer> {
        Answer::collect(self.reader.fetch_many(select)).await
    }

    /// Runs a statement that may write.
    pub(super) async fn write(&self, statement: Statement) -> sqlx::Result<Answer> {
        Answer::collect(self.writer.fetch_many(statement)).await
    }

    /// Empties the write-ahead log. Returns false if a reader was in the way.
    pub(super) async fn truncate_log(&self) -> Result<bool> {
        let checkpoint = sqlx::query_scalar("PRAGMA wal_checkpoint(TRUNCATE)");
        let was_blocked: i64 = checkpoint.fetch_one(&self.writer).await?;
        Ok(was_blocked == 0)
    }

    /// Closes the connections, once their statements have ended.
    pub(super) async fn close(&self) {
        self.reader.close().await;
        self.writer.close().await;
    }
}

/// What a statement's failure shows of the file, if it is the file's fault.
pub(super) fn diagnose(error: &sqlx::Error) -> Option<DatabaseHealth> {
    let extended_code: u32 = error.as_database_error()?.code()?.parse().ok()?;
    // The result code is the low byte of the extended one.
    match extended_code as u8 {
        READ_ONLY => Some(DatabaseHealth::ReadOnly),
        FULL => Some(DatabaseHealth::Full),
        IO_ERROR | CORRUPT => Some(DatabaseHealth::Failing),
        _ => None,
    }
}

/// Opens the file, which is created if need be, and runs the migrations.
pub(super) async fn open(path: &Path, opener: Opener) -> Result<Sqlite> {
    sqlx::any::install_default_drivers();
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
    Ok(Sqlite { reader, writer, _lock: lock })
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
