//! An output that replaces no file, since a key may be the only way to what it has encrypted.

use std::{
    fs::File,
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

use proverd_proto::v1;
use tempfile::NamedTempFile;

use super::{
    draft::{Readers, create_draft},
    problems::{json_needs_stdout, not_written, unusable},
};
use crate::{
    cli::{options::Options, print},
    problem::{Problem, Result},
    stdio,
};

enum Sink {
    /// A file beside its place, until it is whole.
    Draft(NamedTempFile),
    StandardOutput,
    /// A pipe or a device.
    Stream(File),
}

/// A key, a ciphertext or a plaintext on its way to a path that holds no file.
pub struct NewFile {
    path: PathBuf,
    sink: Sink,
}

fn already_exists(path: &Path) -> Problem {
    unusable(path, "it exists, and will not be overwritten; remove it or name another file")
}

fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    }
}

/// Puts a draft on the disk and in its place, unless a file has appeared there.
fn persist(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    draft.as_file().sync_all()?;
    draft.persist_noclobber(path).map_err(|refused| refused.error)?;
    // Not every file system can sync a folder.
    let _ = File::open(folder_of(path)).and_then(|folder| folder.sync_all());
    Ok(())
}

impl NewFile {
    /// Prepares an output. It fails now, before the work, if the file could not be written.
    pub fn new(options: &Options, path: &Path, readers: Readers) -> Result<Self> {
        let sink = if stdio::is_dash(path) || path == Path::new("/dev/stdout") {
            if options.json {
                return Err(json_needs_stdout());
            }
            Sink::StandardOutput
        } else if path.is_dir() {
            return Err(unusable(path, "it is a directory"));
        } else if path.exists() && !path.is_file() {
            Sink::Stream(File::options().append(true).open(path).map_err(|error| unusable(path, error))?)
        } else if path.symlink_metadata().is_ok() {
            return Err(already_exists(path));
        } else {
            Sink::Draft(create_draft(path, folder_of(path), readers.into())?)
        };
        Ok(Self { path: path.into(), sink })
    }

    /// Whether what is written stays unseen until [`Self::keep_and_print`].
    pub fn is_draft(&self) -> bool {
        matches!(self.sink, Sink::Draft(_))
    }

    /// A handle to write through.
    pub fn file(&self) -> Result<File> {
        let file = match &self.sink {
            Sink::Draft(draft) => draft.as_file().try_clone(),
            Sink::StandardOutput => stdio::output(),
            Sink::Stream(file) => file.try_clone(),
        };
        file.map_err(|error| not_written(&self.path, error))
    }

    /// Appends bytes to what has been written.
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        self.file()?.write_all(bytes).map_err(|error| not_written(&self.path, error))
    }

    /// Moves the file into place. Then prints the command's result, unless the file took the standard output.
    pub fn keep_and_print(
        self,
        options: &Options,
        result: Option<String>,
        ran: &[v1::OperatorRun],
    ) -> Result<()> {
        match self.sink {
            Sink::StandardOutput => return Ok(()),
            Sink::Stream(_) => {}
            Sink::Draft(draft) => persist(draft, &self.path).map_err(|error| match error.kind() {
                ErrorKind::AlreadyExists => already_exists(&self.path),
                _ => not_written(&self.path, error),
            })?,
        }
        print::result(options, result.map(Into::into), ran)
    }
}
