//! An output that may replace an older one, such as a proof.

use std::{
    fs::{self, File},
    io::Write,
    path::{self, Path, PathBuf},
};

use proverd_protocols::formats::FileKind;
use tempfile::NamedTempFile;

use super::{
    draft::{Readers, create_draft},
    input::peek_kind,
    precious::check_not_precious,
    problems::{not_written, unusable},
};
use crate::{problem::Result, stdio};

/// A file that is written beside its place, and moved there by [`Self::keep`].
pub struct Output {
    path: PathBuf,
    /// `None` for the standard output, a device or a pipe, which is written directly.
    draft: Option<NamedTempFile>,
}

/// Whether the path is the standard output, a device or a pipe, which no other file can be moved onto.
fn is_stream(path: &Path) -> bool {
    let is_device = path.starts_with("/dev") && !path.starts_with("/dev/shm");
    stdio::is_dash(path) || is_device || (path.exists() && !path.is_file())
}

impl Output {
    /// Prepares an output. It fails now, before the work, if the file could not be written.
    pub fn new(path: &Path) -> Result<Self> {
        check_not_precious(path)?;
        Self::prepare(path, Readers::Anyone)
    }

    /// Prepares an output for a witness, which may replace another. A new one is for the user's eyes alone.
    pub fn for_witness(path: &Path) -> Result<Self> {
        if peek_kind(path) != Some(FileKind::Wtns) {
            check_not_precious(path)?;
        }
        Self::prepare(path, Readers::Owner)
    }

    /// Prepares an output for a blob, which replaces no JSON, such as the cells that it is made from.
    pub fn for_blob(path: &Path) -> Result<Self> {
        if peek_kind(path) == Some(FileKind::Json) {
            return Err(unusable(
                path,
                "it holds JSON, and will not be overwritten by a blob; name another file",
            ));
        }
        Self::new(path)
    }

    /// A file that is replaced keeps its permissions, and a link to it stays a link.
    fn prepare(path: &Path, readers_if_new: Readers) -> Result<Self> {
        if !stdio::is_dash(path) && path.is_dir() {
            return Err(unusable(path, "it is a directory"));
        }
        if is_stream(path) {
            return Ok(Self { path: path.into(), draft: None });
        }
        let place = path.canonicalize().or_else(|_| path::absolute(path));
        let place = place.map_err(|error| unusable(path, error))?;
        let folder = place.parent().unwrap_or(&place);
        let folder = folder.canonicalize().map_err(|error| unusable(path, error))?;
        let permissions = match fs::metadata(&place) {
            Ok(old) => old.permissions(),
            Err(_) => readers_if_new.into(),
        };
        let draft = create_draft(path, &folder, permissions)?;
        Ok(Self { path: folder.join(place.file_name().unwrap_or_default()), draft: Some(draft) })
    }

    /// Whether the output was given as `-`.
    pub fn is_standard_output(&self) -> bool {
        stdio::is_dash(&self.path)
    }

    /// Whether both outputs would be moved to one place.
    pub fn shares_its_file_with(&self, other: &Self) -> bool {
        self.draft.is_some() && self.path == other.path
    }

    /// Whether keeping the output would destroy this input.
    pub fn would_replace(&self, input: &Path) -> bool {
        self.draft.is_some() && input.canonicalize().is_ok_and(|place| place == self.path)
    }

    /// Refuses to replace a circuit's inputs. They are JSON as a proof is, so only their place tells them.
    pub fn check_spares_inputs(&self, inputs: &Path) -> Result<()> {
        if self.would_replace(inputs) {
            return Err(unusable(
                inputs,
                "it holds the inputs, and will not be overwritten; name another file",
            ));
        }
        Ok(())
    }

    /// A handle to write through.
    pub fn file(&self) -> Result<File> {
        let file = match &self.draft {
            Some(draft) => draft.as_file().try_clone(),
            None if self.is_standard_output() => stdio::output(),
            None => File::options().append(true).open(&self.path),
        };
        file.map_err(|error| not_written(&self.path, error))
    }

    /// Appends bytes to what has been written.
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        self.file()?.write_all(bytes).map_err(|error| not_written(&self.path, error))
    }

    /// Moves the file into place.
    pub fn keep(self) -> Result<()> {
        if let Some(draft) = self.draft {
            draft.persist(&self.path).map_err(|error| not_written(&self.path, error))?;
        }
        Ok(())
    }
}
