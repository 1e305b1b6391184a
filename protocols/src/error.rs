//! Why work did not give a result.

use std::io;

use proverd_engine::{Cancelled, EngineError};

/// The result of any work of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why work did not give a result.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The input is at fault, and would be refused again.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// A file could not be read or written.
    #[error("a file could not be read or written: {0}")]
    Io(#[from] io::Error),
    /// A device failed, or the work was cancelled.
    #[error(transparent)]
    Engine(#[from] EngineError),
}

impl From<Cancelled> for Error {
    fn from(cancelled: Cancelled) -> Self {
        Self::Engine(cancelled.into())
    }
}

/// What is wrong with an input.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    /// The kind of fault, for programs to act on.
    pub reason: Reason,
    /// The file or the field at fault, such as `key`, `witness` or `proof`.
    pub input: &'static str,
    /// The cause and, where there is one, the remedy. It never quotes a witness.
    pub message: String,
}

/// The kinds of refusal. The API has a reason of the same name for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The file is of another kind than the one that is wanted.
    WrongFileKind,
    /// The input ends before all that it announces.
    Truncated,
    /// The input breaks the rules of its format.
    Malformed,
    /// A size or a count is over one of the [limits](crate::limits).
    LimitExceeded,
    /// A number is outside its range, such as a scalar that is not below the order.
    OutOfRange,
    /// A point is not on its curve.
    NotOnCurve,
    /// A point is on its curve, but outside the subgroup of prime order.
    NotInSubgroup,
    /// The input is for another curve.
    CurveMismatch,
    /// The input is for another proof system or scheme.
    ProtocolMismatch,
    /// There are more or fewer public signals than the key takes.
    PublicCountMismatch,
    /// The witness has more or fewer values than the circuit has wires.
    WitnessLengthMismatch,
    /// The witness breaks a constraint.
    WitnessUnsatisfied,
    /// The key is degenerate, inconsistent, or the wrong one.
    KeyInvalid,
    /// The constraint file is not that of the key's circuit.
    R1csMismatch,
    /// An input does not fit the others, such as signals that the circuit lacks.
    InputMismatch,
    /// An assertion of the circuit failed in its witness generator.
    AssertionFailed,
    /// The witness generator is no module of circom 2, or it crashed.
    GeneratorInvalid,
    /// The witness generator reached its limit of memory.
    GeneratorOutOfMemory,
    /// The witness generator reached its limit of time.
    GeneratorTimedOut,
    /// The proof may use a hash that the caller has to name.
    HashNotNamed,
    /// The file is from a version of its tool whose form is not read.
    UnsupportedVersion,
    /// The receipt is for another version of its zkVM than the key is.
    SelectorMismatch,
    /// The receipt's program, root or exit code is not one that the key's owner trusts.
    NotTrusted,
}

/// Makes a [`Refusal`] from the name of a [`Reason`], the input at fault and a format string.
macro_rules! refusal {
    ($reason:ident, $input:expr, $($message:tt)*) => {
        $crate::Refusal { reason: $crate::Reason::$reason, input: $input, message: format!($($message)*) }
    };
}

/// Returns a refusal from the function. It takes the arguments of `refusal!`.
macro_rules! refuse {
    ($($arguments:tt)*) => {
        return Err($crate::error::refusal!($($arguments)*).into())
    };
}

pub(crate) use {refusal, refuse};
