//! The memory of passes over whole files, which hash or copy them one part at a time.

use std::sync::Arc;

use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::error::Result;

/// A read of this size, such as that of a verifying key, does not wait for its turn.
const SMALL_READ_BYTES: u64 = 256 << 10;

/// The memory that passes share. They take turns part by part, so this bounds their threads too.
#[derive(Clone)]
pub(super) struct PassMemory(Arc<Semaphore>);

impl PassMemory {
    /// Makes room for `bytes`, which must be at least a part.
    pub fn new(bytes: u64) -> Self {
        Self(Arc::new(Semaphore::new(bytes as usize)))
    }

    /// Waits for room, and then makes a read of `len` bytes. A pass must drop those before it reads more.
    pub async fn in_turn(
        &self,
        len: u64,
        read: impl Future<Output = Result<Option<Bytes>>>,
    ) -> Result<Option<Bytes>> {
        if len <= SMALL_READ_BYTES {
            return read.await;
        }
        let memory = self.0.clone().acquire_many_owned(len as u32).await.expect("it is never closed");
        Ok(read.await?.map(|bytes| Bytes::from_owner(Charged { bytes, _memory: memory })))
    }
}

/// Bytes that count against a [`PassMemory`] until they are dropped.
struct Charged {
    bytes: Bytes,
    _memory: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
