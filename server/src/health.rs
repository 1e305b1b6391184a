//! The daemon's health, as `/readyz`, the status page and the metrics tell it.

use proverd_scheduler::DatabaseHealth;

use crate::{disk::Disk, service::State};

/// The gravest thing that is wrong with the daemon, if anything is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Health {
    /// It is shutting down.
    Draining,
    /// Its database does not answer.
    DatabaseDown,
    /// Its database refuses writes.
    DatabaseReadOnly,
    /// It has yet to register the circuits of its config file.
    LoadingCircuits,
    /// The disk of its data directory has no room for uploads.
    DiskFull,
    /// Its database has run out of room, though the data directory has not.
    DatabaseFull,
    /// Its database answers, but some statements are stuck or meet faults of the disk.
    DatabaseFailing,
    /// Nothing is wrong.
    Serving,
}

impl Health {
    /// Every state, from the gravest down.
    pub const ALL: [Self; 8] = [
        Self::Draining,
        Self::DatabaseDown,
        Self::DatabaseReadOnly,
        Self::LoadingCircuits,
        Self::DiskFull,
        Self::DatabaseFull,
        Self::DatabaseFailing,
        Self::Serving,
    ];

    /// Finds the present health. It does not wait for the database.
    pub fn of(state: &State, disk: &Disk) -> Self {
        match state.store.health() {
            _ if state.draining.is_cancelled() => Self::Draining,
            DatabaseHealth::Down => Self::DatabaseDown,
            DatabaseHealth::ReadOnly => Self::DatabaseReadOnly,
            _ if !state.started.is_cancelled() => Self::LoadingCircuits,
            _ if disk.is_full() => Self::DiskFull,
            DatabaseHealth::Full => Self::DatabaseFull,
            DatabaseHealth::Failing => Self::DatabaseFailing,
            DatabaseHealth::Up => Self::Serving,
        }
    }

    /// Whether the daemon should be sent calls. While it can read its database, it still verifies and proves.
    pub fn is_ready(self) -> bool {
        matches!(self, Self::DiskFull | Self::DatabaseFull | Self::DatabaseFailing | Self::Serving)
    }

    /// The name that people are shown.
    pub fn name(self) -> &'static str {
        match self {
            Self::Draining => "draining",
            Self::DatabaseDown => "database down",
            Self::DatabaseReadOnly => "database read-only",
            Self::LoadingCircuits => "loading circuits",
            Self::DiskFull => "disk full",
            Self::DatabaseFull => "database full",
            Self::DatabaseFailing => "database failing",
            Self::Serving => "serving",
        }
    }
}
