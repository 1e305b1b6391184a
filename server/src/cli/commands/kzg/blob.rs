//! A blob's file, which holds its bytes or their hex.

use std::path::Path;

use bytes::Bytes;
use proverd_proto::v1::ErrorReason;
use proverd_protocols::{formats::text, kzg, limits::MAX_SETUP_POINTS};

use crate::{
    cli::files,
    problem::{Problem, Result},
};

/// The length of a blob under the largest setup.
pub const MAX_BLOB_BYTES: u64 = (MAX_SETUP_POINTS * kzg::SCALAR_BYTES) as u64;
/// Room for hex in UTF-16, with a space after each byte.
const MAX_BLOB_FILE_BYTES: u64 = 8 * MAX_BLOB_BYTES;

/// Reads a blob. A refusal names the file.
pub fn read_blob(path: &Path) -> Result<Bytes> {
    let file = files::read_head(path, MAX_BLOB_FILE_BYTES)?;
    let blob = decode(file).map_err(|problem| name_the_file(path, problem))?;
    Ok(blob.into())
}

/// A file of hex digits alone is read as hex. Raw bytes may still start with some.
fn decode(file: Vec<u8>) -> Result<Vec<u8>> {
    if file.len() as u64 > MAX_BLOB_FILE_BYTES {
        return Err(too_long());
    }
    let could_be_raw = file.len().is_power_of_two() && file.len() as u64 <= MAX_BLOB_BYTES;
    match text::unhexed(file.clone(), "blob") {
        Ok(blob) if blob.len() as u64 > MAX_BLOB_BYTES => Err(too_long()),
        Ok(blob) => Ok(blob),
        Err(_) if could_be_raw => Ok(file),
        Err(refusal) => Err(refusal.into()),
    }
}

fn too_long() -> Problem {
    let message = format!("the blob is longer than any setup allows: the most is {MAX_BLOB_BYTES} bytes");
    Problem::new(ErrorReason::Malformed, message).in_field("blob")
}

/// Puts the file's name before a complaint about its blob, and leaves any other problem as it is.
pub fn name_the_file(path: &Path, mut problem: Problem) -> Problem {
    // Every refusal of a blob says so in its message, whichever backend it comes from.
    if problem.is_refusal() && problem.message.contains("the blob") {
        problem.message = format!("{}: {}", path.display(), problem.message);
    }
    problem
}
