//! The accounts of admission: who waits, who runs, and what is in memory. Nothing here waits.

use std::{any::Any, sync::Arc, time::Instant};

use hashlink::LinkedHashMap;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::{
    demand::Demand,
    line::{Line, Place},
    slot::Slot,
};
use crate::{ids::KeyName, metrics::Metrics, stage::Stage};

/// The place of one key in memory. It is empty until the key is loaded, and locked meanwhile.
pub(super) type KeyCell = Arc<Mutex<Option<Box<dyn Any + Send>>>>;

/// What admitted work is handed.
#[derive(Default)]
pub(super) struct Grant {
    /// The cell of its own key.
    pub cell: KeyCell,
    /// The keys that were evicted for it, and that are yet to be freed.
    pub evicted: Vec<KeyCell>,
}

/// Work that waits in a line.
struct Waiter {
    demand: Demand,
    grant: oneshot::Sender<Grant>,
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
pub(super) struct Ledger {
    budget: u64,
    /// By kind of slot.
    lines: [Line<Waiter>; Slot::ALL.len()],
    /// The order in which the lines are offered memory. The one that was served longest ago comes first.
    memory_turns: [Slot; Slot::ALL.len()],
    /// The memory of resident keys and running work.
    bytes: u64,
    /// The part of `bytes` that running generators have.
    generating_bytes: u64,
    /// The part of `bytes` that work in [`Slot::LongStorage`] has, with a shared key counted for each user.
    storage_bytes: u64,
    /// The memory of witnesses that wait for their work to be admitted. It is no part of `bytes`.
    pub parked_bytes: u64,
    /// The least recently used comes first.
    keys: LinkedHashMap<KeyName, ResidentKey>,
}

impl Ledger {
    /// An empty ledger for `budget` bytes, on a machine with `cores` that makes `proofs` at a time.
    pub fn new(budget: u64, proofs: usize, cores: usize) -> Self {
        Self {
            budget,
            lines: Slot::ALL.map(|slot| Line::new(slot, slot.count(proofs, cores))),
            memory_turns: Slot::ALL,
            bytes: 0,
            generating_bytes: 0,
            storage_bytes: 0,
            parked_bytes: 0,
            keys: LinkedHashMap::new(),
        }
    }

    /// Whether the key of this name has been read into its cell.
    pub fn is_loaded(&self, key: &KeyName) -> bool {
        self.keys.get(key).is_some_and(|resident| resident.is_loaded)
    }

    /// Notes that a key has been read, so that it stays resident after its work.
    pub fn mark_loaded(&mut self, key: &KeyName) {
        if let Some(resident) = self.keys.get_mut(key) {
            resident.is_loaded = true;
        }
    }

    /// Puts the work in line, to be sent its grant when it is admitted. `None` if the line is full.
    pub fn join(&mut self, demand: &Demand, grant: oneshot::Sender<Grant>) -> Option<Place> {
        self.lines[demand.slot as usize].join(demand, Waiter { demand: demand.clone(), grant })
    }

    /// Admits all the waiting work that may start.
    pub fn admit_waiting(&mut self, metrics: &Metrics) {
        let now = Instant::now();
        while let Some((place, demand)) = self.next_to_admit(now) {
            let waiter = self.lines[demand.slot as usize].start(&demand, place, now);
            let grant = if demand.needs_memory() { self.charge(&demand, metrics) } else { Grant::default() };
            // Work that has given up is about to leave, which gives all of this back.
            let _ = waiter.grant.send(grant);
        }
    }

    /// Finds work that has a slot, and that needs no memory or may have it.
    ///
    /// Once some work is found to wait for memory, no other gets any, so that small work cannot starve
    /// large. Brief work is excepted for as long as long work runs, since it will have ended by the time
    /// that frees memory. Work that needs the memory of work for storage may wait for as long as a bucket
    /// hangs, so it holds back only more of that kind.
    fn next_to_admit(&self, now: Instant) -> Option<(Place, Demand)> {
        let mut is_memory_awaited = false;
        let is_storage_awaited = self.is_storage_awaited(now);
        for slot in self.memory_turns {
            let may_overtake = slot.is_brief() && self.is_long_work_running();
            for (&place, Waiter { demand, .. }) in self.lines[slot as usize].heads(now) {
                if !self.generators_have_room(demand) {
                    break;
                }
                let is_held_back = is_memory_awaited || (is_storage_awaited && slot == Slot::LongStorage);
                let may_have_memory = may_overtake || !is_held_back;
                if !demand.needs_memory() || (may_have_memory && self.has_memory_for(demand)) {
                    return Some((place, demand.clone()));
                }
                is_memory_awaited |= !is_held_back && self.fits_beside_storage(demand);
            }
        }
        None
    }

    /// Whether the work could start while the running work for storage goes on.
    fn fits_beside_storage(&self, demand: &Demand) -> bool {
        self.storage_bytes + self.added_bytes(demand) <= self.budget
    }

    /// Whether any work that is next in its line needs the memory of work for storage.
    fn is_storage_awaited(&self, now: Instant) -> bool {
        let mut heads = self.lines.iter().flat_map(|line| line.heads(now));
        self.storage_bytes > 0 && heads.any(|(_, waiter)| !self.fits_beside_storage(&waiter.demand))
    }

    /// The lines of proofs, generators and large computations.
    fn long_lines(&self) -> impl Iterator<Item = &Line<Waiter>> {
        Slot::ALL.into_iter().filter(|slot| !slot.is_brief()).map(|slot| &self.lines[slot as usize])
    }

    fn is_long_work_running(&self) -> bool {
        self.long_lines().any(|line| line.running_count() > 0)
    }

    fn generators_have_room(&self, demand: &Demand) -> bool {
        demand.stage != Stage::Generate
            || self.generating_bytes == 0
            || self.generating_bytes + demand.working_bytes <= generators_budget(self.budget)
    }

    /// The memory that admitting the work would add.
    fn added_bytes(&self, demand: &Demand) -> u64 {
        let is_resident = demand.key_name().is_some_and(|name| self.keys.contains_key(name));
        let key_bytes = if is_resident { 0 } else { demand.key_bytes() };
        demand.working_bytes + key_bytes
    }

    fn has_memory_for(&self, demand: &Demand) -> bool {
        // Parked memory is freed only by admitting its work, so it must not keep everything out.
        let parked = if self.is_long_work_running() { self.parked_bytes } else { 0 };
        let evictable: u64 = self.idle_keys(demand.key_name()).map(|(_, resident)| resident.bytes).sum();
        self.bytes + self.added_bytes(demand) + parked - evictable <= self.budget
    }

    /// Charges the memory of work that is being admitted, and evicts keys to make room for it.
    fn charge(&mut self, demand: &Demand, metrics: &Metrics) -> Grant {
        // The sort is stable, so it only moves this line to the end.
        self.memory_turns.sort_by_key(|&slot| slot == demand.slot);
        self.bytes += self.added_bytes(demand);
        self.generating_bytes += demand.generating_bytes();
        self.storage_bytes += demand.storage_bytes();
        let evicted = self.evict_to_budget(demand.key_name(), metrics);
        let Some(key) = &demand.key else { return Grant { cell: KeyCell::default(), evicted } };
        let resident = self.keys.entry(key.name.clone()).or_insert_with(|| ResidentKey {
            cell: KeyCell::default(),
            stage: demand.stage,
            bytes: key.bytes,
            users: 0,
            is_loaded: false,
        });
        resident.users += 1;
        Grant { cell: resident.cell.clone(), evicted }
    }

    /// The keys that no work is using, other than `spared`. The least recently used comes first.
    fn idle_keys(&self, spared: Option<&KeyName>) -> impl Iterator<Item = (&KeyName, &ResidentKey)> {
        self.keys.iter().filter(move |(name, resident)| resident.users == 0 && Some(*name) != spared)
    }

    /// Evicts idle keys until the budget holds, or none is left.
    fn evict_to_budget(&mut self, spared: Option<&KeyName>, metrics: &Metrics) -> Vec<KeyCell> {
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

    /// Lowers the working memory of running work to `bytes`.
    pub fn shrink(&mut self, demand: &mut Demand, bytes: u64) {
        let freed = demand.working_bytes.saturating_sub(bytes);
        self.generating_bytes -= demand.generating_bytes().min(freed);
        self.storage_bytes -= demand.storage_bytes().min(freed);
        self.bytes -= freed;
        demand.working_bytes -= freed;
    }

    /// Forgets work that has stopped or has given up, and takes back all that it was given.
    pub fn leave(&mut self, demand: &Demand, place: Place) {
        let was_admitted = self.lines[demand.slot as usize].leave(demand, place, Instant::now());
        if !was_admitted {
            return;
        }
        self.bytes -= demand.working_bytes;
        self.generating_bytes -= demand.generating_bytes();
        self.storage_bytes -= demand.storage_bytes();
        if let Some(name) = demand.key_name() {
            self.release_key(name);
        }
    }

    fn release_key(&mut self, key: &KeyName) {
        let Some(resident) = self.keys.to_back(key) else { return };
        resident.users -= 1;
        if resident.users == 0 && !resident.is_loaded {
            self.bytes -= resident.bytes;
            self.keys.remove(key);
        }
    }

    /// Shows the memory, the keys and the lines in the metrics.
    pub fn set_gauges(&self, metrics: &Metrics) {
        let proving_keys = self.keys.values().filter(|key| key.is_loaded && key.stage == Stage::Compute);
        let waiting: usize = self.long_lines().map(Line::waiting_count).sum();
        metrics.memory_admitted.set((self.bytes + self.parked_bytes) as i64);
        metrics.keys_resident.set(proving_keys.count() as i64);
        metrics.admission_waiting.set(waiting as i64);
    }
}
