//! Hearing what the replicas do to jobs, through PostgreSQL's notifications.

use std::{convert::Infallible, io::ErrorKind, time::Duration};

use sqlx::{
    Executor,
    postgres::{PgListener, PgNotification, PgPoolOptions},
};
use tokio::time::{sleep, timeout};

use super::Postgres;
use crate::{
    ids::JobId,
    store::{health::WRITE_CHECK, timeout::CONNECT_TIMEOUT},
};

/// The channel on which the schema's trigger sends a job's state and id.
const CHANNEL: &str = "proverd_jobs";
/// A quiet listener asks this often whether the server is still there, and still the one that takes writes.
const PING_INTERVAL: Duration = Duration::from_secs(15);
const RECONNECT_DELAY: Duration = Duration::from_secs(1);

/// What any replica, this one included, has done.
pub(crate) enum Change {
    /// The job with this id has been queued.
    Queued(JobId),
    /// The job with this id has another state or phase.
    Other(JobId),
    /// Changes may have been missed.
    Unknown,
}

impl Change {
    fn of(notification: &PgNotification) -> Self {
        match notification.payload().split_once(' ') {
            Some(("queued", id)) => Self::Queued(id.into()),
            Some((_, id)) => Self::Other(id.into()),
            None => Self::Unknown,
        }
    }
}

/// Reports each change, and connects again after a failure. It never returns.
///
/// Only this connection is always being read, so it is the first to learn of a restart, and warns the pool.
pub(in crate::store) async fn listen(postgres: &Postgres, on_change: impl Fn(Change)) {
    loop {
        let Err(error) = listen_until_failure(postgres, &on_change).await;
        postgres.pool.set_watched(false);
        tracing::warn!(%error, "the database's notifications were interrupted");
        sleep(RECONNECT_DELAY).await;
    }
}

async fn listen_until_failure(postgres: &Postgres, on_change: &impl Fn(Change)) -> sqlx::Result<Infallible> {
    let pool = PgPoolOptions::new()
        .max_connections(1)
        .acquire_timeout(CONNECT_TIMEOUT)
        .connect_lazy_with(postgres.options.clone());
    let mut listener = PgListener::connect_with(&pool).await?;
    // sqlx would otherwise tell of a lost connection only once it has another.
    listener.eager_reconnect(false);
    listener.listen(CHANNEL).await?;
    postgres.pool.set_watched(true);
    on_change(Change::Unknown);
    loop {
        let Ok(received) = timeout(PING_INTERVAL, listener.try_recv()).await else {
            let ping = timeout(CONNECT_TIMEOUT, listener.execute(WRITE_CHECK)).await;
            ping.unwrap_or(Err(sqlx::Error::PoolTimedOut))?;
            continue;
        };
        let notification = received?.ok_or(sqlx::Error::Io(ErrorKind::ConnectionReset.into()))?;
        on_change(Change::of(&notification));
    }
}
