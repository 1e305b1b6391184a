//! `-` in place of a file's name: the standard input or output.

use std::{
    fs::{self, File},
    io::{self, Read},
    os::fd::AsFd,
    path::Path,
    sync::atomic::{AtomicBool, Ordering},
};

use parking_lot::Mutex;
use zeroize::Zeroizing;

/// Returns whether a path is `-`.
pub fn is_dash(path: &Path) -> bool {
    path == Path::new("-")
}

/// Opens a file for reading. The standard input comes without the buffer that would keep a copy of a secret,
/// and only once, since its first reader leaves nothing for a second.
pub fn open(path: &Path) -> io::Result<File> {
    static IS_TAKEN: AtomicBool = AtomicBool::new(false);
    if !is_dash(path) && path != Path::new("/dev/stdin") {
        return File::open(path);
    }
    if IS_TAKEN.swap(true, Ordering::Relaxed) {
        return Err(io::Error::other("only one of the inputs can be the standard input"));
    }
    io::stdin().as_fd().try_clone_to_owned().map(File::from)
}

/// Reads the file of a setting, such as a token. The standard input is kept, since settings are read more
/// than once.
pub fn read_setting(path: &Path) -> io::Result<Zeroizing<Vec<u8>>> {
    static KEPT: Mutex<Option<Zeroizing<Vec<u8>>>> = Mutex::new(None);
    if !is_dash(path) {
        return fs::read(path).map(Zeroizing::new);
    }
    let mut kept = KEPT.lock();
    if let Some(bytes) = &*kept {
        return Ok(bytes.clone());
    }
    let mut bytes = Zeroizing::new(Vec::new());
    open(path)?.read_to_end(&mut bytes)?;
    Ok(kept.insert(bytes).clone())
}

/// Opens the standard output, without the buffer that would keep a copy of a secret.
pub fn output() -> io::Result<File> {
    io::stdout().as_fd().try_clone_to_owned().map(File::from)
}
