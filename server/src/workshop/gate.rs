//! A bound on small work.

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
