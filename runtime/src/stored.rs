//! Uploads as sources for the protocols, which read them from threads that may block.

use std::{
    fmt, io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use bytes::Bytes;
use parking_lot::Mutex;
use proverd_protocols::Source;
use proverd_scheduler::{CircuitName, LocalFile, PART_BYTES, Upload, UploadReader, Uploads};
use tokio::runtime::Handle;

use crate::error::{Error, Result};

/// Short reads are rounded up to this, so that walking through a header asks the store once.
const MIN_READ_BYTES: u64 = 16 << 10;
/// A read holds a part as it is stored, as it is unsealed, and as the last read left it.
const PARTS_HELD_BY_A_READ: u64 = 3;

/// Where the reads of a file go. The farther place is the greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place {
    /// To this machine's disk alone.
    LocalDisk,
    /// To a store that may be slow, or may never answer.
    ObjectStore,
}

/// What a stored file is used as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileRole {
    /// A proving key, a verifying key or a KZG setup.
    Key,
    /// A circuit's constraints.
    R1cs,
    /// A circuit's witness generator.
    Wasm,
    /// A witness, or the inputs for one.
    Witness,
    /// The input of a pairing product, an MSM or an NTT.
    Operands,
}

impl FileRole {
    /// The word for it in messages and flags.
    pub fn name(self) -> &'static str {
        match self {
            Self::Key => "key",
            Self::R1cs => "r1cs",
            Self::Wasm => "wasm",
            Self::Witness => "witness",
            Self::Operands => "operands",
        }
    }
}

/// What a message calls a stored file, should it turn out to be damaged.
#[derive(Clone, Debug)]
pub struct FileLabel {
    /// What the file is used as.
    pub role: FileRole,
    /// The name of the registered circuit that it belongs to, if any.
    pub circuit: Option<CircuitName>,
}

impl FileLabel {
    /// Labels a file that belongs to no registered circuit.
    pub fn of(role: FileRole) -> Self {
        Self { role, circuit: None }
    }
}

impl fmt::Display for FileLabel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {}", self.role.name())?;
        if let Some(name) = &self.circuit {
            write!(f, " of the circuit {name}")?;
        }
        Ok(())
    }
}

/// Bytes that a read fetched beyond its need.
#[derive(Clone, Default)]
struct ReadAhead {
    offset: u64,
    bytes: Bytes,
}

impl ReadAhead {
    /// Returns its bytes from `offset` in the file on, if it has the byte there.
    fn starting_at(&self, offset: u64) -> Option<Bytes> {
        let skipped = offset.checked_sub(self.offset)?;
        (skipped < self.bytes.len() as u64).then(|| self.bytes.slice(skipped as usize..))
    }
}

/// An upload that can be read as a [`Source`]. Its reads block, so they must stay off async threads.
pub struct StoredFile {
    reader: UploadReader,
    label: FileLabel,
    tokio: Handle,
    read_ahead: Mutex<ReadAhead>,
    /// Keeps it on the local disk once it has been prepared, while its work waits and runs.
    local: Mutex<Option<LocalFile>>,
    /// Whether a read has failed because the prepared copy was damaged.
    has_lost_copy: AtomicBool,
}

impl StoredFile {
    /// Opens a complete upload without reading it. It must be called within a Tokio runtime.
    pub fn open(uploads: &Uploads, upload: &Upload, label: FileLabel) -> Result<Arc<Self>> {
        let reader = uploads.reader(upload)?;
        Ok(Arc::new(Self {
            reader,
            label,
            tokio: Handle::current(),
            read_ahead: Mutex::default(),
            local: Mutex::default(),
            has_lost_copy: AtomicBool::new(false),
        }))
    }

    /// Fetches and checks the file, so that no slot is held through that. Returns where its reads will go.
    pub(crate) async fn prepare(&self) -> Result<Place> {
        let local = self.reader.prepare().await.map_err(|error| self.labelled(error))?;
        let place = if local.is_some() { Place::LocalDisk } else { Place::ObjectStore };
        *self.local.lock() = local;
        Ok(place)
    }

    /// Whether [`Self::prepare`] would have nothing to fetch.
    pub(crate) async fn is_on_disk(&self) -> bool {
        self.reader.is_on_disk().await
    }

    /// If a read has failed for the damage of the prepared copy, fetches another, and lets later reads go to the
    /// object store. Returns whether it did, and so whether the work is worth repeating in a slot for storage.
    pub(crate) async fn recover_lost_copy(&self) -> Result<bool> {
        if !self.has_lost_copy.swap(false, Relaxed) {
            return Ok(false);
        }
        self.prepare().await?;
        // The new copy may be no better, and only the store can then tell whether the file is damaged.
        *self.local.lock() = None;
        Ok(true)
    }

    /// The most memory that reading takes, beside the buffer that is read into.
    pub(crate) fn reading_bytes(&self) -> u64 {
        PARTS_HELD_BY_A_READ * self.size().min(PART_BYTES)
    }

    /// Reads the whole file into memory, and holds no thread while it waits.
    pub(crate) async fn read_all(&self) -> Result<Vec<u8>> {
        let bytes = Vec::with_capacity(self.size() as usize);
        self.reader.fold(bytes, Vec::extend_from_slice).await.map_err(|error| self.labelled(error))
    }

    fn labelled(&self, error: proverd_scheduler::Error) -> Error {
        match error {
            proverd_scheduler::Error::Damaged { sha256 } => Error::damaged(&self.label, &sha256),
            other => other.into(),
        }
    }

    /// Reads from the object store only if the file is not prepared. The work of one that is holds a slot that
    /// must not wait for storage.
    async fn read(&self, offset: u64, wanted: u64) -> proverd_scheduler::Result<Bytes> {
        let is_prepared = self.local.lock().is_some();
        if !is_prepared {
            return self.reader.read(offset, wanted).await;
        }
        let Some(bytes) = self.reader.read_prepared(offset, wanted).await? else {
            self.has_lost_copy.store(true, Relaxed);
            return Err(proverd_scheduler::Error::Storage(format!(
                "the cached copy of {} is damaged",
                self.label
            )));
        };
        Ok(bytes)
    }

    /// Returns some bytes from `offset` on, which may be more or fewer than `wanted`.
    fn fetch(&self, offset: u64, wanted: usize) -> io::Result<Bytes> {
        let read_ahead = self.read_ahead.lock().clone();
        if let Some(bytes) = read_ahead.starting_at(offset) {
            return Ok(bytes);
        }
        let read = self.read(offset, MIN_READ_BYTES.max(wanted as u64));
        let bytes = self.tokio.block_on(read).map_err(|error| io::Error::other(self.labelled(error)))?;
        if bytes.len() > wanted {
            *self.read_ahead.lock() = ReadAhead { offset, bytes: bytes.clone() };
        }
        Ok(bytes)
    }
}

impl Source for StoredFile {
    fn size(&self) -> u64 {
        self.reader.size()
    }

    fn read_at(&self, mut offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
        while !buffer.is_empty() {
            let bytes = self.fetch(offset, buffer.len())?;
            let count = bytes.len().min(buffer.len());
            buffer[..count].copy_from_slice(&bytes[..count]);
            buffer = &mut buffer[count..];
            offset += count as u64;
        }
        Ok(())
    }
}
