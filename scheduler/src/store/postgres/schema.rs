//! Bringing the schema of a PostgreSQL database up to date.

use std::{convert::Infallible, time::Duration};

use sqlx::{
    Connection, Executor, PgConnection,
    migrate::{Migrate, MigrateError, Migrator},
    postgres::PgConnectOptions,
};
use tokio::{
    select,
    time::{sleep, timeout},
};

use crate::{
    error::{Error, Result},
    store::{migrations, timeout::no_answer},
};

/// The table in which sqlx lists the migrations that have run.
const MIGRATIONS_TABLE: &str = "_sqlx_migrations";
/// The wait for each step of a start, other than the migrations themselves.
const STEP_TIMEOUT: Duration = Duration::from_secs(10);
/// While the migrations run, the server is asked this often whether it is still there.
const PING_INTERVAL: Duration = Duration::from_secs(5);

/// Describes a failure to open the database, as an outage or as a bad setting.
pub(super) fn failed(error: sqlx::Error) -> Error {
    match error {
        sqlx::Error::Io(_) => Error::Database(format!("it does not answer: {error}")),
        _ => Error::Config(format!("the database: {error}")),
    }
}

async fn step<T>(work: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
    timeout(STEP_TIMEOUT, work).await.unwrap_or_else(|_| Err(no_answer())).map_err(failed)
}

/// Runs the migrations that have not run. If there are none, it needs no right but to read.
pub(super) async fn update(options: &PgConnectOptions) -> Result<()> {
    let migrator = migrations::for_postgres();
    let mut link = step(PgConnection::connect_with(options)).await?;
    if !is_current(&migrator, &mut link).await? {
        // It takes an advisory lock, so of replicas that start together one migrates and the others wait.
        // That may rightly take long, so it is given up only if the server stops answering.
        select! {
            migrated = migrator.run(&mut link) => migrated.map_err(migration_failed)?,
            Err(error) = ping_until_failure(options) => return Err(error),
        }
    }
    step(link.close()).await
}

/// Whether every migration has run. It refuses the schema of a newer version.
async fn is_current(migrator: &Migrator, link: &mut PgConnection) -> Result<bool> {
    let listed = timeout(STEP_TIMEOUT, link.list_applied_migrations(MIGRATIONS_TABLE)).await;
    // A new database has no such table. The migrator meets any other failure again, and names it.
    let Ok(applied) = listed.map_err(|_| failed(no_answer()))? else { return Ok(false) };
    if let Some(unknown) = applied.iter().find(|migration| !migrator.version_exists(migration.version)) {
        return Err(migration_failed(MigrateError::VersionMissing(unknown.version)));
    }
    let checksums = applied.iter().map(|migration| &migration.checksum);
    Ok(checksums.eq(migrator.iter().map(|migration| &migration.checksum)))
}

async fn ping_until_failure(options: &PgConnectOptions) -> Result<Infallible> {
    loop {
        sleep(PING_INTERVAL).await;
        tracing::info!("waiting for the database's schema to be migrated");
        let ping = async {
            let mut link = PgConnection::connect_with(options).await?;
            link.execute("SELECT 1").await?;
            link.close().await
        };
        // A refusal, as for too many connections, is an answer too.
        if let Err(outage @ Error::Database(_)) = step(ping).await {
            return Err(outage);
        }
    }
}

fn migration_failed(error: MigrateError) -> Error {
    match error {
        MigrateError::VersionMissing(_) => {
            Error::Config("a newer proverd wrote the database; run that version".into())
        }
        MigrateError::Execute(lost @ sqlx::Error::Io(_))
        | MigrateError::ExecuteMigration(lost @ sqlx::Error::Io(_), _) => failed(lost),
        other => Error::Config(format!("the database's schema could not be brought up to date: {other}")),
    }
}
