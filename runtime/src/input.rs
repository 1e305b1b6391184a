//! Bytes that a request brought, or that it named.

use std::{io, sync::Arc};

use bytes::Bytes;
use proverd_protocols::Source;

use crate::stored::StoredFile;

/// The operands of a computation, or a witness.
pub enum Input {
    /// Bytes that are in memory.
    Bytes(Bytes),
    /// A file that was uploaded before.
    Stored(Arc<StoredFile>),
}

impl Input {
    /// Returns its file, if reading it may have to wait for storage.
    pub(crate) fn stored(&self) -> Option<&StoredFile> {
        match self {
            Self::Bytes(_) => None,
            Self::Stored(file) => Some(file),
        }
    }
}

impl Source for Input {
    fn size(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::Stored(file) => file.size(),
        }
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        match self {
            Self::Bytes(bytes) => {
                let mut rest = bytes.get(offset as usize..).unwrap_or_default();
                io::Read::read_exact(&mut rest, buffer)
            }
            Self::Stored(file) => file.read_at(offset, buffer),
        }
    }
}
