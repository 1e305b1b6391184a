//! Inputs that may be secrets. They come from files, since other users can read a process's arguments.

use std::{fs::File, io::Read, path::Path};

use proverd_proto::v1::ErrorReason;
use proverd_protocols::limits::MAX_SCHEME_FILE_BYTES;
use zeroize::Zeroizing;

use super::problems::unusable;
use crate::{
    problem::{Problem, Result},
    stdio,
};

/// Whether an argument looks like hex or a list of numbers, and so may be the secret in place of its file.
fn may_be_the_secret(path: &Path) -> bool {
    let is_of_a_value = |c: char| c.is_ascii_hexdigit() || " \"xX,;+-[]".contains(c);
    !stdio::is_dash(path) && path.to_str().is_some_and(|text| text.chars().all(is_of_a_value))
}

/// Opens the file that a refusal calls the `input`. A refusal never repeats what may be the secret.
pub fn open(path: &Path, input: &str) -> Result<File> {
    match stdio::open(path) {
        Ok(_) if path.is_dir() => Err(unusable(path, "it is a directory")),
        Ok(file) => Ok(file),
        Err(error) if may_be_the_secret(path) => {
            let message = format!(
                "the {input} is read from a file, never from an argument, and that file is unusable: {error}"
            );
            Err(Problem::bad_request("file", message))
        }
        Err(error) => Err(unusable(path, error)),
    }
}

/// Reads all of a small file into memory that is wiped when dropped.
pub fn read(path: &Path, input: &str) -> Result<Zeroizing<Vec<u8>>> {
    let file = open(path, input)?;
    let mut bytes = Zeroizing::new(Vec::new());
    file.take(MAX_SCHEME_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(|error| unusable(path, error))?;
    if bytes.len() as u64 > MAX_SCHEME_FILE_BYTES {
        let message = format!("the {input} file is over the limit of {MAX_SCHEME_FILE_BYTES} bytes");
        return Err(Problem::new(ErrorReason::LimitExceeded, message));
    }
    Ok(bytes)
}
