//! The order in which waiting work gets the slots of one kind. Nothing here waits or reads a clock.
//!
//! Tenants share the time by their shares. Within a tenant, its calls and its jobs share the time equally,
//! so neither waits for the other's whole queue. Jobs go by priority, and then all work goes by arrival.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
    time::Instant,
};

use super::{demand::Demand, slot::Slot};
use crate::{ids::TenantName, shares::Shares};

/// The two parties that share a tenant's time.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Party {
    Jobs,
    Calls,
}

impl Party {
    fn of(demand: &Demand) -> Self {
        if demand.job_priority.is_some() { Self::Jobs } else { Self::Calls }
    }
}

/// A place among a tenant's jobs, or among its calls. Places compare in the order in which they are served.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    priority: Reverse<i32>,
    arrival: u64,
}

/// One tenant's work.
struct TenantLine<T> {
    /// By party.
    waiting: [BTreeMap<Place, T>; 2],
    running: usize,
    parties: Shares<Party>,
}

impl<T> TenantLine<T> {
    fn new() -> Self {
        Self { waiting: Default::default(), running: 0, parties: Shares::default() }
    }

    fn waiting_count(&self) -> usize {
        self.waiting.iter().map(BTreeMap::len).sum()
    }

    fn head(&self, now: Instant) -> Option<(&Place, &T)> {
        let mut parties = [Party::Jobs, Party::Calls];
        self.parties.sort(&mut parties, now);
        parties.into_iter().find_map(|party| self.waiting[party as usize].first_key_value())
    }
}

/// The slots of one kind, and the work that has them or waits for them. A `T` stands for waiting work.
pub(super) struct Line<T> {
    slot: Slot,
    slots: usize,
    running: usize,
    /// The tenants that have work waiting or running.
    tenants: HashMap<TenantName, TenantLine<T>>,
    shares: Shares,
    arrivals: u64,
}

impl<T> Line<T> {
    /// An empty line for `slots` slots of one kind.
    pub fn new(slot: Slot, slots: usize) -> Self {
        Self { slot, slots, running: 0, tenants: HashMap::new(), shares: Shares::default(), arrivals: 0 }
    }

    /// The number of slots that are taken.
    pub fn running_count(&self) -> usize {
        self.running
    }

    /// The number of pieces of work that wait.
    pub fn waiting_count(&self) -> usize {
        self.tenants.values().map(TenantLine::waiting_count).sum()
    }

    /// Puts work in its tenant's line. `None` if it is a call, and too many of the tenant's calls wait.
    pub fn join(&mut self, demand: &Demand, waiter: T) -> Option<Place> {
        let tenant = self.tenants.entry(demand.tenant.name.clone()).or_insert_with(TenantLine::new);
        let party = Party::of(demand);
        let waiting = &mut tenant.waiting[party as usize];
        if party == Party::Calls && waiting.len() >= self.slot.max_waiting_calls() {
            return None;
        }
        self.arrivals += 1;
        let place = Place { priority: Reverse(demand.job_priority.unwrap_or(0)), arrival: self.arrivals };
        waiting.insert(place, waiter);
        Some(place)
    }

    /// The next work of each tenant that may take a slot, in the order of the tenants' turns.
    pub fn heads(&self, now: Instant) -> Vec<(&Place, &T)> {
        let mut names = Vec::new();
        for (name, tenant) in &self.tenants {
            if tenant.waiting_count() > 0 && self.has_slot_for(tenant) {
                names.push(name.clone());
            }
        }
        self.shares.sort(&mut names, now);
        names.iter().filter_map(|name| self.tenants[name].head(now)).collect()
    }

    fn has_slot_for(&self, tenant: &TenantLine<T>) -> bool {
        let Some(left_free) = (self.slots - self.running).checked_sub(1) else { return false };
        !self.slot.keeps_spares() || tenant.running == 0 || tenant.running < left_free
    }

    /// Gives a slot to the work that waits at `place`, and returns what stood for it.
    pub fn start(&mut self, demand: &Demand, place: Place, now: Instant) -> T {
        let tenant = self.tenants.get_mut(&demand.tenant.name).expect("a tenant with work is kept");
        let party = Party::of(demand);
        tenant.running += 1;
        tenant.parties.start(&party, 1, now);
        self.running += 1;
        self.shares.start(&demand.tenant.name, demand.tenant.share, now);
        tenant.waiting[party as usize].remove(&place).expect("the work is waiting")
    }

    /// Forgets the work that joined at `place`, and returns whether it had been given a slot.
    pub fn leave(&mut self, demand: &Demand, place: Place, now: Instant) -> bool {
        let name = &demand.tenant.name;
        let tenant = self.tenants.get_mut(name).expect("a tenant with work is kept");
        let party = Party::of(demand);
        let had_slot = tenant.waiting[party as usize].remove(&place).is_none();
        if had_slot {
            tenant.running -= 1;
            tenant.parties.finish(&party, 1, now);
            self.running -= 1;
            self.shares.finish(name, demand.tenant.share, now);
        }
        if tenant.running == 0 && tenant.waiting_count() == 0 {
            self.tenants.remove(name);
        }
        had_slot
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::store::Tenant;

    #[test]
    fn a_tenants_calls_and_jobs_share_its_time_whatever_their_sizes() {
        let call = Demand::brief(Tenant::named("team"), Slot::Compute, 0);
        let job = Demand { job_priority: Some(1000), ..call.clone() };
        for millis in [[10, 3000], [3000, 10]] {
            let demands = [&call, &job];
            let mut line = Line::new(Slot::Compute, 1);
            let mut now = Instant::now();
            let mut spent = [0_u64; 2];
            for index in [0, 0, 1, 1] {
                line.join(demands[index], index);
            }
            while spent.iter().sum::<u64>() < 200_000 {
                let (&place, &index) = line.heads(now)[0];
                line.start(demands[index], place, now);
                now += Duration::from_millis(millis[index]);
                spent[index] += millis[index];
                line.leave(demands[index], place, now);
                line.join(demands[index], index);
            }
            assert!(spent[0].abs_diff(spent[1]) < 3100, "{spent:?}");
        }
    }
}
