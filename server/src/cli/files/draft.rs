//! The hidden file in which an output is written until it is whole.

use std::{fs::Permissions, os::unix::fs::PermissionsExt, path::Path};

use tempfile::NamedTempFile;

use super::problems::unusable;
use crate::problem::Result;

/// Who may read a new file.
#[derive(Clone, Copy)]
pub enum Readers {
    /// The user alone, as for a secret.
    Owner,
    /// Whoever the umask allows.
    Anyone,
}

impl From<Readers> for Permissions {
    fn from(readers: Readers) -> Self {
        match readers {
            Readers::Owner => Self::from_mode(0o600),
            Readers::Anyone => Self::from_mode(0o666),
        }
    }
}

/// Creates a draft of `output`. It is removed if it is dropped before it has been moved into place.
pub fn create_draft(output: &Path, folder: &Path, permissions: Permissions) -> Result<NamedTempFile> {
    let draft = tempfile::Builder::new().prefix(".proverd-").permissions(permissions).tempfile_in(folder);
    // The whole error would name the draft, which the user knows nothing of.
    draft.map_err(|error| unusable(output, error.kind()))
}
