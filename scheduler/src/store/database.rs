//! Opening the database and running statements on it, whichever backend it has.

use std::{fs::File, path::Path, sync::Arc, time::Duration};

use sqlx::{
    Any, AnyPool,
    any::{AnyArguments, AnyRow},
    postgres::PgConnectOptions,
    query::Query,
};

use super::{
    postgres::{self, Change, Postgres, Relay},
    sqlite::{self, Opener, Sqlite},
    timeout::{InTime, no_answer},
};
use crate::error::{Error, Result};

const PING_TIMEOUT: Duration = Duration::from_secs(2);

/// A statement with its arguments bound.
type Statement<'q> = Query<'q, Any, AnyArguments>;

/// The connections to the database. Clones share them.
#[derive(Clone)]
pub struct Store {
    reader: AnyPool,
    writer: AnyPool,
    backend: Backend,
}

#[derive(Clone)]
enum Backend {
    Sqlite {
        /// A daemon holds the lock, so that there is no other.
        _lock: Option<Arc<File>>,
    },
    Postgres {
        options: Arc<PgConnectOptions>,
        _relay: Option<Arc<Relay>>,
    },
}

/// Whether a database's URL names a PostgreSQL server.
pub fn is_postgres(url: &str) -> bool {
    url.starts_with("postgres://") || url.starts_with("postgresql://")
}

impl Store {
    /// Opens the database of a `sqlite:` or a `postgres:` URL, and brings its schema up to date.
    pub async fn open_url(url: &str, opener: Opener) -> Result<Self> {
        sqlx::any::install_default_drivers();
        if is_postgres(url) {
            let Postgres { pool, options, relay } = postgres::open(url).await?;
            let backend = Backend::Postgres { options: Arc::new(options), _relay: relay.map(Arc::new) };
            return Ok(Self { reader: pool.clone(), writer: pool, backend });
        }
        let Some(path) = url.strip_prefix("sqlite://").or(url.strip_prefix("sqlite:")) else {
            // The URL is not quoted, since it may hold a password.
            return Err(Error::Config(
                "--database-url must be sqlite://PATH or postgres://USER@HOST/DATABASE".into(),
            ));
        };
        if path.is_empty() || path.contains('?') || path == ":memory:" {
            return Err(Error::Config("--database-url must name a file, with no options".into()));
        }
        Self::open_file(Path::new(path), opener).await
    }

    /// Opens a SQLite file, which is created if need be, and brings its schema up to date.
    pub async fn open_file(path: &Path, opener: Opener) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let Sqlite { reader, writer, lock } = sqlite::open(path, opener).await?;
        Ok(Self { reader, writer, backend: Backend::Sqlite { _lock: lock.map(Arc::new) } })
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

    /// Runs a statement that only reads, and returns its rows.
    pub(super) async fn read_all(&self, select: Statement<'_>) -> Result<Vec<AnyRow>> {
        Ok(select.fetch_all(&self.reader).in_time().await?)
    }

    /// Runs a statement that only reads, and returns its first row if it has one.
    pub(super) async fn read_optional(&self, select: Statement<'_>) -> Result<Option<AnyRow>> {
        Ok(select.fetch_optional(&self.reader).in_time().await?)
    }

    /// Runs a statement that only reads, and that must give a row.
    pub(super) async fn read_one(&self, select: Statement<'_>) -> Result<AnyRow> {
        Ok(select.fetch_one(&self.reader).in_time().await?)
    }

    /// Does what [`Self::read_one`] does, on the connections that write.
    pub(super) async fn read_back(&self, select: Statement<'_>) -> Result<AnyRow> {
        Ok(select.fetch_one(&self.writer).in_time().await?)
    }

    /// Runs a statement that changes rows, and returns how many it changed.
    pub(super) async fn write(&self, statement: Statement<'_>) -> Result<u64> {
        let done = statement.execute(&self.writer).in_time().await?;
        Ok(done.rows_affected())
    }

    /// Runs a guarded change of one row. Returns false if the guard matched none.
    pub(super) async fn write_if(&self, statement: Statement<'_>) -> Result<bool> {
        Ok(self.write(statement).await? == 1)
    }

    /// Runs a statement that changes rows, and returns those of its `RETURNING` clause.
    ///
    /// It fetches all rows even where there is at most one. `fetch_optional` would hand a row over before the
    /// commit, which can still fail.
    pub(super) async fn write_returning(&self, statement: Statement<'_>) -> Result<Vec<AnyRow>> {
        Ok(statement.fetch_all(&self.writer).in_time().await?)
    }

    /// Checks that the database answers, and has its tables.
    pub async fn ping(&self) -> Result<()> {
        let asked = sqlx::query("SELECT 1 FROM secrets LIMIT 1").fetch_optional(&self.reader);
        tokio::time::timeout(PING_TIMEOUT, asked).await.map_err(|_| no_answer())??;
        Ok(())
    }

    /// Closes the connections, once their statements have ended.
    pub async fn close(&self) {
        self.reader.close().await;
        self.writer.close().await;
    }
}
