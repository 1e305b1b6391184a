//! The pool of connections to PostgreSQL.
//!
//! It is not an `AnyPool`, whose connections send the parameter `extra_float_digits`, which PgBouncer refuses.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures::StreamExt;
use parking_lot::Mutex;
use sqlx::{
    Connection, Either, Execute, Executor, PgPool, Postgres,
    any::AnyRow,
    pool::PoolConnection,
    postgres::{PgArguments, PgConnectOptions, PgPoolOptions},
};
use tokio::time::timeout;

use crate::store::{
    health::DatabaseHealth,
    statement::{Answer, Statement},
    timeout::CONNECT_TIMEOUT,
};

/// The size of a replica's pool. Its listener has one connection more.
pub(in crate::store) const CONNECTIONS: u32 = 8;
/// A connection that has been idle this long is pinged before it is used. A ping for each statement would
/// double the round trips.
const PING_AFTER_IDLE: Duration = Duration::from_millis(200);
/// While the server stays read-only, the connections are replaced no more often than this.
const MIN_RETIREMENT_INTERVAL: Duration = Duration::from_secs(1);
/// The settings of each connection. A commit is on the disk before it is acknowledged, whatever the server's
/// default. A guard that has waited for a lock must see what was committed meanwhile, hence the isolation.
///
/// A queue is mostly empty when its statistics are taken, and the planner would then read and sort all of a
/// burst for each claim. Forbidding a sort inflates a plan's cost, which must not set off the JIT.
const SETTINGS: &str = "SET statement_timeout = '30s'; SET enable_sort = off; SET jit = off;
    SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'local', false) WHERE current_setting('synchronous_commit') = 'off'";

/// The SQLSTATE `read_only_sql_transaction`.
const READ_ONLY: &str = "25006";
/// The SQLSTATE `disk_full`.
const DISK_FULL: &str = "53100";
/// The SQLSTATEs `io_error`, `data_corrupted` and `index_corrupted`.
const DISK_FAULTS: [&str; 3] = ["58030", "XX001", "XX002"];

/// What a statement's failure shows of the server, if it is the server's fault.
pub(in crate::store) fn diagnose(error: &sqlx::Error) -> Option<DatabaseHealth> {
    match &*error.as_database_error()?.code()? {
        READ_ONLY => Some(DatabaseHealth::ReadOnly),
        DISK_FULL => Some(DatabaseHealth::Full),
        code if DISK_FAULTS.contains(&code) => Some(DatabaseHealth::Failing),
        _ => None,
    }
}

/// The connections for a replica's statements, which are made as they are needed.
pub(in crate::store) struct Pool {
    connections: PgPool,
    doubts: Arc<Mutex<Doubts>>,
}

/// What is known against the idle connections.
#[derive(Clone, Copy)]
struct Doubts {
    /// A connection that was made before this time is not used again.
    retired_at: Instant,
    /// Since when the listener has been connected, if it is. It learns of a restart at once, which an idle
    /// connection does not, and a restart can take less than [`PING_AFTER_IDLE`].
    watched_since: Option<Instant>,
}

impl Doubts {
    /// Whether the server may have closed a connection that has been idle for this long.
    fn may_be_closed(self, idle_for: Duration) -> bool {
        let was_watched = self.watched_since.is_some_and(|since| idle_for <= since.elapsed());
        idle_for >= PING_AFTER_IDLE || !was_watched
    }
}

impl Pool {
    pub(super) fn new(options: PgConnectOptions) -> Self {
        let doubts = Arc::new(Mutex::new(Doubts { retired_at: Instant::now(), watched_since: None }));
        let connections = pool_options(doubts.clone()).connect_lazy_with(options);
        Self { connections, doubts }
    }

    /// Runs a statement on the next free connection.
    pub(in crate::store) async fn run(&self, mut statement: Statement) -> sqlx::Result<Answer> {
        let arguments = statement.take_arguments().map_err(sqlx::Error::Encode)?.unwrap_or_default();
        let arguments: PgArguments = arguments.convert_into().map_err(sqlx::Error::Encode)?;
        let mut busy = BusyConnection(Some(self.connections.acquire().await?));
        let connection = busy.0.as_mut().expect("it has just been put there");
        let parts = connection.fetch_many(sqlx::query_with(statement.sql(), arguments));
        let parts = parts.map(|part| match part? {
            Either::Left(done) => Ok(Either::Left(done.into())),
            Either::Right(row) => Ok(Either::Right(AnyRow::try_from(&row)?)),
        });
        let answer = Answer::collect(parts).await;
        busy.release();
        if answer.as_ref().err().and_then(diagnose) == Some(DatabaseHealth::ReadOnly) {
            self.retire_connections();
        }
        answer
    }

    /// Has all connections replaced. After a failover they lead to the old primary, and new ones may not.
    fn retire_connections(&self) {
        let mut doubts = self.doubts.lock();
        if doubts.retired_at.elapsed() >= MIN_RETIREMENT_INTERVAL {
            doubts.retired_at = Instant::now();
        }
    }

    /// Records whether the listener is connected. While it is not, every connection is pinged before it is used.
    pub(super) fn set_watched(&self, is_watched: bool) {
        self.doubts.lock().watched_since = is_watched.then(Instant::now);
    }

    /// Closes the connections, once their statements have ended.
    pub(in crate::store) async fn close(&self) {
        self.connections.close().await;
    }
}

/// A connection whose statement has not been answered yet.
///
/// If the statement is given up on, sqlx waits for its answer for ever, and the connection keeps its place in
/// the pool. Dropping this waits only for a while, and then closes the connection.
struct BusyConnection(Option<PoolConnection<Postgres>>);

impl BusyConnection {
    /// Gives the connection back to the pool, once its statement has been answered.
    fn release(mut self) {
        self.0 = None;
    }
}

impl Drop for BusyConnection {
    fn drop(&mut self) {
        let Some(mut connection) = self.0.take() else { return };
        tokio::spawn(async move {
            let answer = timeout(CONNECT_TIMEOUT, connection.ping()).await;
            if answer.is_err() {
                drop(connection.detach());
            }
        });
    }
}

fn pool_options(doubts: Arc<Mutex<Doubts>>) -> PgPoolOptions {
    PgPoolOptions::new()
        .max_connections(CONNECTIONS)
        .acquire_timeout(CONNECT_TIMEOUT)
        .test_before_acquire(false)
        .after_connect(|link, _| Box::pin(async move { link.execute(SETTINGS).await.map(drop) }))
        .before_acquire(move |link, metadata| {
            let doubts = *doubts.lock();
            let is_retired = metadata.age > doubts.retired_at.elapsed();
            Box::pin(async move {
                if is_retired {
                    return Ok(false);
                }
                Ok(!doubts.may_be_closed(metadata.idle_for) || link.ping().await.is_ok())
            })
        })
}
