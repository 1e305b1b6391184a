//! Bytes that can be read at any offset, so that a key need never be in memory twice.

use std::{
    fs::File,
    io::{self, Read},
    os::unix::fs::FileExt,
    path::Path,
};

/// Bytes of a known size that any thread can read at any offset.
pub trait Source: Send + Sync {
    /// The number of bytes.
    fn size(&self) -> u64;

    /// Fills all of `buffer` from `offset` on, or fails.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;

    /// Reads up to `len` bytes from the start.
    fn head(&self, len: u64) -> io::Result<Vec<u8>> {
        let mut head = vec![0; self.size().min(len) as usize];
        self.read_at(0, &mut head)?;
        Ok(head)
    }
}

impl Source for Vec<u8> {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let start = usize::try_from(offset).unwrap_or(usize::MAX);
        let mut rest = self.get(start..).unwrap_or_default();
        rest.read_exact(buffer)
    }
}

/// A file or a pipe as a [`Source`].
pub struct FileSource(Backing);

enum Backing {
    File { file: File, size: u64 },
    Memory(Vec<u8>),
}

impl FileSource {
    /// Opens a path. `pipe_limit` is that of [`Self::new`].
    pub fn open(path: &Path, pipe_limit: u64) -> io::Result<Self> {
        Self::new(File::open(path)?, pipe_limit)
    }

    /// Takes an open file. A pipe cannot be read twice, so up to `pipe_limit` bytes of it are held in memory.
    pub fn new(file: File, pipe_limit: u64) -> io::Result<Self> {
        let metadata = file.metadata()?;
        if metadata.is_file() {
            return Ok(Self(Backing::File { file, size: metadata.len() }));
        }
        let mut bytes = Vec::new();
        file.take(pipe_limit + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > pipe_limit {
            return Err(io::Error::other(format!("it is over the limit of {pipe_limit} bytes for a pipe")));
        }
        Ok(Self(Backing::Memory(bytes)))
    }
}

impl Source for FileSource {
    fn size(&self) -> u64 {
        match &self.0 {
            Backing::File { size, .. } => *size,
            Backing::Memory(bytes) => bytes.size(),
        }
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        match &self.0 {
            Backing::File { file, .. } => file.read_exact_at(buffer, offset),
            Backing::Memory(bytes) => bytes.read_at(offset, buffer),
        }
    }
}
