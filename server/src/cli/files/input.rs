//! Opening and reading inputs of any kind. `-` is the standard input.

use std::{io::Read, path::Path, sync::Arc};

use proverd_proto::v1::ErrorReason;
use proverd_protocols::{
    FileSource, Source,
    formats::{FileKind, unicode},
};

use super::problems::unusable;
use crate::{
    problem::{Problem, Result},
    stdio,
};

/// The most that is taken from a pipe, which cannot be read twice.
const MAX_PIPE_BYTES: u64 = 4 << 30;

/// Opens a file for reads at any offset.
pub fn open(path: &Path) -> Result<Arc<dyn Source>> {
    let file = stdio::open(path).map_err(|error| unusable(path, error))?;
    let source = FileSource::new(file, MAX_PIPE_BYTES).map_err(|error| unusable(path, error))?;
    Ok(Arc::new(source))
}

/// Opens a file only if it is a plain one, which a look does not use up.
pub fn peek(path: &Path) -> Option<Arc<dyn Source>> {
    if stdio::is_dash(path) || !path.is_file() {
        return None;
    }
    let source = FileSource::open(path, 0).ok()?;
    Some(Arc::new(source))
}

/// What kind of file is at this path, if it is a plain one that can be read.
pub fn peek_kind(path: &Path) -> Option<FileKind> {
    let file = peek(path)?;
    FileKind::of(&*file).ok()
}

/// Reads up to one byte more than the limit, so that the caller can tell a file that is over it.
pub fn read_head(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let file = stdio::open(path).map_err(|error| unusable(path, error))?;
    let mut bytes = Vec::new();
    file.take(limit + 1).read_to_end(&mut bytes).map_err(|error| unusable(path, error))?;
    Ok(bytes)
}

/// Reads a file in UTF-8 or UTF-16. A refusal calls it the `input`, and says that it should be `expected`.
pub fn read_text(path: &Path, input: &str, expected: &str, limit: u64) -> Result<String> {
    let bytes = read_head(path, limit)?;
    if bytes.len() as u64 > limit {
        let message = format!("the {input} is over the limit of {limit} bytes");
        return Err(Problem::new(ErrorReason::LimitExceeded, message));
    }
    unicode::decode(&bytes).ok_or_else(|| {
        let message = format!("the {input} should be {expected}, but it is not text");
        Problem::new(ErrorReason::WrongFileKind, message)
    })
}
