//! PostgreSQL, for any number of replicas.

mod listen;
mod pool;
mod relay;
mod schema;
mod settings;
mod tls;

use std::time::Duration;

use sqlx::{ConnectOptions, postgres::PgConnectOptions};
use url::Url;

pub(crate) use self::listen::Change;
pub(super) use self::{
    listen::listen,
    pool::{CONNECTIONS, diagnose},
};
use self::{
    pool::Pool,
    relay::{Relay, Server},
    schema::failed,
    settings::{Settings, invalid_url},
};
use crate::error::Result;

/// The wait for the answer to a check of the server's health.
pub(super) const CHECK_TIMEOUT: Duration = Duration::from_secs(2);

/// An open PostgreSQL database.
pub(super) struct Postgres {
    pub pool: Pool,
    /// How the listener connects.
    options: PgConnectOptions,
    /// The relay that all connections go through, if they need one.
    _relay: Option<Relay>,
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

/// Connects to the database, and brings its schema up to date.
pub(super) async fn open(url: &str) -> Result<Postgres> {
    let (url, relay) = route(url).await?;
    let options = PgConnectOptions::from_url(&url).map_err(|_| invalid_url())?;
    // PgBouncer refuses this parameter, and no column holds a float.
    let options = options.extra_float_digits(None);
    schema::update(&options).await?;
    Ok(Postgres { pool: Pool::new(options.clone()), options, _relay: relay })
}
