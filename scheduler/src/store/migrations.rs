//! The migrations of each database, in order. sqlx keeps the checksum of each, so a released one never changes.
//!
//! They are listed by hand because `sqlx::migrate!` compiles sqlx and its drivers a second time, for the macro.

use sqlx::{
    SqlStr,
    migrate::{Migration, MigrationType, Migrator},
};

/// The migrations of a SQLite file.
pub(super) fn for_sqlite() -> Migrator {
    migrator(&[
        ("initial", include_str!("../../migrations/sqlite/0001_initial.sql")),
        ("tenant usage", include_str!("../../migrations/sqlite/0002_tenant_usage.sql")),
        ("earlier keys", include_str!("../../migrations/sqlite/0003_earlier_keys.sql")),
        ("token expiries", include_str!("../../migrations/sqlite/0004_token_expiries.sql")),
    ])
}

/// The migrations of a PostgreSQL database.
pub(super) fn for_postgres() -> Migrator {
    migrator(&[
        ("initial", include_str!("../../migrations/postgres/0001_initial.sql")),
        ("tenant usage", include_str!("../../migrations/postgres/0002_tenant_usage.sql")),
        ("earlier keys", include_str!("../../migrations/postgres/0003_earlier_keys.sql")),
        ("token expiries", include_str!("../../migrations/postgres/0004_token_expiries.sql")),
    ])
}

/// Numbers the scripts from 1. Each comes with its description, and runs in a transaction.
fn migrator(scripts: &[(&'static str, &'static str)]) -> Migrator {
    let outside_transaction = false;
    let migrations = (1..).zip(scripts).map(|(version, &(description, sql))| {
        let sql = SqlStr::from_static(sql);
        Migration::new(version, description.into(), MigrationType::Simple, sql, outside_transaction)
    });
    Migrator::with_migrations(migrations.collect())
}
