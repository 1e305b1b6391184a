//! PostgreSQL, for any number of replicas.

mod relay;
mod settings;

use std::{sync::Arc, time::Duration};

use sqlx::{
    ConnectOptions, Connection, Executor, PgConnection,
    any::AnyPoolOptions,
    migrate::MigrateError,
    postgres::{PgConnectOptions, PgListener, PgPoolOptions},
};
use url::Url;

pub(super) use self::relay::Relay;
use self::{relay::Server, settings::Settings};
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

/// The URL is never quoted, since it may hold a password.
fn invalid_url() -> Error {
    Error::Config("--database-url is not a valid PostgreSQL URL".into())
}

fn failed(error: sqlx::Error) -> Error {
    match error {
        sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut => {
            Error::Database(format!("it does not answer: {error}"))
        }
        _ => Error::Config(format!("the database: {error}")),
    }
}

/// The URL for sqlx, and the relay that it leads to if it needs one.
async fn route(url: &str) -> Result<(Url, Option<Relay>)> {
    let Settings { mut url, private_trust } = Settings::read(url, |name| std::env::var(name).ok())?;
    let direct = PgConnectOptions::from_url(&url).map_err(|_| invalid_url())?;
    let is_socket = direct.get_socket().is_some() || direct.get_host().starts_with('/');
    let Some(trust) = private_trust.filter(|_| !is_socket) else { return Ok((url, None)) };
    let host = direct.get_host().trim_matches(['[', ']']).to_owned();
    let relay = Relay::start(Server { host, port: direct.get_port(), trust }).await.map_err(failed)?;
    // Later parameters take the place of earlier ones.
    url.query_pairs_mut()
        .append_pair("host", &relay.folder().to_string_lossy())
        .append_pair("sslmode", "disable");
    Ok((url, Some(relay)))
}

pub(super) async fn open(url: &str) -> Result<Store> {
    let (url, relay) = route(url).await?;
    let options = PgConnectOptions::from_url(&url).map_err(|_| invalid_url())?;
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
    let pool = pool.connect(url.as_str()).await.map_err(failed)?;
    let backend = Backend::Postgres { options: options.into(), _relay: relay.map(Arc::new) };
    Ok(Store { reader: pool.clone(), writer: pool, backend })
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
