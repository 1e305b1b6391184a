//! The database. Every change of state is one guarded statement, so the database decides each race.
//!
//! Statements go through `sqlx::Any` in the SQL that SQLite and PostgreSQL share. What is particular
//! to a backend is in its own module: how to connect, and its migrations.

mod circuits;
mod claims;
mod jobs;
mod postgres;
mod secrets;
mod sqlite;
mod tenants;
mod uploads;

use std::{
    fs::File,
    path::Path,
    sync::Arc,
    time::{Duration, SystemTime},
};

use futures::FutureExt;
use sqlx::{AnyPool, postgres::PgConnectOptions};

pub(crate) use self::{claims::Line, postgres::Change};

pub use self::{
    circuits::{CircuitRecord, CircuitState},
    jobs::{Ending, Failure, Job, JobState, NewJob, Success},
    tenants::{Role, Tenant, Token},
    uploads::Upload,
};
use crate::{Error, Result};

/// Milliseconds since 1970.
pub type Millis = i64;

pub fn now() -> Millis {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, millis)
}

pub(crate) fn millis(duration: Duration) -> Millis {
    duration.as_millis().min(1 << 60) as Millis
}

/// A little longer than the server allows a statement.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(35);

/// A database whose host has vanished never answers, and never closes the connection either.
trait InTime<T>: Future<Output = sqlx::Result<T>> + Sized {
    fn in_time(self) -> impl Future<Output = sqlx::Result<T>> {
        tokio::time::timeout(ANSWER_TIMEOUT, self).map(|answer| answer.unwrap_or_else(|_| Err(no_answer())))
    }
}

impl<T, F: Future<Output = sqlx::Result<T>>> InTime<T> for F {}

fn no_answer() -> sqlx::Error {
    sqlx::Error::Io(std::io::ErrorKind::TimedOut.into())
}

/// Statements that change rows use `execute` or `fetch_all`. `fetch_optional` would hand over a row
/// before the commit, which can still fail.
#[derive(Clone)]
pub struct Store {
    reader: AnyPool,
    writer: AnyPool,
    backend: Backend,
}

#[derive(Clone)]
enum Backend {
    /// A daemon holds the lock, so that there is no other.
    Sqlite {
        _lock: Option<Arc<File>>,
    },
    Postgres {
        options: Arc<PgConnectOptions>,
        _relay: Option<Arc<postgres::Relay>>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Opener {
    Daemon,
    /// A command that changes tenants, tokens or keys, perhaps beside a running daemon.
    Administrator,
}

pub fn is_postgres(url: &str) -> bool {
    url.starts_with("postgres://") || url.starts_with("postgresql://")
}

impl Store {
    /// Opens the database of a `sqlite:` or a `postgres:` URL, and brings its schema up to date.
    pub async fn open_url(url: &str, opener: Opener) -> Result<Self> {
        sqlx::any::install_default_drivers();
        match url.strip_prefix("sqlite://").or(url.strip_prefix("sqlite:")) {
            _ if is_postgres(url) => postgres::open(url).await,
            // The URL is not quoted, since it may hold a password.
            None => Err(Error::Config(
                "--database-url must be sqlite://PATH or postgres://USER@HOST/DATABASE".into(),
            )),
            Some(path) if path.is_empty() || path.contains('?') || path == ":memory:" => {
                Err(Error::Config("--database-url must name a file, with no options".into()))
            }
            Some(path) => Self::open_file(Path::new(path), opener).await,
        }
    }

    /// Creates the file if need be.
    pub async fn open_file(path: &Path, opener: Opener) -> Result<Self> {
        sqlx::any::install_default_drivers();
        sqlite::open(path, opener).await
    }

    /// Whether other daemons may be using it.
    pub fn is_shared(&self) -> bool {
        matches!(self.backend, Backend::Postgres { .. })
    }

    /// Reports what all replicas do to jobs. It never returns.
    pub(crate) async fn listen(&self, on_change: impl Fn(Change)) {
        match &self.backend {
            Backend::Postgres { options, .. } => postgres::listen(options, on_change).await,
            Backend::Sqlite { .. } => std::future::pending().await,
        }
    }

    /// Drops old versions of rows from SQLite's files. Returns false if a reader was in the way.
    pub(crate) async fn purge_log(&self) -> Result<bool> {
        if self.is_shared() { Ok(true) } else { sqlite::truncate_log(&self.writer).await }
    }

    pub async fn ping(&self) -> Result<()> {
        let asked = sqlx::query("SELECT 1 FROM secrets LIMIT 1").fetch_optional(&self.reader);
        tokio::time::timeout(Duration::from_secs(2), asked).await.map_err(|_| no_answer())??;
        Ok(())
    }

    pub async fn close(&self) {
        self.reader.close().await;
        self.writer.close().await;
    }
}

/// An enum that is stored as text.
macro_rules! stored_enum {
    ($name:ident { $($variant:ident = $text:literal),* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $name {
            $($variant),*
        }

        impl $name {
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text),*
                }
            }

            fn from_column(text: String) -> $crate::Result<Self> {
                match text.as_str() {
                    $($text => Ok(Self::$variant),)*
                    _ => Err($crate::Error::Database(format!("it has the unknown value {text:?}"))),
                }
            }
        }
    };
}

use stored_enum;
