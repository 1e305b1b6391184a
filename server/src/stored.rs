//! Uploads as sources for the protocols, which read them from threads that may block.

use std::{fmt, io, sync::Arc};

use bytes::Bytes;
use parking_lot::Mutex;
use proverd_protocols::Source;
use proverd_scheduler::{Error, Upload, UploadReader, Uploads};
use tokio::runtime::Handle;

use crate::problem::{Problem, Result};

/// Short reads are rounded up to this, so that walking through a header asks the store once.
const MIN_READ: u64 = 16 << 10;

/// What a message calls a file, should it turn out to be damaged.
#[derive(Clone)]
pub struct Label {
    /// Such as "key".
    pub role: &'static str,
    pub circuit: Option<Arc<str>>,
}

impl Label {
    pub fn of(role: &'static str) -> Self {
        Self { role, circuit: None }
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {}", self.role)?;
        self.circuit.as_ref().map_or(Ok(()), |name| write!(f, " of the circuit {name}"))
    }
}

pub struct Stored {
    reader: UploadReader,
    label: Label,
    runtime: Handle,
    /// What the latest read fetched beyond its need, and from where.
    spare: Mutex<(u64, Bytes)>,
}

pub fn source(uploads: &Uploads, upload: &Upload, label: Label) -> Result<Arc<Stored>> {
    Ok(Arc::new(Stored {
        reader: uploads.reader(upload)?,
        label,
        runtime: Handle::current(),
        spare: Mutex::default(),
    }))
}

impl Stored {
    /// Fetches and checks the file, so that its first reader does not hold a thread through that.
    pub async fn prepare(&self) -> Result<()> {
        self.reader.prepare().await.map_err(|error| self.problem(error))
    }

    fn problem(&self, error: Error) -> Problem {
        match error {
            Error::Damaged { sha256 } => Problem::damaged(&self.label, &sha256),
            other => other.into(),
        }
    }
}

impl Source for Stored {
    fn size(&self) -> u64 {
        self.reader.size()
    }

    fn read_at(&self, mut offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
        while !buffer.is_empty() {
            let (start, spare) = self.spare.lock().clone();
            let bytes = match offset.checked_sub(start).filter(|&skip| skip < spare.len() as u64) {
                Some(skip) => spare.slice(skip as usize..),
                None => {
                    let read = self.reader.read(offset, MIN_READ.max(buffer.len() as u64));
                    let bytes =
                        self.runtime.block_on(read).map_err(|error| io::Error::other(self.problem(error)))?;
                    if bytes.len() > buffer.len() {
                        *self.spare.lock() = (offset, bytes.clone());
                    }
                    bytes
                }
            };
            let filled;
            (filled, buffer) = buffer.split_at_mut(bytes.len().min(buffer.len()));
            filled.copy_from_slice(&bytes[..filled.len()]);
            offset += filled.len() as u64;
        }
        Ok(())
    }
}
