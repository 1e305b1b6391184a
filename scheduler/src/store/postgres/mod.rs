//! PostgreSQL, for any number of replicas.

mod listen;
mod relay;
mod settings;
mod tls;

use std::time::Duration;

use sqlx::{
    AnyPool, ConnectOptions, Connection, Executor, PgConnection, any::AnyPoolOptions, migrate::MigrateError,
    postgres::PgConnectOptions,
};
use tokio::time::timeout;
use url::Url;

pub(crate) use self::listen::Change;
pub(super) use self::{listen::listen, relay::Relay};
use self::{
    relay::Server,
    settings::{Settings, invalid_url},
};
use super::migrations;
use super::timeout::{CONNECT_TIMEOUT, no_answer};
use crate::error::{Error, Result};

/// The size of a replica's pool. Its listener has one connection more.
const CONNECTIONS: u32 = 8;
/// A connection that has been idle this long is pinged before it is used. A ping for each statement would
/// double the round trips; one after a pause still hides a restart.
const PING_AFTER_IDLE: Duration = Duration::from_millis(200);
/// The settings of each connection. A commit is on the disk before it is acknowledged, whatever the server's
/// default.
///
/// A queue is mostly empty when its statistics are taken, and the planner would then read and sort all of a
/// burst for each claim. Forbidding a sort inflates a plan's cost, which must not set off the JIT.
const SETTINGS: &str = "SET statement_timeout = '30s'; SET enable_sort = off; SET jit = off;
    SELECT set_config('synchronous_commit', 'local', false) WHERE current_setting('synchronous_commit') = 'off'";

/// An open PostgreSQL database.
pub(super) struct Postgres {
    pub pool: AnyPool,
    /// How the listener connects.
    pub options: PgConnectOptions,
    /// The relay that all connections go through, if they need one.
    pub relay: Option<Relay>,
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
    let trust = match private_trust {
        Some(trust) if !is_socket => trust,
        _ => return Ok((url, None)),
    };
    let host = direct.get_host().trim_matches(['[', ']']).to_owned();
    let relay = Relay::start(Server { host, port: direct.get_port(), trust }).await.map_err(failed)?;
    // Later parameters take the place of earlier ones.
    url.query_pairs_mut()
        .append_pair("host", &relay.folder().to_string_lossy())
        .append_pair("sslmode", "disable");
    Ok((url, Some(relay)))
}

/// Connects to the database, and runs the migrations.
pub(super) async fn open(url: &str) -> Result<Postgres> {
    let (url, relay) = route(url).await?;
    let options = PgConnectOptions::from_url(&url).map_err(|_| invalid_url())?;
    migrate(&options).await?;
    let pool = pool_options().connect(url.as_str()).await.map_err(failed)?;
    Ok(Postgres { pool, options, relay })
}

async fn migrate(options: &PgConnectOptions) -> Result<()> {
    let connected = timeout(2 * CONNECT_TIMEOUT, PgConnection::connect_with(options)).await;
    let mut link = connected.unwrap_or(Err(sqlx::Error::PoolTimedOut)).map_err(failed)?;
    // It takes an advisory lock, so of replicas that start together one migrates and the others wait.
    migrations::for_postgres().run(&mut link).await.map_err(|error| match error {
        MigrateError::VersionMissing(_) => {
            Error::Config("a newer proverd wrote the database; run that version".into())
        }
        other => Error::Config(format!("the database: {other}")),
    })?;
    link.close().await?;
    Ok(())
}

fn pool_options() -> AnyPoolOptions {
    AnyPoolOptions::new()
        .max_connections(CONNECTIONS)
        .acquire_timeout(CONNECT_TIMEOUT)
        .test_before_acquire(false)
        .after_connect(|link, _| Box::pin(async move { link.execute(SETTINGS).await.map(drop) }))
        .before_acquire(|link, metadata| {
            Box::pin(async move {
                if metadata.idle_for < PING_AFTER_IDLE {
                    return Ok(true);
                }
                Ok(link.ping().await.is_ok())
            })
        })
        // sqlx would wait for ever on a connection whose statement was given up on, and keep its place.
        .after_release(|link, _| {
            Box::pin(async move {
                timeout(CONNECT_TIMEOUT, link.ping()).await.map_err(|_| no_answer())??;
                Ok(true)
            })
        })
}
