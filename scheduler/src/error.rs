//! The ways in which the scheduler refuses or fails.

use proverd_engine::DeviceKind;

use crate::ids::Digest;

/// A result whose error is the scheduler's by default.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the scheduler refused a request, or failed at it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The request is wrong whatever the state of the daemon.
    #[error("{0}")]
    BadRequest(String),
    /// The tenant has no such thing. It holds the kind of thing, such as "job".
    #[error("there is no such {0}")]
    NotFound(&'static str),
    /// The thing exists, but its state does not allow the request.
    #[error("{0}")]
    WrongState(&'static str),
    /// An artifact's bytes do not have the digest that was stated for them.
    #[error("the uploaded bytes do not have the stated SHA-256, and were discarded; did the file change?")]
    DigestMismatch,
    /// A request id came again with another request.
    #[error("the request id was already used with another request; choose a new one")]
    RequestIdConflict,
    /// A queue is full.
    #[error("too much work is waiting; try again shortly")]
    Overloaded,
    /// The work would not fit in the memory budget even alone. Both numbers are bytes.
    #[error("the work needs about {} MiB but the memory budget leaves {} MiB; raise --memory-budget", needed >> 20, budget >> 20)]
    OverBudget { needed: u64, budget: u64 },
    /// The work is pinned to a kind of device that the pool cannot offer.
    #[error("there is no {0} device in the pool, or each one is drained")]
    NoSuchDevice(DeviceKind),
    /// An upload or a job's result would take its tenant over the quota of stored bytes.
    #[error(
        "the tenant's files and results would pass its quota of {quota} bytes; delete jobs, let unused files expire, or ask for more"
    )]
    OverQuota { quota: u64 },
    /// A stored artifact does not have its digest any more.
    #[error("the stored file with SHA-256 {sha256} is damaged or missing")]
    Damaged { sha256: Digest },
    /// A stored witness cannot be read or decrypted.
    #[error(
        "the stored witness is damaged, missing, or sealed under a witness key that is lost; submit it again"
    )]
    WitnessLost,
    /// The database failed. The cause may name hosts and paths, so it is for the operator alone.
    #[error("the database failed: {0}")]
    Database(String),
    /// The object store failed. The cause may name buckets and paths, so it is for the operator alone.
    #[error("storage failed: {0}")]
    Storage(String),
    /// The daemon cannot start with these settings.
    #[error("{0}")]
    Config(String),
    /// A task panicked. That is a bug, and no fault of the request, a device or the storage.
    #[error("a worker panicked; this is a bug in proverd, so please report it")]
    Panicked,
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error.to_string())
    }
}

impl From<object_store::Error> for Error {
    fn from(error: object_store::Error) -> Self {
        Self::Storage(error.to_string())
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        if error.is_panic() {
            return Self::Panicked;
        }
        // The runtime is shutting down. As in an outage, the work may succeed later.
        Self::Storage(error.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_a_task_that_panicked_counts_as_a_bug() {
        let panicked = tokio::spawn(async { panic!("as the test asked") });
        assert_eq!(Error::from(panicked.await.unwrap_err()), Error::Panicked);

        let aborted = tokio::spawn(std::future::pending::<()>());
        aborted.abort();
        assert!(matches!(Error::from(aborted.await.unwrap_err()), Error::Storage(_)));
    }
}
