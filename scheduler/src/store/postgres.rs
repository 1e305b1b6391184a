//! PostgreSQL, for any number of replicas.

use std::time::Duration;

use sqlx::{
    Connection, Executor, PgConnection,
    any::AnyPoolOptions,
    migrate::MigrateError,
    postgres::{PgConnectOptions, PgListener, PgPoolOptions},
};

use super::{Backend, Store, no_answer};
use crate::{Error, Result};

/// With the listener's, a replica has one more.
const CONNECTIONS: u32 = 8;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A commit is on the disk before it is acknowledged, whatever the server's default.
///
/// A queue is mostly empty when its statistics are taken, and the planner would then read and sort all of
/// a burst for each claim. Forbidding a sort inflates a plan's cost, which must not set off the JIT.
const SETTINGS: &str = "SET statement_timeout = '30s'; SET enable_sort = off; SET jit = off;
    SELECT set_config('synchronous_commit', 'local', false) WHERE current_setting('synchronous_commit') = 'off'";
/// A quiet listener asks this often whether the server is still there.
const LISTENER_PING: Duration = Duration::from_secs(15);

pub(super) async fn open(url: &str) -> Result<Store> {
    // The URL is never quoted, since it may hold a password.
    let options: PgConnectOptions =
        url.parse().map_err(|_| Error::Config("--database-url is not a valid PostgreSQL URL".into()))?;
    let failed = |error: sqlx::Error| match error {
        sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut => {
            Error::Storage(format!("the database does not answer: {error}"))
        }
        _ => Error::Config(format!("the database: {error}")),
    };
    let connect = tokio::time::timeout(2 * CONNECT_TIMEOUT, PgConnection::connect_with(&options)).await;
    let mut first = connect.unwrap_or(Err(sqlx::Error::PoolTimedOut)).map_err(failed)?;
    // It takes an advisory lock, so of replicas that start together one migrates and the others wait.
    sqlx::migrate!("migrations/postgres").run(&mut first).await.map_err(|error| match error {
        MigrateError::VersionMissing(_) => {
            Error::Config("a newer proverd wrote the database; run that version".into())
        }
        other => Error::Config(format!("the database: {other}")),
    })?;
    first.close().await?;

    let pool = AnyPoolOptions::new()
        .max_connections(CONNECTIONS)
        .acquire_timeout(CONNECT_TIMEOUT)
        .test_before_acquire(false);
    let pool = pool.after_connect(|link, _| Box::pin(async move { link.execute(SETTINGS).await.map(drop) }));
    // A ping for each statement would double the round trips; one after a pause still hides a restart.
    let pool = pool.before_acquire(|link, known| {
        Box::pin(async move { Ok(known.idle_for < Duration::from_millis(200) || link.ping().await.is_ok()) })
    });
    // sqlx would wait for ever on a connection whose statement was given up on, and keep its place.
    let pool = pool.after_release(|link, _| {
        Box::pin(async move {
            tokio::time::timeout(CONNECT_TIMEOUT, link.ping()).await.map_err(|_| no_answer())?.map(|()| true)
        })
    });
    let pool = pool.connect(url).await.map_err(failed)?;
    Ok(Store { reader: pool.clone(), writer: pool, backend: Backend::Postgres(options.into()) })
}

/// What any replica, this one included, has done.
pub(crate) enum Change<'a> {
    Queued(&'a str),
    /// The job's state or phase.
    Other(&'a str),
    /// Changes may have been missed.
    Unknown,
}

/// Never returns.
pub(super) async fn listen(options: &PgConnectOptions, on_change: impl Fn(Change)) {
    loop {
        let Err(error): sqlx::Result<std::convert::Infallible> = async {
            let pool = PgPoolOptions::new()
                .max_connections(1)
                .acquire_timeout(CONNECT_TIMEOUT)
                .connect_lazy_with(options.clone());
            let mut listener = PgListener::connect_with(&pool).await?;
            listener.listen("proverd_jobs").await?;
            on_change(Change::Unknown);
            loop {
                let Ok(next) = tokio::time::timeout(LISTENER_PING, listener.try_recv()).await else {
                    let ping = tokio::time::timeout(CONNECT_TIMEOUT, listener.execute("SELECT 1")).await;
                    ping.unwrap_or(Err(sqlx::Error::PoolTimedOut))?;
                    continue;
                };
                on_change(match next?.as_ref().and_then(|notice| notice.payload().split_once(' ')) {
                    Some(("queued", id)) => Change::Queued(id),
                    Some((_, id)) => Change::Other(id),
                    None => Change::Unknown,
                });
            }
        }
        .await;
        tracing::warn!(%error, "the database's notifications were interrupted");
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}
