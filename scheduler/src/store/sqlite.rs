//! SQLite, for one daemon on one disk.

use std::{
    fs::{File, TryLockError},
    os::unix::{ffi::OsStrExt, fs::OpenOptionsExt},
    path::Path,
    sync::Arc,
};

use sqlx::{AnyPool, Executor, any::AnyPoolOptions, migrate::MigrateError};

use super::{Backend, Opener, Store};
use crate::{Error, Result};

/// A commit is on the disk before it is acknowledged, and deleted rows are overwritten.
const SETTINGS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;
                        PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 16777216;";

pub(super) async fn open(path: &Path, opener: Opener) -> Result<Store> {
    let failed =
        |error: &dyn std::fmt::Display| Error::Config(format!("the database {}: {error}", path.display()));
    let create = |path: &Path| File::options().create(true).append(true).mode(0o600).open(path);
    let take_lock = || {
        let lock = create(&path.with_added_extension("lock")).map_err(|error| failed(&error))?;
        match lock.try_lock() {
            Ok(()) => Ok(Arc::new(lock)),
            Err(TryLockError::WouldBlock) => {
                Err(failed(&"another proverd is using it; give each daemon its own --data-dir"))
            }
            Err(TryLockError::Error(error)) => Err(failed(&error)),
        }
    };
    let lock = (opener == Opener::Daemon).then(take_lock).transpose()?;
    let path = create(path).and_then(|_| path.canonicalize()).map_err(|error| failed(&error))?;
    let escaped = path.as_os_str().as_bytes().iter().map(|&byte| match byte {
        b'/' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    });
    let url = format!("sqlite://{}", escaped.collect::<String>());
    let connect = async |connections| {
        let options = AnyPoolOptions::new().max_connections(connections).test_before_acquire(false);
        let options =
            options.after_connect(|link, _| Box::pin(async move { link.execute(SETTINGS).await.map(drop) }));
        options.connect(&url).await.map_err(|error| failed(&error))
    };
    // The pool retries a failed setting until it times out, so a damaged file is looked for first.
    let mut probe =
        <sqlx::AnyConnection as sqlx::Connection>::connect(&url).await.map_err(|error| failed(&error))?;
    probe.execute(SETTINGS).await.map_err(|error| failed(&error))?;
    sqlx::Connection::close(probe).await?;

    // SQLite has one writer at a time. Queueing for one connection beats polling for its lock.
    let writer = connect(1).await?;
    sqlx::migrate!("migrations/sqlite").run(&writer).await.map_err(|error| match error {
        MigrateError::VersionMissing(_) => failed(&"a newer proverd wrote it; run that version"),
        other => failed(&other),
    })?;
    Ok(Store { reader: connect(4).await?, writer, backend: Backend::Sqlite { _lock: lock } })
}

pub(super) async fn truncate_log(writer: &AnyPool) -> Result<bool> {
    let was_blocked: i64 = sqlx::query_scalar("PRAGMA wal_checkpoint(TRUNCATE)").fetch_one(writer).await?;
    Ok(was_blocked == 0)
}
