//! Bounds on what waits in memory.

use std::sync::Arc;

use proverd_scheduler::Error;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::problem::Result;

/// Lets a few in at a time, and a bounded number wait.
pub struct Gate {
    inside: Arc<Semaphore>,
    waiting: Semaphore,
}

impl Gate {
    pub fn new(inside: usize, waiting: usize) -> Self {
        Self { inside: Arc::new(Semaphore::new(inside)), waiting: Semaphore::new(waiting) }
    }

    pub async fn enter(&self) -> Result<OwnedSemaphorePermit> {
        let _place = self.waiting.try_acquire().map_err(|_| Error::Overloaded)?;
        Ok(self.inside.clone().acquire_owned().await.map_err(|_| Error::Overloaded)?)
    }
}

/// Memory for the bytes of requests. It refuses at once, because a stream that is left unread
/// would stall the others on its connection.
#[derive(Clone)]
pub struct Intake {
    kibibytes: Arc<Semaphore>,
    total: u32,
}

impl Intake {
    pub fn new(bytes: u64) -> Self {
        let total = (bytes >> 10).clamp(1, 1 << 28) as u32;
        Self { kibibytes: Arc::new(Semaphore::new(total as usize)), total }
    }

    /// A request larger than the whole is let in alone.
    pub fn reserve(&self, bytes: u64) -> Result<OwnedSemaphorePermit> {
        let share = bytes.div_ceil(1024).min(self.total.into()) as u32;
        Ok(self.kibibytes.clone().try_acquire_many_owned(share).map_err(|_| Error::Overloaded)?)
    }
}
