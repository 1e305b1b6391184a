//! A mutex whose guard may pass between threads, and whose waiters can be cancelled.
//!
//! parking_lot's feature `send_guard` would do the first, but for every guard of the program. The compiler would then
//! no longer refuse one that is held across an `await`.

use std::{
    mem,
    ops::{Deref, DerefMut},
    sync::Arc,
    time::Duration,
};

use parking_lot::{Condvar, Mutex};
use proverd_engine::{Cancel, EngineError};

/// How often a thread that waits checks whether it has been cancelled.
const CANCEL_POLL: Duration = Duration::from_millis(20);

/// A value that one guard at a time takes away.
pub struct OwnedMutex<T> {
    /// `None` while a guard has the value.
    value: Mutex<Option<T>>,
    returned: Condvar,
}

/// A value that goes back to its mutex when this is dropped.
pub struct OwnedGuard<T: Default> {
    value: T,
    mutex: Arc<OwnedMutex<T>>,
}

impl<T: Default> Default for OwnedMutex<T> {
    fn default() -> Self {
        Self { value: Mutex::new(Some(T::default())), returned: Condvar::new() }
    }
}

impl<T: Default> OwnedMutex<T> {
    /// Waits for the value, unless the caller is cancelled first.
    pub fn lock(self: &Arc<Self>, cancel: &Cancel) -> Result<OwnedGuard<T>, EngineError> {
        let mut slot = self.value.lock();
        loop {
            cancel.check()?;
            if let Some(value) = slot.take() {
                return Ok(OwnedGuard { value, mutex: self.clone() });
            }
            self.returned.wait_for(&mut slot, CANCEL_POLL);
        }
    }

    /// Takes the value, unless a guard has it.
    pub fn try_lock(self: &Arc<Self>) -> Option<OwnedGuard<T>> {
        let value = self.value.lock().take()?;
        Some(OwnedGuard { value, mutex: self.clone() })
    }

    /// Gives up the value for good.
    pub fn into_inner(self) -> T {
        self.value.into_inner().expect("a guard keeps its mutex from being owned")
    }
}

impl<T: Default> Deref for OwnedGuard<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: Default> DerefMut for OwnedGuard<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

impl<T: Default> Drop for OwnedGuard<T> {
    fn drop(&mut self) {
        *self.mutex.value.lock() = Some(mem::take(&mut self.value));
        self.mutex.returned.notify_one();
    }
}
