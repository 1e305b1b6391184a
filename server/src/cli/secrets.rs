//! What the commands with a secret key share: they run in this process, read it from a file, and replace no file.

use std::{
    fs::{File, Permissions},
    io::{self, ErrorKind, Read, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use proverd_proto::v1::{self, ErrorReason};
use proverd_protocols::{Host, limits::MAX_SCHEME_FILE_BYTES};
use tempfile::NamedTempFile;
use zeroize::Zeroizing;

use super::{
    args::Options,
    files::{json_needs_stdout, unusable},
    local_workshop, print,
};
use crate::{
    problem::{Problem, Result},
    stdio,
    workshop::Workshop,
};

/// The devices of this process. `PROVERD_SERVER` has no say, so that it can stay set for other commands.
pub struct Local<'a>(&'a Options, Workshop);

impl<'a> Local<'a> {
    pub fn new(options: &'a Options) -> Result<Self> {
        if options.named_server().is_some() {
            let reason =
                "this command handles a secret key, and none is ever sent to a daemon; leave out --server";
            return Err(Problem::bad_request("server", reason));
        }
        Ok(Self(options, local_workshop(options)?))
    }

    pub async fn run<R: Send + 'static>(
        &self,
        work: impl FnOnce(&Host) -> proverd_protocols::Result<R> + Send + 'static,
    ) -> Result<R> {
        let _spinner = print::spinner("computing");
        self.1.alone(self.0.pin()?, work).await
    }
}

pub fn open(path: &Path, input: &str) -> Result<File> {
    let is_value = |text: &str| text.chars().all(|c| c.is_ascii_hexdigit() || " \"xX,;+-[]".contains(c));
    match stdio::open(path) {
        Ok(_) if path.is_dir() => Err(unusable(path, "it is a directory")),
        Ok(file) => Ok(file),
        // It may be the secret itself, which is not to be repeated.
        Err(error) if !stdio::is_dash(path) && path.to_str().is_some_and(is_value) => {
            Err(Problem::bad_request(
                "file",
                format!(
                    "the {input} is read from a file, never from an argument, and that file is unusable: {error}"
                ),
            ))
        }
        Err(error) => Err(unusable(path, error)),
    }
}

pub fn read(path: &Path, input: &str) -> Result<Zeroizing<Vec<u8>>> {
    let mut bytes = Zeroizing::new(Vec::new());
    let len = open(path, input)?.take(MAX_SCHEME_FILE_BYTES + 1).read_to_end(&mut bytes);
    if len.map_err(|error| unusable(path, error))? as u64 > MAX_SCHEME_FILE_BYTES {
        let message = format!("the {input} file is over the limit of {MAX_SCHEME_FILE_BYTES} bytes");
        return Err(Problem::new(ErrorReason::LimitExceeded, message));
    }
    Ok(bytes)
}

#[derive(Clone, Copy)]
pub enum Readers {
    Owner = 0o600,
    /// Whoever the umask allows.
    Anyone = 0o666,
}

enum Sink {
    /// Beside its place, until it is whole.
    Draft(NamedTempFile),
    StandardOutput,
    /// A pipe or a device.
    Stream(File),
}

/// An output that takes no file's place, since a key may be the only way to what it has encrypted.
pub struct NewFile {
    path: PathBuf,
    sink: Sink,
}

fn taken(path: &Path) -> Problem {
    unusable(path, "it exists, and will not be overwritten; remove it or name another file")
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl NewFile {
    /// Fails now, before the work, if the file could not be written.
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
            return Err(taken(path));
        } else {
            let mut draft = tempfile::Builder::new();
            draft.prefix(".proverd-").permissions(Permissions::from_mode(readers as u32));
            Sink::Draft(draft.tempfile_in(folder_of(path)).map_err(|error| unusable(path, error.kind()))?)
        };
        Ok(Self { path: path.into(), sink })
    }

    /// Whether what is written stays unseen until [`Self::keep`].
    pub fn is_draft(&self) -> bool {
        matches!(self.sink, Sink::Draft(_))
    }

    fn failed(path: &Path, error: io::Error) -> Problem {
        Problem::new(ErrorReason::StorageFault, format!("{} could not be written: {error}", path.display()))
    }

    pub fn file(&self) -> Result<File> {
        let file = match &self.sink {
            Sink::Draft(draft) => draft.as_file().try_clone(),
            Sink::StandardOutput => stdio::output(),
            Sink::Stream(file) => file.try_clone(),
        };
        file.map_err(|error| Self::failed(&self.path, error))
    }

    pub fn holding(self, bytes: &[u8]) -> Result<Self> {
        self.file()?.write_all(bytes).map_err(|error| Self::failed(&self.path, error))?;
        Ok(self)
    }

    /// Puts the file on the disk and in its place. Then prints the result, unless the file took the standard output.
    pub fn keep(self, options: &Options, result: Option<String>, ran: &[v1::OperatorRun]) -> Result<()> {
        let failed = |error: io::Error| match error.kind() {
            ErrorKind::AlreadyExists => taken(&self.path),
            _ => Self::failed(&self.path, error),
        };
        match self.sink {
            Sink::StandardOutput => return Ok(()),
            Sink::Stream(_) => {}
            Sink::Draft(draft) => {
                draft.as_file().sync_all().map_err(failed)?;
                draft.persist_noclobber(&self.path).map_err(|refused| failed(refused.error))?;
                // Not every file system can do this.
                let _ = File::open(folder_of(&self.path)).and_then(|folder| folder.sync_all());
            }
        }
        print::result(options, result.map(Into::into), ran)
    }
}
