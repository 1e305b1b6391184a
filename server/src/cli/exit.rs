//! The exit status of a command.

use std::process::ExitCode;

use proverd_proto::v1::{ErrorReason, Verdict};

use super::fault::no_verdict;
use crate::problem::{Problem, Result};

/// How a command ended, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    /// The work was done, or all that was verified is valid.
    Done = 0,
    /// A proof, a signature or an opening is false.
    Invalid = 1,
    /// The input or the usage is at fault.
    Refused = 2,
    /// The service is at fault.
    Fault = 3,
    /// A signal stopped the command. The number is what a shell reports after Ctrl-C.
    Interrupted = 130,
}

impl Exit {
    /// The status of a command that gives this verdict. A missing verdict is a fault.
    pub fn for_verdict(verdict: Verdict) -> Result<Self> {
        match verdict {
            Verdict::Valid => Ok(Self::Done),
            Verdict::Invalid => Ok(Self::Invalid),
            Verdict::Unspecified => Err(no_verdict()),
        }
    }

    /// The status of a command that fails with this problem.
    pub fn for_problem(problem: &Problem) -> Self {
        if problem.is_refusal() || problem.reason == ErrorReason::Cancelled {
            Self::Refused
        } else {
            Self::Fault
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
