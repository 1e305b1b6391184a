//! The database. Every change of state is one guarded statement, so the database decides each race.
//!
//! Statements go through `sqlx::Any` in the SQL that SQLite and PostgreSQL share. What is particular
//! to a backend is in its own module: how to connect, and its migrations.

mod circuits;
mod claims;
mod database;
mod job;
mod jobs;
mod migrations;
mod needs;
mod postgres;
mod secrets;
mod sqlite;
mod stored_enum;
mod tenants;
mod timeout;
mod uploads;

pub use self::{
    circuits::{CircuitRecord, CircuitState},
    database::{Store, is_postgres},
    job::{Ending, Failure, Job, JobState, NewJob, Success},
    needs::Needs,
    sqlite::Opener,
    tenants::{Role, Tenant, Token, TokenHash},
    uploads::Upload,
};
pub(crate) use self::{
    claims::{Line, QueuedJob},
    postgres::Change,
    secrets::SealedKey,
};
