//! The database. Every change of state is one guarded statement, so the database decides each race.
//!
//! Statements have the types of `sqlx::Any`, and are in the SQL that SQLite and PostgreSQL share. What is particular
//! to a backend is in its own module: how to connect, and its migrations.

mod circuits;
mod claims;
mod database;
mod earlier_keys;
mod failure;
mod health;
mod job;
mod jobs;
mod migrations;
mod needs;
mod postgres;
mod requester;
mod secrets;
mod sqlite;
mod statement;
mod stored_enum;
mod tenants;
mod timeout;
mod turns;
mod uploads;
mod usage;

pub use self::{
    circuits::{CircuitRecord, CircuitState},
    database::{Store, is_postgres},
    failure::{Failure, FailureReason},
    health::DatabaseHealth,
    job::{Ending, Job, JobPhase, JobState, NewJob, Success},
    needs::Needs,
    requester::{as_lookup, as_tenant, as_upkeep},
    sqlite::Opener,
    tenants::{Role, Tenant, Token, TokenHash},
    uploads::Upload,
    usage::Usage,
};
pub(crate) use self::{
    claims::{Line, QueuedJob},
    jobs::JOBS_PER_STATEMENT,
    postgres::Change,
    requester::as_urgent,
    secrets::SealedKey,
};
