//! Memory for the bytes of requests. It refuses at once, because a stream that is left unread would
//! stall the others on its connection.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use proverd_scheduler::{Error, Tenant};

use crate::problem::Result;

struct Held {
    free: u64,
    by_tenant: HashMap<Arc<str>, u64>,
}

#[derive(Clone)]
pub struct Intake {
    held: Arc<Mutex<Held>>,
    total: u64,
}

/// Gives its memory back when dropped.
pub struct Reservation {
    held: Arc<Mutex<Held>>,
    tenant: Arc<str>,
    bytes: u64,
}

impl Intake {
    pub fn new(bytes: u64) -> Self {
        Self { held: Arc::new(Mutex::new(Held { free: bytes, by_tenant: HashMap::new() })), total: bytes }
    }

    /// Beyond its first request, a tenant must leave free as much as it holds, so that slow or greedy
    /// ones cannot shut out the rest. The default tenant is the operator's, and may take all. A request
    /// that is larger than a tenant's most counts as that most.
    pub fn reserve(&self, tenant: &Arc<str>, bytes: u64) -> Result<Reservation> {
        let (is_capped, mut held) = (&**tenant != Tenant::DEFAULT, self.held.lock());
        let bytes = bytes.min(if is_capped { self.total / 2 } else { self.total }).max(1);
        let (free, own) = (held.free.checked_sub(bytes), held.by_tenant.get(tenant).copied().unwrap_or(0));
        held.free =
            free.filter(|&free| !is_capped || own == 0 || own + bytes <= free).ok_or(Error::Overloaded)?;
        held.by_tenant.insert(tenant.clone(), own + bytes);
        Ok(Reservation { held: self.held.clone(), tenant: tenant.clone(), bytes })
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let mut held = self.held.lock();
        held.free += self.bytes;
        if let Some(own) = held.by_tenant.remove(&self.tenant).filter(|&own| own > self.bytes) {
            held.by_tenant.insert(self.tenant.clone(), own - self.bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_greedy_tenant_leaves_half_of_what_it_found() {
        let intake = Intake::new(160);
        let take_all =
            |tenant: &str| Vec::from_iter((0..).map_while(|_| intake.reserve(&tenant.into(), 10).ok()));
        let taken = ["a", "b", "c"].map(take_all);
        assert_eq!(taken.each_ref().map(Vec::len), [8, 4, 2]);
        drop(taken);
        assert_eq!(take_all(Tenant::DEFAULT).len(), 16);
        let _huge = intake.reserve(&"a".into(), 1000).unwrap();
        assert_eq!([take_all("a").len(), take_all("b").len()], [0, 4]);
    }
}
