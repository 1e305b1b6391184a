//! Opening the database and running statements on it, whichever backend it has.

use std::{path::Path, sync::Arc, time::Duration};

use sqlx::{any::AnyRow, query};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use super::{
    health::{DatabaseHealth, Monitor, WRITE_CHECK},
    postgres::{self, Change, Postgres},
    requester::Requester,
    sqlite::{self, Opener, Sqlite},
    statement::{Answer, Statement},
    timeout::{InTime, no_answer},
    turns::{Turn, Turns},
};
use crate::error::{Error, Result};

/// The pause between two checks of the database's health.
const CHECK_INTERVAL: Duration = Duration::from_millis(500);

/// The connections to the database. Clones share them.
#[derive(Clone)]
pub struct Store {
    backend: Arc<Backend>,
    turns_to_read: Arc<Turns>,
    turns_to_write: Arc<Turns>,
    monitor: Arc<Monitor>,
}

enum Backend {
    Sqlite(Sqlite),
    Postgres(Box<Postgres>),
}

/// What a statement does, which on SQLite decides its pool.
#[derive(Clone, Copy)]
enum Access {
    Read,
    Write,
}

impl Backend {
    async fn run(&self, access: Access, statement: Statement) -> sqlx::Result<Answer> {
        match (self, access) {
            (Self::Sqlite(sqlite), Access::Read) => sqlite.read(statement).await,
            (Self::Sqlite(sqlite), Access::Write) => sqlite.write(statement).await,
            (Self::Postgres(postgres), _) => postgres.pool.run(statement).await,
        }
    }

    /// Asks whether the database answers, has its tables and takes writes. It waits for nobody's turn.
    async fn check(&self) -> sqlx::Result<Answer> {
        let time = match self {
            Self::Sqlite(_) => sqlite::CHECK_TIMEOUT,
            Self::Postgres(_) => postgres::CHECK_TIMEOUT,
        };
        timeout(time, self.run(Access::Write, query(WRITE_CHECK))).await.map_err(|_| no_answer())?
    }

    /// What the end of a statement shows of the database.
    fn diagnose(&self, answer: &sqlx::Result<Answer>) -> DatabaseHealth {
        let cause = match (self, answer) {
            (_, Ok(_)) => return DatabaseHealth::Up,
            (Self::Sqlite(_), Err(error)) => sqlite::diagnose(error),
            (Self::Postgres(_), Err(error)) => postgres::diagnose(error),
        };
        cause.unwrap_or(DatabaseHealth::Down)
    }
}

/// Whether a database's URL names a PostgreSQL server.
pub fn is_postgres(url: &str) -> bool {
    url.starts_with("postgres://") || url.starts_with("postgresql://")
}

impl Store {
    /// Opens the database of a `sqlite:` or a `postgres:` URL, and brings its schema up to date.
    pub async fn open_url(url: &str, opener: Opener) -> Result<Self> {
        if is_postgres(url) {
            let postgres = postgres::open(url).await?;
            let turns = Arc::new(Turns::new(postgres::CONNECTIONS as usize));
            return Ok(Self {
                backend: Arc::new(Backend::Postgres(Box::new(postgres))),
                turns_to_read: turns.clone(),
                turns_to_write: turns,
                monitor: Arc::new(Monitor::new()),
            });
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
        let sqlite = sqlite::open(path, opener).await?;
        Ok(Self {
            backend: Arc::new(Backend::Sqlite(sqlite)),
            turns_to_read: Arc::new(Turns::new(sqlite::READERS as usize)),
            turns_to_write: Arc::new(Turns::new(sqlite::WRITERS as usize)),
            monitor: Arc::new(Monitor::new()),
        })
    }

    /// Whether other daemons may be using it.
    pub fn is_shared(&self) -> bool {
        matches!(*self.backend, Backend::Postgres(_))
    }

    /// Reports what all replicas do to jobs. It never returns.
    pub(crate) async fn listen(&self, on_change: impl Fn(Change)) {
        match &*self.backend {
            Backend::Postgres(postgres) => postgres::listen(postgres, on_change).await,
            Backend::Sqlite(_) => std::future::pending().await,
        }
    }

    /// Drops old versions of rows from SQLite's files. Returns false if a reader was in the way.
    pub(crate) async fn purge_log(&self) -> Result<bool> {
        match &*self.backend {
            Backend::Postgres(_) => Ok(true),
            Backend::Sqlite(sqlite) => sqlite.truncate_log().await,
        }
    }

    /// Runs a statement for the current requester, once it is that requester's turn.
    async fn run(&self, access: Access, statement: Statement) -> Result<Answer> {
        let requester = Requester::current();
        let turns = match access {
            Access::Read => &self.turns_to_read,
            Access::Write => &self.turns_to_write,
        };
        if requester.is_daemon() {
            // The daemon waits through an outage, since a claim that it gave up might still take effect.
            let turn = turns.wait(&requester).await?;
            // Boxed, so that every future which makes a statement does not grow by those of both drivers.
            let running = Box::pin(self.run_in_turn(turn, access, statement));
            return self.monitor.watch_for_stall(running).await;
        }
        let turn = self.monitor.unless_given_up(turns.wait(&requester)).await?;
        // A statement keeps its connection busy when its caller hangs up, so it must keep its turn too.
        let store = self.clone();
        let task = tokio::spawn(async move {
            store.monitor.unless_given_up(store.run_in_turn(turn, access, statement)).await
        });
        task.await?
    }

    async fn run_in_turn(&self, _turn: Turn, access: Access, statement: Statement) -> Result<Answer> {
        let answer = self.backend.run(access, statement).in_time().await;
        self.monitor.note_statement(self.backend.diagnose(&answer));
        Ok(answer?)
    }

    /// Runs a statement that only reads, and returns its rows.
    pub(super) async fn read_all(&self, select: Statement) -> Result<Vec<AnyRow>> {
        Ok(self.run(Access::Read, select).await?.rows)
    }

    /// Runs a statement that only reads, and that gives one row at most.
    pub(super) async fn read_optional(&self, select: Statement) -> Result<Option<AnyRow>> {
        Ok(self.read_all(select).await?.pop())
    }

    /// Runs a statement that only reads, and that must give one row.
    pub(super) async fn read_one(&self, select: Statement) -> Result<AnyRow> {
        Ok(self.read_optional(select).await?.ok_or(sqlx::Error::RowNotFound)?)
    }

    /// Runs a statement that changes rows, and returns how many it changed.
    pub(super) async fn write(&self, statement: Statement) -> Result<u64> {
        Ok(self.run(Access::Write, statement).await?.changed_rows)
    }

    /// Runs a guarded change of one row. Returns false if the guard matched none.
    pub(super) async fn write_if(&self, statement: Statement) -> Result<bool> {
        Ok(self.write(statement).await? == 1)
    }

    /// Runs a statement that changes rows, and returns those of its `RETURNING` clause.
    pub(super) async fn write_returning(&self, statement: Statement) -> Result<Vec<AnyRow>> {
        Ok(self.run(Access::Write, statement).await?.rows)
    }

    /// Checks that the database answers, has its tables, and takes writes.
    pub async fn ping(&self) -> Result<()> {
        self.backend.check().await?;
        Ok(())
    }

    /// Keeps [`Self::health`] current. It never returns.
    pub async fn follow_health(&self) {
        loop {
            sleep(CHECK_INTERVAL).await;
            let start = Instant::now();
            let answer = self.backend.check().await;
            let shown = self.backend.diagnose(&answer);
            // A server that is only busy must not make all of its replicas unready at once. On SQLite the
            // readers' answers say nothing of the writer.
            if shown == DatabaseHealth::Down && self.is_shared() && self.monitor.has_answered_since(start) {
                continue;
            }
            let Some(health) = self.monitor.note_check(shown) else { continue };
            let error = answer.err().map(tracing::field::display);
            match health {
                DatabaseHealth::Up => tracing::info!("the database is up"),
                DatabaseHealth::Full => tracing::error!(error, "the database's disk is full"),
                DatabaseHealth::Failing => {
                    tracing::error!(error, "the database's statements fail or are stuck")
                }
                DatabaseHealth::ReadOnly => tracing::error!(error, "the database is read-only"),
                DatabaseHealth::Down => tracing::error!(error, "the database is down"),
            }
        }
    }

    /// The health of the database at the latest check.
    pub fn health(&self) -> DatabaseHealth {
        self.monitor.health()
    }

    /// A receiver that holds [`Self::health`], and wakes whenever that changes.
    pub fn health_changes(&self) -> watch::Receiver<DatabaseHealth> {
        self.monitor.changes()
    }

    /// Closes the connections, once their statements have ended.
    pub async fn close(&self) {
        match &*self.backend {
            Backend::Sqlite(sqlite) => sqlite.close().await,
            Backend::Postgres(postgres) => postgres.pool.close().await,
        }
    }
}
