//! Failures that are not the user's fault.

use std::fmt::Display;

use proverd_proto::v1::ErrorReason;

use crate::problem::Problem;

/// A failure of the machine, or of a tool that a command runs.
pub fn system_fault(error: impl Display) -> Problem {
    Problem::new(ErrorReason::DeviceFault, error)
}

/// An answer that holds neither a verdict nor a problem.
pub fn no_verdict() -> Problem {
    Problem::new(ErrorReason::DeviceFault, "the daemon gave no verdict")
}
