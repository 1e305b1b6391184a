//! Refusals and faults, and their forms: a status, a message in a response, a stored failure.

use std::{collections::HashMap, error::Error as _, fmt, time::Duration};

use proverd_engine::EngineError;
use proverd_proto::v1::{self, ErrorReason};
use proverd_protocols::{Reason, Refusal};
use proverd_scheduler::Failure;
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

const PREFIX: &str = "ERROR_REASON_";
pub const RETRY_DELAY: Duration = Duration::from_secs(1);

pub type Result<T, E = Problem> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub code: Code,
    pub reason: ErrorReason,
    pub message: String,
    pub field: String,
    /// Set if storage is out of reach or a stored file is damaged, both of which can be waited out.
    pub is_outage: bool,
    /// The message with the names of hosts, buckets and paths in it, which no caller gets.
    pub private_message: Option<String>,
}

impl fmt::Display for Problem {
    /// For the log, and for the person who ran this process.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.private_message.as_ref().unwrap_or(&self.message))
    }
}

impl std::error::Error for Problem {}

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
        Unspecified => Code::Unknown,
    }
}

fn reason_named(name: &str) -> ErrorReason {
    ErrorReason::from_str_name(&format!("{PREFIX}{name}")).unwrap_or_default()
}

impl Problem {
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

    /// `file` says which one it is, as in "the key of the circuit transfer".
    pub fn damaged(file: impl fmt::Display, sha256: &str) -> Self {
        let message = format!(
            "the daemon's copy of {file} (SHA-256 {sha256}) is damaged or missing; send the file again, \
             as `proverd circuit add --replace` does"
        );
        Self { is_outage: true, ..Self::new(ErrorReason::StorageFault, message) }
    }

    fn outage(what: &str, error: impl fmt::Display) -> Self {
        let message = format!("the daemon's {what} failed, and its log says how; try again shortly");
        Self {
            is_outage: true,
            private_message: Some(error.to_string()),
            ..Self::new(ErrorReason::StorageFault, message)
        }
    }

    /// Logs a fault of the service, since its caller may be told less.
    pub fn log_if_fault(&self) {
        if matches!(self.reason, ErrorReason::StorageFault | ErrorReason::DeviceFault) {
            tracing::error!(reason = self.reason_name(), "{self}");
        }
    }

    pub fn bad_request(field: &str, message: impl fmt::Display) -> Self {
        Self::new(ErrorReason::BadRequest, message).in_field(field)
    }

    pub fn missing(field: &str) -> Self {
        Self::bad_request(field, format!("the field {field} is required"))
    }

    pub fn unsupported(field: &str, what: &str) -> Self {
        Self::new(ErrorReason::Unsupported, format!("this daemon does not support {what}")).in_field(field)
    }

    pub fn draining() -> Self {
        Self::new(ErrorReason::Draining, "the daemon is shutting down; try again shortly")
    }

    pub fn in_field(self, field: &str) -> Self {
        Self { field: field.into(), ..self }
    }

    pub fn is_retryable(&self) -> bool {
        matches!(self.code, Code::Unavailable | Code::ResourceExhausted)
    }

    /// Whether the request is at fault, and not the service.
    pub fn is_refusal(&self) -> bool {
        use Code::*;
        matches!(
            self.code,
            InvalidArgument
                | NotFound
                | AlreadyExists
                | FailedPrecondition
                | Unimplemented
                | OutOfRange
                | Unauthenticated
                | PermissionDenied
        )
    }

    pub fn reason_name(&self) -> &'static str {
        self.reason.as_str_name().trim_start_matches(PREFIX)
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        macro_rules! same_name {
            ($($name:ident)*) => {
                match refusal.reason {
                    $(Reason::$name => ErrorReason::$name),*
                }
            };
        }
        let reason = same_name!(
            WrongFileKind Truncated Malformed LimitExceeded OutOfRange NotOnCurve NotInSubgroup CurveMismatch
            ProtocolMismatch PublicCountMismatch WitnessLengthMismatch WitnessUnsatisfied KeyInvalid R1csMismatch
            InputMismatch AssertionFailed GeneratorInvalid GeneratorOutOfMemory GeneratorTimedOut
            HashNotNamed UnsupportedVersion
        );
        Self::new(reason, refusal.message).in_field(refusal.input)
    }
}

impl From<EngineError> for Problem {
    fn from(error: EngineError) -> Self {
        match error {
            EngineError::Cancelled(_) => Self::new(ErrorReason::Cancelled, error),
            EngineError::Busy => Self::new(ErrorReason::Overloaded, error),
            EngineError::TooLarge(_) => Self::new(ErrorReason::LimitExceeded, error),
            EngineError::Fault(_) => Self::new(ErrorReason::DeviceFault, error),
        }
    }
}

impl From<proverd_protocols::Error> for Problem {
    fn from(error: proverd_protocols::Error) -> Self {
        match error {
            proverd_protocols::Error::Refused(refusal) => refusal.into(),
            proverd_protocols::Error::Engine(error) => error.into(),
            // A stored file's source has put its own problem in the error.
            proverd_protocols::Error::Io(error) => error.downcast().unwrap_or_else(|error| {
                Self::new(ErrorReason::StorageFault, proverd_protocols::Error::Io(error))
            }),
        }
    }
}

impl From<proverd_scheduler::Error> for Problem {
    fn from(error: proverd_scheduler::Error) -> Self {
        use proverd_scheduler::Error::*;
        let reason = match error {
            BadRequest(_) | Config(_) => ErrorReason::BadRequest,
            NotFound(_) => ErrorReason::NotFound,
            WrongState(_) => ErrorReason::WrongState,
            DigestMismatch => ErrorReason::DigestMismatch,
            RequestIdConflict => ErrorReason::RequestIdConflict,
            Overloaded => ErrorReason::Overloaded,
            OverBudget { .. } => ErrorReason::OverMemoryBudget,
            NoSuchDevice(_) => ErrorReason::NoSuchDevice,
            OverQuota { .. } => ErrorReason::OverQuota,
            WitnessLost => ErrorReason::WitnessLost,
            Damaged { sha256 } => return Self::damaged("a file", &sha256),
            Database(_) => return Self::outage("database", error),
            Storage(_) => return Self::outage("storage", error),
        };
        Self::new(reason, error)
    }
}

impl From<prost::DecodeError> for Problem {
    fn from(error: prost::DecodeError) -> Self {
        Self::new(ErrorReason::StorageFault, format!("a stored record is damaged: {error}"))
    }
}

impl From<Problem> for Status {
    fn from(problem: Problem) -> Self {
        let mut details = ErrorDetails::with_error_info(problem.reason_name(), "proverd", HashMap::new());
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
        let reason = status
            .get_details_error_info()
            .map_or(ErrorReason::Unspecified, |info| reason_named(&info.reason));
        // Only a status made by this process has a source, and then the connection is what failed.
        match std::iter::successors(status.source(), |&cause| cause.source()).last() {
            Some(cause) => Self {
                code: Code::Unavailable,
                ..Self::new(reason, format!("the connection failed: {cause}"))
            },
            None => Self { code: status.code(), ..Self::new(reason, status.message()) },
        }
    }
}

impl From<Problem> for v1::Problem {
    fn from(problem: Problem) -> Self {
        let (reason, retryable) = (problem.reason_name().into(), problem.is_retryable());
        Self { code: problem.code as i32, reason, message: problem.message, field: problem.field, retryable }
    }
}

impl From<v1::Problem> for Problem {
    fn from(problem: v1::Problem) -> Self {
        let reason = reason_named(&problem.reason);
        Self { code: problem.code.into(), ..Self::new(reason, problem.message).in_field(&problem.field) }
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self { reason: problem.reason_name().into(), message: problem.message, field: problem.field }
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        Self::new(reason_named(&failure.reason), failure.message).in_field(&failure.field)
    }
}
