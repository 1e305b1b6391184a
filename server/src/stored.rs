//! Uploads as sources for the protocols, which read them from threads that may block.

use std::{io, sync::Arc};

use bytes::Bytes;
use parking_lot::Mutex;
use proverd_protocols::Source;
use proverd_scheduler::{Upload, UploadReader, Uploads};
use tokio::runtime::Handle;

use crate::problem::Result;

/// Short reads are rounded up to this, so that walking through a header asks the store once.
const MIN_READ: u64 = 16 << 10;

struct Stored {
    reader: UploadReader,
    runtime: Handle,
    /// What the latest read fetched beyond its need, and from where.
    spare: Mutex<(u64, Bytes)>,
}

pub fn source(uploads: &Uploads, upload: &Upload) -> Result<Arc<dyn Source>> {
    Ok(Arc::new(Stored {
        reader: uploads.reader(upload)?,
        runtime: Handle::current(),
        spare: Mutex::default(),
    }))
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
                    let bytes = self.runtime.block_on(read).map_err(io::Error::other)?;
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
