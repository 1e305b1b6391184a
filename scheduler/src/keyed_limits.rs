//! A limit of its own for each tenant.

use std::{collections::HashMap, hash::Hash, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Waits for a permit of a semaphore that is never closed.
pub(crate) async fn acquire(limit: &Arc<Semaphore>) -> OwnedSemaphorePermit {
    limit.clone().acquire_owned().await.expect("the semaphore is never closed")
}

/// A semaphore for each key, all of one size.
///
/// None is ever removed, so callers must not be free to make up keys. Only the operator can make a tenant.
pub(crate) struct KeyedLimits<K> {
    permits_of_each: usize,
    limits: Mutex<HashMap<K, Arc<Semaphore>>>,
}

impl<K: Clone + Eq + Hash> KeyedLimits<K> {
    pub fn new(permits_of_each: usize) -> Self {
        Self { permits_of_each, limits: Mutex::default() }
    }

    /// Waits for one of the key's permits, behind those who asked for one earlier.
    pub async fn acquire(&self, key: &K) -> OwnedSemaphorePermit {
        let new_limit = || Arc::new(Semaphore::new(self.permits_of_each));
        let limit = self.limits.lock().entry(key.clone()).or_insert_with(new_limit).clone();
        acquire(&limit).await
    }
}
