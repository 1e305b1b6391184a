//! Bytes that can be read at any offset, so that a key need never be in memory twice.

use std::{
    fs::File,
    io::{self, Read},
    os::unix::fs::FileExt,
    path::Path,
};

pub trait Source: Send + Sync {
    fn size(&self) -> u64;

    /// Fills all of `buffer`, or fails.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;

    /// Up to `len` bytes from the start.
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
        usize::try_from(offset)
            .ok()
            .and_then(|start| self.get(start..))
            .unwrap_or_default()
            .read_exact(buffer)
    }
}

pub struct FileSource(Backing);

enum Backing {
    File(File, u64),
    Memory(Vec<u8>),
}

impl FileSource {
    pub fn open(path: &Path, pipe_limit: u64) -> io::Result<Self> {
        Self::new(File::open(path)?, pipe_limit)
    }

    /// A pipe cannot be read twice, so up to `pipe_limit` bytes of it are held in memory.
    pub fn new(file: File, pipe_limit: u64) -> io::Result<Self> {
        let metadata = file.metadata()?;
        if metadata.is_file() {
            return Ok(Self(Backing::File(file, metadata.len())));
        }
        let mut bytes = Vec::new();
        if file.take(pipe_limit + 1).read_to_end(&mut bytes)? as u64 > pipe_limit {
            return Err(io::Error::other(format!("it is over the limit of {pipe_limit} bytes for a pipe")));
        }
        Ok(Self(Backing::Memory(bytes)))
    }
}

impl Source for FileSource {
    fn size(&self) -> u64 {
        match &self.0 {
            Backing::File(_, size) => *size,
            Backing::Memory(bytes) => bytes.size(),
        }
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        match &self.0 {
            Backing::File(file, _) => file.read_exact_at(buffer, offset),
            Backing::Memory(bytes) => bytes.read_at(offset, buffer),
        }
    }
}
