//! What both ends of a call agree on about its failure.

use std::{error::Error, iter, time::Duration};

use tonic::Code;

use crate::v1::ErrorReason;

/// How long a client should wait before it repeats a call that may be retried.
pub const RETRY_DELAY: Duration = Duration::from_secs(1);

const REASON_PREFIX: &str = "ERROR_REASON_";

impl ErrorReason {
    /// Returns the name that errors carry, which lacks the enum's prefix: `NOT_ON_CURVE`, for one.
    pub fn short_name(self) -> &'static str {
        self.as_str_name().trim_start_matches(REASON_PREFIX)
    }

    /// Finds a reason by its [short name](Self::short_name). A name that is not known gives `Unspecified`.
    pub fn from_short_name(name: &str) -> Self {
        Self::from_str_name(&format!("{REASON_PREFIX}{name}")).unwrap_or_default()
    }
}

/// Returns whether a call that failed with this code may succeed later, unchanged.
pub fn is_retryable(code: Code) -> bool {
    matches!(code, Code::Unavailable | Code::ResourceExhausted)
}

/// Returns whether this code means that the request is at fault, and not the service.
pub fn is_refusal(code: Code) -> bool {
    matches!(
        code,
        Code::InvalidArgument
            | Code::NotFound
            | Code::AlreadyExists
            | Code::FailedPrecondition
            | Code::Unimplemented
            | Code::OutOfRange
            | Code::Unauthenticated
            | Code::PermissionDenied
    )
}

/// Returns the last of an error's sources, if it has any. In a transport error, only that one says
/// what went wrong.
pub fn root_cause(error: &dyn Error) -> Option<&(dyn Error + 'static)> {
    iter::successors(error.source(), |&cause| cause.source()).last()
}
