//! Opening a card's files, with errors that name them.

use std::{
    fs::{File, OpenOptions, TryLockError},
    io,
    path::Path,
};

/// What a file is opened for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    ReadWrite,
}

/// Puts the path before an error's message.
pub fn with_path(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

/// Opens a file that exists.
pub fn open(path: &Path, access: Access) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.read(access != Access::Write).write(access != Access::Read);
    options.open(path).map_err(|error| with_path(path, error))
}

/// Opens a file for reading and writing, and locks it for as long as it is open.
///
/// Two drivers on one card would overwrite each other's memory.
pub fn open_locked(path: &Path) -> io::Result<File> {
    let file = open(path, Access::ReadWrite)?;
    let error = match file.try_lock() {
        Ok(()) => return Ok(file),
        Err(TryLockError::WouldBlock) => io::Error::other("the card is in use by another driver"),
        Err(TryLockError::Error(error)) => error,
    };
    Err(with_path(path, error))
}
