//! The ways in which a proof ends.

use proverd_proto::v1::ErrorReason;

use crate::problem::Problem;

/// What became of a request for a proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It gave a proof.
    Proved,
    /// The request was at fault.
    Refused,
    /// The service was at fault.
    Fault,
    /// The daemon was overloaded or draining, so it is to be tried again.
    Deferred,
    /// Its caller cancelled it, or went away.
    Cancelled,
    /// Its deadline passed.
    Expired,
}

impl Outcome {
    /// Every outcome, in the order of their numbers.
    pub const ALL: [Self; 6] =
        [Self::Proved, Self::Refused, Self::Fault, Self::Deferred, Self::Cancelled, Self::Expired];

    /// The name in logs, metrics and traces.
    pub fn name(self) -> &'static str {
        match self {
            Self::Proved => "proved",
            Self::Refused => "refused",
            Self::Fault => "fault",
            Self::Deferred => "deferred",
            Self::Cancelled => "cancelled",
            Self::Expired => "expired",
        }
    }
}

/// An outcome with its cause. It has no message, since one may quote a name from the inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ending {
    pub outcome: Outcome,
    /// A proof that was made has none.
    pub reason: Option<ErrorReason>,
}

impl Ending {
    pub const PROVED: Self = Self { outcome: Outcome::Proved, reason: None };
    pub const CANCELLED: Self = Self { outcome: Outcome::Cancelled, reason: Some(ErrorReason::Cancelled) };
    pub const PANICKED: Self = Self { outcome: Outcome::Fault, reason: Some(ErrorReason::Internal) };

    /// The ending of work that has failed.
    pub fn of_problem(problem: &Problem) -> Self {
        let outcome = match problem.reason {
            ErrorReason::Overloaded | ErrorReason::Draining => Outcome::Deferred,
            ErrorReason::DeadlineExceeded => Outcome::Expired,
            _ if problem.is_refusal() => Outcome::Refused,
            // A stream that its client has broken off fails with no reason.
            ErrorReason::Cancelled | ErrorReason::Unspecified => return Self::CANCELLED,
            _ => Outcome::Fault,
        };
        Self { outcome, reason: Some(problem.reason) }
    }

    /// The ending of work that has given this result.
    pub fn of<T>(result: &Result<T, Problem>) -> Self {
        result.as_ref().map_or_else(Self::of_problem, |_| Self::PROVED)
    }
}
