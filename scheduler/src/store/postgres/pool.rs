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
/// double the round trips; one after a pause still hides a restart.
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
    /// A connection that was made before this time is not used again.
    retired_at: Arc<Mutex<Instant>>,
}

impl Pool {
    pub(super) fn new(options: PgConnectOptions) -> Self {
        let retired_at = Arc::new(Mutex::new(Instant::now()));
        let connections = pool_options(retired_at.clone()).connect_lazy_with(options);
        Self { connections, retired_at }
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
        let mut retired_at = self.retired_at.lock();
        if retired_at.elapsed() >= MIN_RETIREMENT_INTERVAL {
            *retired_at = Instant::now();
        }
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

fn pool_options(retired_at: Arc<Mutex<Instant>>) -> PgPoolOptions {
    PgPoolOptions::new()
        .max_connections(CONNECTIONS)
        .acquire_timeout(CONNECT_TIMEOUT)
        .test_before_acquire(false)
        .after_connect(|link, _| Box::pin(async move { link.execute(SETTINGS).await.map(drop) }))
        .before_acquire(move |link, metadata| {
            let is_retired = metadata.age > retired_at.lock().elapsed();
            Box::pin(async move {
                if is_retired {
                    return Ok(false);
                }
                Ok(metadata.idle_for < PING_AFTER_IDLE || link.ping().await.is_ok())
            })
        })
}
