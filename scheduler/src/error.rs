use proverd_engine::DeviceKind;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    BadRequest(String),
    #[error("there is no such {0}")]
    NotFound(&'static str),
    #[error("{0}")]
    WrongState(&'static str),
    #[error("the uploaded bytes do not have the stated SHA-256, and were discarded; did the file change?")]
    DigestMismatch,
    #[error("the request id was already used with another request; choose a new one")]
    RequestIdConflict,
    #[error("too much work is waiting; try again shortly")]
    Overloaded,
    #[error("the work needs about {} MiB but the memory budget leaves {} MiB; raise --memory-budget", needed >> 20, budget >> 20)]
    OverBudget { needed: u64, budget: u64 },
    #[error("there is no {0} device in the pool, or each one is drained")]
    NoSuchDevice(DeviceKind),
    #[error("the tenant's files would pass its quota of {quota} bytes; remove circuits, or ask for more")]
    OverQuota { quota: u64 },
    #[error("the stored file with SHA-256 {sha256} is damaged or missing")]
    Damaged { sha256: String },
    #[error(
        "the stored witness is damaged, missing, or sealed under a witness key that is lost; submit it again"
    )]
    WitnessLost,
    /// This and the next may name hosts, buckets and paths, so their causes are for the operator alone.
    #[error("the database failed: {0}")]
    Database(String),
    #[error("storage failed: {0}")]
    Storage(String),
    /// The daemon cannot start with these settings.
    #[error("{0}")]
    Config(String),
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
        Self::Storage(error.to_string())
    }
}
