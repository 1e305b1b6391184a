//! The accounts of admission: who waits, who runs, and what is in memory. Nothing here waits.

use std::{
    any::Any,
    cmp::Reverse,
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Instant,
};

use hashlink::LinkedHashMap;
use parking_lot::Mutex;

use super::demand::Demand;
use crate::{ids::TenantName, metrics::Metrics, shares::Shares, stage::Stage};

/// A tenant's calls are turned away once this much of its work is waiting.
const MAX_WAITING: usize = 1024;

/// The place of one key in memory. It is empty until the key is loaded, and locked meanwhile.
pub(super) type KeyCell = Arc<Mutex<Option<Box<dyn Any + Send>>>>;

/// A place in a tenant's line. Places compare in the order in which they are served.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    priority: Reverse<i32>,
    arrival: u64,
    stage: Stage,
    working_bytes: u64,
}

/// What admitted work is handed.
pub(super) struct Grant {
    /// The cell of its own key.
    pub cell: KeyCell,
    /// The keys that were evicted for it, and that are yet to be freed.
    pub evicted: Vec<KeyCell>,
}

struct ResidentKey {
    cell: KeyCell,
    stage: Stage,
    bytes: u64,
    /// The number of tickets for it. With none, it may be evicted.
    users: usize,
    is_loaded: bool,
}

/// The memory that all running generators have between them, so that one which runs wild cannot stop the
/// proofs.
pub(super) fn generators_budget(budget: u64) -> u64 {
    budget / 2
}

/// The state of admission, which one lock guards.
#[derive(Default)]
pub(super) struct Ledger {
    budget: u64,
    /// How much work may run at once in each stage.
    slots: usize,
    running: [usize; Stage::COUNT],
    /// The memory of resident keys and running work.
    bytes: u64,
    /// The part of `bytes` that running generators have.
    generating_bytes: u64,
    /// The memory of witnesses between their two stages. It is no part of `bytes`.
    pub parked_bytes: u64,
    /// The least recently used comes first.
    keys: LinkedHashMap<String, ResidentKey>,
    /// The line of each tenant that has work waiting.
    lines: HashMap<TenantName, BTreeSet<Place>>,
    /// The only place that may be admitted next.
    head: Option<Place>,
    shares: Shares,
    arrivals: u64,
}

impl Ledger {
    /// An empty ledger for `budget` bytes, and `slots` slots in each stage.
    pub fn new(budget: u64, slots: usize) -> Self {
        Self { budget, slots, ..Self::default() }
    }

    /// Whether the key of this name has been read into its cell.
    pub fn is_loaded(&self, key: &str) -> bool {
        self.keys.get(key).is_some_and(|resident| resident.is_loaded)
    }

    /// Notes that a key has been read, so that it stays resident after its work.
    pub fn mark_loaded(&mut self, key: &str) {
        if let Some(resident) = self.keys.get_mut(key) {
            resident.is_loaded = true;
        }
    }

    /// Puts the work in its tenant's line. `None` if that is full.
    pub fn join_line(&mut self, demand: &Demand) -> Option<Place> {
        let line = self.lines.entry(demand.tenant.name.clone()).or_default();
        let priority = match demand.job_priority {
            // A job never waits behind its tenant's calls: it would keep its worker from other jobs.
            Some(priority) => 1 + priority.max(0),
            None if line.len() >= MAX_WAITING => return None,
            None => 0,
        };
        self.arrivals += 1;
        let place = Place {
            priority: Reverse(priority),
            arrival: self.arrivals,
            stage: demand.stage,
            working_bytes: demand.working_bytes,
        };
        line.insert(place);
        Some(place)
    }

    /// Takes work out of the line, whether or not it was admitted.
    pub fn leave_line(&mut self, tenant: &TenantName, place: Place) {
        if let Some(line) = self.lines.get_mut(tenant) {
            line.remove(&place);
        }
    }

    /// Charges the work, if it is at the head and there is memory for it. It stays in line until it leaves.
    pub fn try_admit(&mut self, place: Place, demand: &Demand, metrics: &Metrics) -> Option<Grant> {
        if self.head != Some(place) {
            return None;
        }
        let key_bytes = if self.keys.contains_key(&demand.key) { 0 } else { demand.key_bytes };
        let needed = demand.working_bytes + key_bytes;
        // Parked memory is freed only by admitting its work, so it must not keep everything out.
        let parked = if self.running == [0; Stage::COUNT] { 0 } else { self.parked_bytes };
        let evictable: u64 = self.idle_keys(&demand.key).map(|(_, resident)| resident.bytes).sum();
        if self.bytes + needed + parked - evictable > self.budget {
            return None;
        }

        self.bytes += needed;
        let evicted = self.evict_to_budget(&demand.key, metrics);
        self.running[demand.stage as usize] += 1;
        self.generating_bytes += demand.generating_bytes();
        self.shares.start(&demand.tenant, Instant::now());
        let resident = self.keys.entry(demand.key.clone()).or_insert_with(|| ResidentKey {
            cell: KeyCell::default(),
            stage: demand.stage,
            bytes: demand.key_bytes,
            users: 0,
            is_loaded: false,
        });
        resident.users += 1;
        Some(Grant { cell: resident.cell.clone(), evicted })
    }

    /// The keys that no work is using, other than `spared`. The least recently used comes first.
    fn idle_keys(&self, spared: &str) -> impl Iterator<Item = (&String, &ResidentKey)> {
        self.keys.iter().filter(move |(name, resident)| resident.users == 0 && *name != spared)
    }

    /// Evicts idle keys until the budget holds, or none is left.
    fn evict_to_budget(&mut self, spared: &str, metrics: &Metrics) -> Vec<KeyCell> {
        let mut evicted = Vec::new();
        while self.bytes + self.parked_bytes > self.budget {
            let oldest = self.idle_keys(spared).next().map(|(name, _)| name.clone());
            let Some(name) = oldest else { break };
            let resident = self.keys.remove(&name).expect("an idle key is resident");
            self.bytes -= resident.bytes;
            if resident.stage == Stage::Compute {
                metrics.key_evictions.inc();
            }
            evicted.push(resident.cell);
        }
        evicted
    }

    /// Takes back the slot and the working memory of work that has stopped.
    pub fn release(&mut self, demand: &Demand) {
        self.running[demand.stage as usize] -= 1;
        self.shares.finish(&demand.tenant, Instant::now());
        self.bytes -= demand.working_bytes;
        self.generating_bytes -= demand.generating_bytes();
        let Some(resident) = self.keys.to_back(&demand.key) else { return };
        resident.users -= 1;
        if resident.users == 0 && !resident.is_loaded {
            self.bytes -= resident.bytes;
            self.keys.remove(&demand.key);
        }
    }

    /// Decides anew which place may be admitted next.
    pub fn choose_head(&mut self) {
        self.lines.retain(|_, line| !line.is_empty());
        let mut tenants: Vec<_> = self.lines.keys().cloned().collect();
        self.shares.sort(&mut tenants, Instant::now());
        self.head = self.first_with_room(&tenants);
    }

    /// The first place whose stage has room. Only the first of each stage is looked at, so none is overtaken.
    fn first_with_room(&self, tenants: &[TenantName]) -> Option<Place> {
        let mut is_blocked = [false; Stage::COUNT];
        for place in tenants.iter().flat_map(|tenant| &self.lines[tenant]) {
            let stage = place.stage as usize;
            if !is_blocked[stage] && self.stage_has_room(place) {
                return Some(*place);
            }
            is_blocked[stage] = true;
            if is_blocked == [true; Stage::COUNT] {
                break;
            }
        }
        None
    }

    fn stage_has_room(&self, place: &Place) -> bool {
        let running = self.running[place.stage as usize];
        if running >= self.slots {
            return false;
        }
        if place.stage == Stage::Generate && running > 0 {
            return self.generating_bytes + place.working_bytes <= generators_budget(self.budget);
        }
        true
    }

    /// Shows the memory, the keys and the lines in the metrics.
    pub fn set_gauges(&self, metrics: &Metrics) {
        let proving_keys = self.keys.values().filter(|key| key.is_loaded && key.stage == Stage::Compute);
        let waiting: usize = self.lines.values().map(BTreeSet::len).sum();
        metrics.memory_admitted.set((self.bytes + self.parked_bytes) as i64);
        metrics.keys_resident.set(proving_keys.count() as i64);
        metrics.admission_waiting.set(waiting as i64);
    }
}
