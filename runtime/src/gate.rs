//! A bound on small work.

use std::sync::Arc;

use proverd_scheduler::Error::Overloaded;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::error::Result;

/// A semaphore that lets a few in at a time, and a bounded number wait.
pub(crate) struct Gate {
    inside: Arc<Semaphore>,
    waiting: Semaphore,
}

impl Gate {
    pub(crate) fn new(max_inside: usize, max_waiting: usize) -> Self {
        Self { inside: Arc::new(Semaphore::new(max_inside)), waiting: Semaphore::new(max_waiting) }
    }

    /// Waits for a place inside, or refuses at once if too many are waiting.
    pub(crate) async fn enter(&self) -> Result<OwnedSemaphorePermit> {
        let _place_in_line = self.waiting.try_acquire().map_err(|_| Overloaded)?;
        let permit = self.inside.clone().acquire_owned().await.map_err(|_| Overloaded)?;
        Ok(permit)
    }
}
