//! What can be wrong with a file, in the words that all commands use.

use std::{fmt::Display, path::Path};

use proverd_proto::v1::ErrorReason;

use crate::problem::Problem;

/// Refuses a file that the user named, and says why.
pub fn unusable(path: &Path, cause: impl Display) -> Problem {
    Problem::bad_request("file", format!("{}: {cause}", path.display()))
}

/// The fault of an output that was accepted, and then could not be written.
pub fn not_written(path: &Path, cause: impl Display) -> Problem {
    Problem::new(ErrorReason::StorageFault, format!("{} could not be written: {cause}", path.display()))
}

/// Refuses `-` as an output beside `--json`.
pub fn json_needs_stdout() -> Problem {
    Problem::bad_request("json", "--json needs the standard output; name a file")
}
