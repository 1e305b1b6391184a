//! The reading of a source in chunks, with reports of progress.

use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;

use crate::{
    error::{Error, Result},
    source::UploadSource,
};

const CHUNK_BYTES: u64 = 256 << 10;

/// What is being done with a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// It is being read for its SHA-256, by which the daemon tells whether it has the file.
    Hashing,
    /// It is being sent.
    Sending,
}

/// How far a file has come. It is reported when a stage or a new try starts, and after each chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// What is being done with the file.
    pub stage: Stage,
    /// The bytes that are through this stage, with those that the daemon had before.
    pub done_bytes: u64,
    /// The length of the file.
    pub total_bytes: u64,
}

/// A source on its way out. A request stream cannot carry an error, so a failed read is kept here.
#[derive(Clone)]
pub(crate) struct Transfer {
    source: Arc<dyn UploadSource>,
    on_progress: Arc<dyn Fn(Progress) + Send + Sync>,
    failed_read: Arc<Mutex<Option<Error>>>,
}

impl Transfer {
    pub fn new(source: impl UploadSource, on_progress: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { source: Arc::new(source), on_progress: Arc::new(on_progress), failed_read: Arc::default() }
    }

    pub fn size(&self) -> u64 {
        self.source.size()
    }

    /// Starts a stage, and returns the chunks from `offset` on. They end early if a read fails.
    pub fn chunks(&self, stage: Stage, offset: u64) -> Chunks {
        self.report(stage, offset);
        Chunks { transfer: self.clone(), stage, offset }
    }

    /// Returns the error of a read that ended the chunks early. It explains the failure of a call
    /// better than the daemon can.
    pub fn check_reads(&self) -> Result<()> {
        match self.failed_read.lock().take() {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }

    fn report(&self, stage: Stage, done_bytes: u64) {
        (self.on_progress)(Progress { stage, done_bytes, total_bytes: self.size() });
    }
}

/// The rest of a source. Each chunk is read only when it is asked for.
pub(crate) struct Chunks {
    transfer: Transfer,
    stage: Stage,
    offset: u64,
}

impl Iterator for Chunks {
    type Item = Bytes;

    fn next(&mut self) -> Option<Bytes> {
        let len = self.transfer.size().saturating_sub(self.offset).min(CHUNK_BYTES);
        if len == 0 {
            return None;
        }
        let mut chunk = vec![0; len as usize];
        if let Err(error) = self.transfer.source.read_at(self.offset, &mut chunk) {
            *self.transfer.failed_read.lock() = Some(Error::unreadable_file(&error));
            return None;
        }
        self.offset += len;
        self.transfer.report(self.stage, self.offset);
        Some(chunk.into())
    }
}
