//! Memory for the bytes of requests, shared fairly among tenants.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use proverd_scheduler::{Tenant, TenantName};

use crate::error::Result;

struct Usage {
    free: u64,
    by_tenant: HashMap<TenantName, u64>,
}

/// A budget of bytes that requests hold while they are being received.
///
/// It refuses at once and never waits, because a stream that is left unread would stall the others on
/// its connection.
#[derive(Clone)]
pub struct RequestMemory {
    usage: Arc<Mutex<Usage>>,
    total: u64,
}

/// A part of a [`RequestMemory`], which is given back when this is dropped.
pub struct Reservation {
    usage: Arc<Mutex<Usage>>,
    tenant: TenantName,
    bytes: u64,
}

impl RequestMemory {
    /// Makes a budget of `bytes`, all of them free.
    pub fn new(bytes: u64) -> Self {
        let usage = Usage { free: bytes, by_tenant: HashMap::new() };
        Self { usage: Arc::new(Mutex::new(usage)), total: bytes }
    }

    /// Takes `bytes` for a tenant, or refuses as overloaded.
    ///
    /// Beyond its first request, a tenant must leave free as much as it holds, so that slow or greedy
    /// ones cannot shut out the rest. The default tenant is the operator's, and may take all. A request
    /// that is larger than a tenant's most counts as that most.
    pub fn reserve(&self, tenant: &TenantName, bytes: u64) -> Result<Reservation> {
        let is_capped = tenant.as_str() != Tenant::DEFAULT;
        let most = if is_capped { self.total / 2 } else { self.total };
        let bytes = bytes.min(most).max(1);

        let mut usage = self.usage.lock();
        let held = usage.by_tenant.get(tenant).copied().unwrap_or(0);
        let left_free = usage.free.checked_sub(bytes).ok_or(proverd_scheduler::Error::Overloaded)?;
        if is_capped && held > 0 && held + bytes > left_free {
            return Err(proverd_scheduler::Error::Overloaded.into());
        }
        usage.free = left_free;
        usage.by_tenant.insert(tenant.clone(), held + bytes);
        Ok(Reservation { usage: self.usage.clone(), tenant: tenant.clone(), bytes })
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let mut usage = self.usage.lock();
        usage.free += self.bytes;
        let held = usage.by_tenant.remove(&self.tenant).unwrap_or(0);
        if held > self.bytes {
            usage.by_tenant.insert(self.tenant.clone(), held - self.bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_greedy_tenant_leaves_half_of_what_it_found() {
        let memory = RequestMemory::new(160);
        let take_all =
            |tenant: &str| Vec::from_iter((0..).map_while(|_| memory.reserve(&tenant.into(), 10).ok()));
        let taken = ["a", "b", "c"].map(take_all);
        assert_eq!(taken.each_ref().map(Vec::len), [8, 4, 2]);
        drop(taken);
        assert_eq!(take_all(Tenant::DEFAULT).len(), 16);
        let _huge = memory.reserve(&"a".into(), 1000).unwrap();
        assert_eq!([take_all("a").len(), take_all("b").len()], [0, 4]);
    }
}
