//! Why work did not give a result.

use std::io;

use proverd_engine::{Cancelled, EngineError};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The input is at fault, and would be refused again.
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("a file could not be read or written: {0}")]
    Io(#[from] io::Error),
    #[error(transparent)]
    Engine(#[from] EngineError),
}

impl From<Cancelled> for Error {
    fn from(cancelled: Cancelled) -> Self {
        Self::Engine(cancelled.into())
    }
}

/// The message names the cause and, where there is one, the remedy. It never quotes a witness.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub reason: Reason,
    /// The file or the field at fault, such as `key`, `witness` or `proof`.
    pub input: &'static str,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    WrongFileKind,
    Truncated,
    Malformed,
    LimitExceeded,
    OutOfRange,
    NotOnCurve,
    NotInSubgroup,
    CurveMismatch,
    ProtocolMismatch,
    PublicCountMismatch,
    WitnessLengthMismatch,
    WitnessUnsatisfied,
    KeyInvalid,
    R1csMismatch,
    InputMismatch,
    AssertionFailed,
    GeneratorInvalid,
    GeneratorOutOfMemory,
    GeneratorTimedOut,
    HashNotNamed,
    UnsupportedVersion,
}

macro_rules! refusal {
    ($reason:ident, $input:expr, $($message:tt)*) => {
        $crate::Refusal { reason: $crate::Reason::$reason, input: $input, message: format!($($message)*) }
    };
}

/// Returns a refusal from the function.
macro_rules! refuse {
    ($($arguments:tt)*) => {
        return Err($crate::error::refusal!($($arguments)*).into())
    };
}

pub(crate) use {refusal, refuse};
