//! The ways in which a program can fail to give a result.

use crate::cancel::Cancelled;

/// Why a program gave no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EngineError {
    /// The caller asked for it to stop.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    /// A device erred, hung or could not be reached. It holds the cause.
    #[error("a device failed: {0}")]
    Fault(String),
    /// The code that ran the program panicked, which is a bug.
    #[error("a kernel panicked")]
    Panicked,
    /// The device is sound, but has no room for the program at the moment.
    #[error("a device is busy with the work of others")]
    Busy,
    /// The program fits on no device of the pinned kind. It holds the bytes that are needed.
    #[error("the work needs {0} bytes on one device, and none of the pinned kind has that much")]
    TooLarge(u64),
}

impl EngineError {
    /// The message without a fault's opening words, for a caller that names the device itself.
    pub fn cause(self) -> String {
        match self {
            Self::Fault(cause) => cause,
            other => other.to_string(),
        }
    }
}
