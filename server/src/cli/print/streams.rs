//! Writing to stdout and stderr.

use std::{
    fmt::Display,
    io::{ErrorKind, Write, stderr, stdout},
};

use proverd_proto::v1::{self, ErrorReason};

use crate::problem::{Problem, Result};

/// Prints a line of the result.
pub fn line(text: impl Display) -> Result<()> {
    bytes(format!("{text}\n").as_bytes())
}

/// Prints bytes as they are. A reader that has left, as `head` does, is no error.
pub fn bytes(bytes: &[u8]) -> Result<()> {
    let written = stdout().write_all(bytes).and_then(|()| stdout().flush());
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Problem::new(ErrorReason::StorageFault, format!("the output could not be written: {error}")))
        }
        _ => Ok(()),
    }
}

/// Prints why the command failed.
pub fn error(message: &str) {
    let _ = writeln!(stderr(), "error: {message}");
}

/// Prints a warning of the command's own.
pub fn warning(message: &str) {
    let _ = writeln!(stderr(), "warning: {message}");
}

/// Prints the warnings of a response.
pub fn warnings(warnings: &[v1::Warning]) {
    for each in warnings {
        warning(&each.message);
    }
}

/// Prints a line of a circuit's `log()` to stderr.
pub fn circuit_log(line: &str) {
    let _ = writeln!(stderr(), "{line}");
}
