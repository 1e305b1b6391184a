//! The database. Every change of state is one guarded statement, so the database decides each race.
//!
//! Statements go through `sqlx::Any` in the SQL that SQLite and PostgreSQL share. What is particular
//! to a backend is in its own module: how to connect, and its migrations.

mod circuits;
mod jobs;
mod sqlite;
mod uploads;

use std::{
    fs::File,
    path::Path,
    sync::Arc,
    time::{Duration, SystemTime},
};

use sqlx::AnyPool;

pub use self::{
    circuits::{CircuitRecord, CircuitState},
    jobs::{Ending, Failure, Job, JobState, NewJob, Success},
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

/// Statements that change rows use `execute` or `fetch_all`. `fetch_optional` would hand over a row
/// before the commit, which can still fail.
#[derive(Clone)]
pub struct Store {
    reader: AnyPool,
    writer: AnyPool,
    /// Held if no other daemon can be using the database.
    lock: Option<Arc<File>>,
}

impl Store {
    /// Opens the database of a `sqlite:` URL.
    pub async fn open_url(url: &str) -> Result<Self> {
        let Some(path) = url.strip_prefix("sqlite://").or(url.strip_prefix("sqlite:")) else {
            // The URL is not quoted, since it may hold a password.
            return Err(Error::Config("--database-url must be sqlite://PATH".into()));
        };
        if path.is_empty() || path.contains('?') || path == ":memory:" {
            return Err(Error::Config("--database-url must name a file, with no options".into()));
        }
        Self::open_file(Path::new(path)).await
    }

    /// Creates the file if need be, and brings its schema up to date.
    pub async fn open_file(path: &Path) -> Result<Self> {
        sqlx::any::install_default_drivers();
        sqlite::open(path).await
    }

    pub(crate) fn is_exclusive(&self) -> bool {
        self.lock.is_some()
    }

    /// Drops old versions of rows from the database's files. Returns false if a reader was in the way.
    pub(crate) async fn purge_log(&self) -> Result<bool> {
        sqlite::truncate_log(&self.writer).await
    }

    pub async fn ping(&self) -> Result<()> {
        sqlx::query("SELECT 1 FROM jobs LIMIT 1").fetch_optional(&self.reader).await?;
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
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
                    _ => Err($crate::Error::Storage(format!("the database has the unknown state {text:?}"))),
                }
            }
        }
    };
}

use stored_enum;
