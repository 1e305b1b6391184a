//! The runtime's one error type, and how the errors of the crates below become it.

use std::fmt;

use proverd_engine::EngineError;
use proverd_protocols::Refusal;
use proverd_scheduler::Digest;
use tokio::task::JoinError;

use crate::reason::Reason;

/// The result of anything in this crate that can be refused or fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refusal of a request, or a fault of the service.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The stable cause, for programs.
    pub reason: Reason,
    /// The cause and the remedy, for people. Any caller may see it.
    pub message: String,
    /// The request field or the file at fault, if there is one.
    pub field: Option<&'static str>,
    /// Set if storage is out of reach or a stored file is damaged, both of which can be waited out.
    pub is_outage: bool,
    /// The message with the names of hosts, buckets and paths in it, which no caller gets.
    pub private_message: Option<String>,
}

impl fmt::Display for Error {
    /// Writes the fullest message, for the log and for the person who ran this process.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.private_message.as_ref().unwrap_or(&self.message))
    }
}

impl std::error::Error for Error {}

impl Error {
    /// Makes an error that names no field.
    pub fn new(reason: Reason, message: impl fmt::Display) -> Self {
        Self { reason, message: message.to_string(), field: None, is_outage: false, private_message: None }
    }

    /// Refuses a field whose value is not allowed.
    pub fn bad_request(field: &'static str, message: impl fmt::Display) -> Self {
        Self::new(Reason::BadRequest, message).in_field(field)
    }

    /// Refuses a request that lacks a required field.
    pub fn missing(field: &'static str) -> Self {
        Self::bad_request(field, format!("the field {field} is required"))
    }

    /// Reports a task that panicked. The panic's own message goes only to the standard error.
    pub fn panicked() -> Self {
        Self::new(Reason::Internal, proverd_scheduler::Error::Panicked)
    }

    /// Reports a stored file that is damaged or missing.
    ///
    /// `file` says which one it is, as in "the key of the circuit transfer".
    pub fn damaged(file: impl fmt::Display, sha256: &Digest) -> Self {
        let message = format!(
            "the daemon's copy of {file} (SHA-256 {sha256}) is damaged or missing; send the file again, \
             as `proverd circuit add --replace` does"
        );
        Self { is_outage: true, ..Self::new(Reason::StorageFault, message) }
    }

    /// Reports that `part` of the storage failed, and keeps the cause from the caller.
    fn outage(part: &str, cause: impl fmt::Display) -> Self {
        let message = format!("the daemon's {part} failed, and its log says how; try again shortly");
        Self {
            is_outage: true,
            private_message: Some(cause.to_string()),
            ..Self::new(Reason::StorageFault, message)
        }
    }

    /// Names the request field or the file at fault.
    pub fn in_field(self, field: &'static str) -> Self {
        Self { field: Some(field), ..self }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::new(refusal.reason.into(), refusal.message).in_field(refusal.input)
    }
}

impl From<EngineError> for Error {
    fn from(error: EngineError) -> Self {
        let reason = match error {
            EngineError::Cancelled(_) => Reason::Cancelled,
            EngineError::Busy => Reason::Overloaded,
            EngineError::TooLarge(_) => Reason::LimitExceeded,
            EngineError::Fault(_) => Reason::DeviceFault,
            EngineError::Panicked => return Self::panicked(),
        };
        Self::new(reason, error)
    }
}

impl From<proverd_protocols::Error> for Error {
    fn from(error: proverd_protocols::Error) -> Self {
        match error {
            proverd_protocols::Error::Refused(refusal) => refusal.into(),
            proverd_protocols::Error::Engine(error) => error.into(),
            // A stored file's source puts an error of this type inside its I/O error.
            proverd_protocols::Error::Io(error) => match error.downcast::<Self>() {
                Ok(own) => own,
                Err(other) => Self::new(Reason::StorageFault, proverd_protocols::Error::Io(other)),
            },
        }
    }
}

impl From<proverd_scheduler::Error> for Error {
    fn from(error: proverd_scheduler::Error) -> Self {
        use proverd_scheduler::Error::*;
        let reason = match error {
            BadRequest(_) | Config(_) => Reason::BadRequest,
            NotFound(_) => Reason::NotFound,
            WrongState(_) => Reason::WrongState,
            DigestMismatch => Reason::DigestMismatch,
            RequestIdConflict => Reason::RequestIdConflict,
            Overloaded => Reason::Overloaded,
            OverBudget { .. } => Reason::OverMemoryBudget,
            NoSuchDevice(_) => Reason::NoSuchDevice,
            OverQuota { .. } => Reason::OverQuota,
            WitnessLost => Reason::WitnessLost,
            Panicked => return Self::panicked(),
            Damaged { sha256 } => return Self::damaged("a file", &sha256),
            Database(_) => return Self::outage("database", error),
            Storage(_) => return Self::outage("storage", error),
        };
        Self::new(reason, error)
    }
}

impl From<JoinError> for Error {
    fn from(error: JoinError) -> Self {
        if error.is_panic() {
            Self::panicked()
        } else {
            // The process is shutting down, which is no bug, and another one may do the work.
            Self::new(Reason::DeviceFault, "a worker was stopped")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_task_that_was_stopped_is_no_bug() {
        let task = tokio::spawn(std::future::pending::<()>());
        task.abort();
        let error = Error::from(task.await.unwrap_err());
        assert_eq!(error.reason, Reason::DeviceFault);
    }
}
