//! The memory of passes over whole files, which hash or copy them one part at a time.

use std::{collections::HashMap, sync::Arc};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{error::Result, ids::TenantName};

/// A read of this size, such as that of a verifying key, does not wait for its turn.
const SMALL_READ_BYTES: u64 = 256 << 10;
/// The parts that all passes hold together, however many callers start one.
const PARTS_OF_ALL: usize = 3;
/// The parts that one tenant's passes hold. Its others wait behind those, and leave a turn to other tenants.
const PARTS_OF_A_TENANT: usize = 2;

/// The turns of passes, each for one part. That bounds their memory and their threads.
#[derive(Clone)]
pub(super) struct Passes {
    of_all: Arc<Semaphore>,
    /// An entry is never removed, since only the operator can make a tenant.
    of_each_tenant: Arc<Mutex<HashMap<TenantName, Arc<Semaphore>>>>,
}

/// The right to hold one part, until this is dropped.
pub(super) struct Turn {
    _permits: [OwnedSemaphorePermit; 2],
}

impl Default for Passes {
    fn default() -> Self {
        Self { of_all: Arc::new(Semaphore::new(PARTS_OF_ALL)), of_each_tenant: Arc::default() }
    }
}

impl Passes {
    /// Waits until a pass of this tenant's may read a part.
    pub async fn wait(&self, tenant: &TenantName) -> Turn {
        let new_limit = || Arc::new(Semaphore::new(PARTS_OF_A_TENANT));
        let own_limit = self.of_each_tenant.lock().entry(tenant.clone()).or_insert_with(new_limit).clone();
        let own = own_limit.acquire_owned().await.expect("it is never closed");
        let shared = self.of_all.clone().acquire_owned().await.expect("it is never closed");
        Turn { _permits: [shared, own] }
    }

    /// Waits for a turn, and then makes a read of `len` bytes. A pass must drop those before it reads more.
    pub async fn in_turn(
        &self,
        tenant: &TenantName,
        len: u64,
        read: impl Future<Output = Result<Option<Bytes>>>,
    ) -> Result<Option<Bytes>> {
        if len <= SMALL_READ_BYTES {
            return read.await;
        }
        let turn = self.wait(tenant).await;
        Ok(read.await?.map(|bytes| Bytes::from_owner(InTurn { bytes, _turn: turn })))
    }
}

/// Bytes that keep their [`Turn`] until they are dropped.
struct InTurn {
    bytes: Bytes,
    _turn: Turn,
}

impl AsRef<[u8]> for InTurn {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_tenants_passes_leave_a_turn_to_another() {
        let passes = Passes::default();
        let take_all =
            |tenant: &str| Vec::from_iter((0..).map_while(|_| passes.wait(&tenant.into()).now_or_never()));
        let taken = ["a", "b", "c"].map(take_all);
        assert_eq!(taken.each_ref().map(Vec::len), [2, 1, 0]);
    }
}
