//! Refusals and faults as callers see them, and their forms: a status, a message in a response, a stored
//! failure.

use std::{collections::HashMap, fmt};

use proverd_proto::{
    RETRY_DELAY,
    v1::{self, ErrorReason},
};
use proverd_runtime::Reason;
use proverd_scheduler::{Failure, FailureReason};
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

/// The domain of a status's `google.rpc.ErrorInfo`.
const ERROR_DOMAIN: &str = "proverd";

/// The result of anything in this crate that can be refused or fail.
pub type Result<T, E = Problem> = std::result::Result<T, E>;

/// A refusal or a fault, in the API's terms. It may come from this process or from a daemon.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The gRPC code. It follows from the reason, unless the problem came from a daemon or a connection.
    pub code: Code,
    /// The stable cause, for programs.
    pub reason: ErrorReason,
    /// The cause and the remedy, for people. Any caller may see it.
    pub message: String,
    /// The request field or the file at fault. It is empty if there is none.
    pub field: String,
    /// Set if storage is out of reach or a stored file is damaged, both of which can be waited out.
    pub is_outage: bool,
    /// The message with the names of hosts, buckets and paths in it, which no caller gets.
    pub private_message: Option<String>,
}

impl fmt::Display for Problem {
    /// Writes the fullest message, for the log and for the person who ran this process.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.private_message.as_ref().unwrap_or(&self.message))
    }
}

impl std::error::Error for Problem {}

impl Problem {
    /// Makes a problem with its reason's code, which names no field.
    pub fn new(reason: ErrorReason, message: impl fmt::Display) -> Self {
        Self {
            code: code_of(reason),
            reason,
            message: message.to_string(),
            field: String::new(),
            is_outage: false,
            private_message: None,
        }
    }

    /// Refuses a field or a flag whose value is not allowed.
    pub fn bad_request(field: &str, message: impl fmt::Display) -> Self {
        Self::new(ErrorReason::BadRequest, message).in_field(field)
    }

    /// Refuses the settings of this process.
    pub fn bad_config(message: impl fmt::Display) -> Self {
        Self::bad_request("config", message)
    }

    /// Refuses a request that lacks a required field.
    pub fn missing(field: &'static str) -> Self {
        proverd_runtime::Error::missing(field).into()
    }

    /// Turns work away because the daemon is shutting down.
    pub fn draining() -> Self {
        Self::new(ErrorReason::Draining, "the daemon is shutting down; try again shortly")
    }

    /// Reports a bug in proverd. A fault that no change to the code would prevent has another reason.
    pub fn internal(message: impl fmt::Display) -> Self {
        Self::new(ErrorReason::Internal, message)
    }

    /// Names the request field or the file at fault.
    pub fn in_field(self, field: &str) -> Self {
        Self { field: field.into(), ..self }
    }

    /// Whether the same request may succeed later.
    pub fn is_retryable(&self) -> bool {
        proverd_proto::is_retryable(self.code)
    }

    /// Whether the request is at fault, and not the service.
    pub fn is_refusal(&self) -> bool {
        proverd_proto::is_refusal(self.code)
    }

    /// The name of its reason as callers see it, such as `NOT_ON_CURVE`.
    pub fn reason_name(&self) -> &'static str {
        self.reason.short_name()
    }

    /// Logs a fault of the service, since its caller may be told less.
    pub fn log_if_fault(&self) {
        if matches!(self.reason, ErrorReason::StorageFault | ErrorReason::DeviceFault | ErrorReason::Internal)
        {
            tracing::error!(reason = self.reason_name(), "{self}");
        }
    }
}

/// Returns the one gRPC code that a reason has.
fn code_of(reason: ErrorReason) -> Code {
    use ErrorReason::*;
    match reason {
        BadRequest
        | WrongFileKind
        | Truncated
        | Malformed
        | LimitExceeded
        | OutOfRange
        | NotOnCurve
        | NotInSubgroup
        | CurveMismatch
        | ProtocolMismatch
        | PublicCountMismatch
        | WitnessLengthMismatch
        | WitnessUnsatisfied
        | KeyInvalid
        | R1csMismatch
        | NoContribution
        | InputMismatch
        | AssertionFailed
        | GeneratorInvalid
        | GeneratorOutOfMemory
        | GeneratorTimedOut
        | ForgeableKey
        | HashNotNamed
        | UnsupportedVersion
        | SelectorMismatch
        | NotTrusted
        | DigestMismatch => Code::InvalidArgument,
        NotFound => Code::NotFound,
        CircuitExists | RequestIdConflict => Code::AlreadyExists,
        WrongState | NoSuchDevice | OverMemoryBudget | OverQuota => Code::FailedPrecondition,
        Unauthenticated => Code::Unauthenticated,
        PermissionDenied => Code::PermissionDenied,
        Unsupported => Code::Unimplemented,
        Overloaded => Code::ResourceExhausted,
        Draining | StorageFault | DeviceFault => Code::Unavailable,
        DeadlineExceeded => Code::DeadlineExceeded,
        AttemptsExhausted => Code::Aborted,
        WitnessLost => Code::DataLoss,
        Cancelled => Code::Cancelled,
        Internal => Code::Internal,
        Unspecified => Code::Unknown,
    }
}

/// Returns the API's reason with the same name as the runtime's.
fn api_reason(reason: Reason) -> ErrorReason {
    macro_rules! same_name {
        ($($name:ident)*) => {
            match reason {
                $(Reason::$name => ErrorReason::$name),*
            }
        };
    }
    same_name!(
        BadRequest WrongFileKind Truncated Malformed LimitExceeded OutOfRange NotOnCurve NotInSubgroup
        CurveMismatch ProtocolMismatch PublicCountMismatch WitnessLengthMismatch WitnessUnsatisfied
        KeyInvalid R1csMismatch NoContribution ForgeableKey InputMismatch AssertionFailed GeneratorInvalid
        GeneratorOutOfMemory GeneratorTimedOut HashNotNamed UnsupportedVersion DigestMismatch NotFound
        RequestIdConflict WrongState NoSuchDevice OverMemoryBudget OverQuota Overloaded StorageFault
        DeviceFault WitnessLost Cancelled Internal SelectorMismatch NotTrusted
    )
}

impl From<proverd_runtime::Error> for Problem {
    fn from(error: proverd_runtime::Error) -> Self {
        let reason = api_reason(error.reason);
        Self {
            code: code_of(reason),
            reason,
            message: error.message,
            field: error.field.unwrap_or_default().into(),
            is_outage: error.is_outage,
            private_message: error.private_message,
        }
    }
}

/// Gives errors of the lower crates the reasons and the words that the runtime gives them.
macro_rules! from_through_runtime {
    ($($error:ty),*) => {$(
        impl From<$error> for Problem {
            fn from(error: $error) -> Self {
                proverd_runtime::Error::from(error).into()
            }
        }
    )*};
}

from_through_runtime!(
    proverd_engine::EngineError,
    proverd_protocols::Error,
    proverd_protocols::Refusal,
    proverd_scheduler::Error,
    tokio::task::JoinError
);

impl From<proverd_client::Error> for Problem {
    fn from(error: proverd_client::Error) -> Self {
        Self { code: error.code, field: error.field, ..Self::new(error.reason, error.message) }
    }
}

impl From<Problem> for Status {
    fn from(problem: Problem) -> Self {
        let mut details = ErrorDetails::with_error_info(problem.reason_name(), ERROR_DOMAIN, HashMap::new());
        if !problem.field.is_empty() {
            details.add_bad_request_violation(&problem.field, &problem.message);
        }
        if problem.is_retryable() {
            details.set_retry_info(Some(RETRY_DELAY));
        }
        problem.log_if_fault();
        Self::with_error_details(problem.code, problem.message, details)
    }
}

impl From<Status> for Problem {
    fn from(status: Status) -> Self {
        proverd_client::Error::from(status).into()
    }
}

impl From<Problem> for v1::Problem {
    fn from(problem: Problem) -> Self {
        Self {
            code: problem.code as i32,
            reason: problem.reason_name().into(),
            retryable: problem.is_retryable(),
            message: problem.message,
            field: problem.field,
        }
    }
}

impl From<v1::Problem> for Problem {
    fn from(problem: v1::Problem) -> Self {
        proverd_client::Error::from(problem).into()
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        let reason = FailureReason::from_name(problem.reason_name());
        Self { reason, message: problem.message, field: problem.field }
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        let reason = ErrorReason::from_short_name(failure.reason.name());
        Self::new(reason, failure.message).in_field(&failure.field)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_runtime_and_the_api_agree_on_every_reason() {
        for &reason in Reason::ALL {
            let problem = Problem::from(proverd_runtime::Error::new(reason, ""));
            assert_eq!(problem.reason_name(), reason.name());
            assert_eq!(problem.is_refusal(), reason.is_refusal(), "{reason:?}");
        }
    }

    #[test]
    fn the_api_has_every_reason_for_which_the_queue_fails_a_job() {
        for reason in FailureReason::OF_QUEUE {
            let problem = Problem::from(Failure::new(reason.clone(), ""));
            assert_eq!(problem.reason_name(), reason.name());
        }
    }

    #[tokio::test]
    async fn a_panic_is_internal_and_not_to_be_retried() {
        let panicked = tokio::task::spawn_blocking(|| panic!("on purpose")).await.unwrap_err();
        let problem = Problem::from(panicked);
        assert!(!problem.is_refusal());

        let status = Status::from(problem);
        assert_eq!(status.code(), Code::Internal);
        assert_eq!(status.get_details_error_info().unwrap().reason, "INTERNAL");
        assert!(status.get_details_retry_info().is_none());
    }
}
