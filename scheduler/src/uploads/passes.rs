//! The memory of passes over whole files, which hash or copy them one part at a time.

use std::sync::Arc;

use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{
    error::Result,
    guarded_bytes::guarded_bytes,
    ids::TenantName,
    keyed_limits::{KeyedLimits, acquire},
};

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
    of_each_tenant: Arc<KeyedLimits<TenantName>>,
}

/// The right to hold one part, until this is dropped.
pub(super) struct Turn {
    _permits: [OwnedSemaphorePermit; 2],
}

impl Default for Passes {
    fn default() -> Self {
        Self {
            of_all: Arc::new(Semaphore::new(PARTS_OF_ALL)),
            of_each_tenant: Arc::new(KeyedLimits::new(PARTS_OF_A_TENANT)),
        }
    }
}

impl Passes {
    /// Waits until a pass of this tenant's may read a part.
    pub async fn wait(&self, tenant: &TenantName) -> Turn {
        let own = self.of_each_tenant.acquire(tenant).await;
        let shared = acquire(&self.of_all).await;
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
        Ok(read.await?.map(|bytes| guarded_bytes(bytes, turn)))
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
