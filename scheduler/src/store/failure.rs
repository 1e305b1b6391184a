//! Why a job failed, as it is stored.

use crate::error::Error;

/// The stable cause of a job's failure. The queue ends jobs for a few causes of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FailureReason {
    /// The job's deadline passed.
    DeadlineExceeded,
    /// Its witness can no longer be read.
    WitnessLost,
    /// Its result does not fit in its tenant's quota.
    OverQuota,
    /// Every attempt ended in a fault.
    AttemptsExhausted,
    /// There is a bug in proverd.
    Internal,
    /// A cause that only the executor understands, by its name. Make it with [`Self::from_name`].
    OfExecutor(Box<str>),
}

impl FailureReason {
    /// The causes that the queue itself gives.
    pub const OF_QUEUE: [Self; 5] =
        [Self::DeadlineExceeded, Self::WitnessLost, Self::OverQuota, Self::AttemptsExhausted, Self::Internal];

    /// Returns the cause that has this name.
    pub fn from_name(name: &str) -> Self {
        let own = Self::OF_QUEUE.into_iter().find(|reason| reason.name() == name);
        own.unwrap_or_else(|| Self::OfExecutor(name.into()))
    }

    /// The name that is stored, and that callers see.
    pub fn name(&self) -> &str {
        match self {
            Self::DeadlineExceeded => "DEADLINE_EXCEEDED",
            Self::WitnessLost => "WITNESS_LOST",
            Self::OverQuota => "OVER_QUOTA",
            Self::AttemptsExhausted => "ATTEMPTS_EXHAUSTED",
            Self::Internal => "INTERNAL",
            Self::OfExecutor(name) => name,
        }
    }
}

/// Why a job failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// The cause, for programs.
    pub reason: FailureReason,
    /// What went wrong and what to do, for people.
    pub message: String,
    /// The field of the request that is at fault, or nothing.
    pub field: String,
}

impl Failure {
    /// A failure that names no field.
    pub fn new(reason: FailureReason, message: impl ToString) -> Self {
        Self { reason, message: message.to_string(), field: String::new() }
    }

    /// The failure of a job whose deadline has passed.
    pub(crate) fn deadline() -> Self {
        Self::new(FailureReason::DeadlineExceeded, "the job's deadline passed")
    }

    /// The failure of a job whose witness none of the witness keys opens.
    pub(crate) fn witness_key_lost() -> Self {
        let message = "the job's witness was sealed under a witness key that is lost; submit it again, under a new request id";
        Self::new(FailureReason::WitnessLost, message)
    }

    /// The failure of a job whose executor panicked.
    pub(crate) fn panicked() -> Self {
        Self::new(FailureReason::Internal, Error::Panicked)
    }

    /// The failure of a job whose result would take its tenant past this many stored bytes.
    pub(crate) fn over_quota(quota: u64) -> Self {
        Self::new(FailureReason::OverQuota, Error::OverQuota { quota })
    }

    /// The failure of a job that has no attempt left.
    pub(crate) fn attempts_exhausted(last_fault: &str) -> Self {
        let message = format!("every attempt at the job ended in a fault; the last: {last_fault}");
        Self::new(FailureReason::AttemptsExhausted, message)
    }
}
