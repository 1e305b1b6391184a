//! The handle of a program that has been submitted.

use std::thread;

use crate::{cancel::Cancelled, error::EngineError, report::Outcome};

/// A program under way. Dropping it waits for the end, so that no work outlives its caller's share
/// of memory.
#[must_use]
pub struct Pending(Option<Box<dyn FnOnce() -> Result<Outcome, EngineError> + Send>>);

impl Pending {
    /// Wraps a function that blocks until the program has ended.
    pub fn new(wait: impl FnOnce() -> Result<Outcome, EngineError> + Send + 'static) -> Self {
        Self(Some(Box::new(wait)))
    }

    /// Runs `work` on a thread of its own. A panic there becomes [`EngineError::Panicked`].
    pub fn spawn(work: impl FnOnce() -> Result<Outcome, EngineError> + Send + 'static) -> Self {
        let started = thread::Builder::new().name("program".into()).spawn(work);
        Self::new(move || match started {
            Ok(thread) => thread.join().unwrap_or(Err(EngineError::Panicked)),
            Err(error) => Err(EngineError::Fault(format!("no thread could be started: {error}"))),
        })
    }

    /// Blocks until the program has ended, and returns its result.
    pub fn wait(mut self) -> Result<Outcome, EngineError> {
        let wait = self.0.take().ok_or(Cancelled)?;
        wait()
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        if let Some(wait) = self.0.take() {
            let _ = wait();
        }
    }
}
