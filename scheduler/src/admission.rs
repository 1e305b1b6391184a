//! Admission by memory, and the proving keys that stay resident within it.
//!
//! Work gets its key's memory, its own and a slot in one step, so it never holds one while waiting
//! for another. Only the head of the line is admitted, which keeps small work from starving large.
//! The head is the first of the tenant whose turn it is by its share, and whose stage has room.

use std::{
    any::Any,
    cmp::Reverse,
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use proverd_engine::{Cancel, Cancelled};
use tokio::sync::Notify;

use crate::{Error, Metrics, Result, Tenant, shares::Shares};

/// For each tenant.
const MAX_WAITING: usize = 1024;

/// Each has its own slots, so that making a witness overlaps other work's proving.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Its key is a compiled witness generator, and its time is not modelled.
    Generate,
    #[default]
    Compute,
}

impl Stage {
    pub(crate) const ALL: [Self; 2] = [Self::Generate, Self::Compute];
}

#[derive(Clone, Debug)]
pub struct Demand {
    pub tenant: Tenant,
    pub stage: Stage,
    pub key: String,
    pub key_bytes: u64,
    pub working_bytes: u64,
    /// Its modelled time, in microseconds.
    pub cost: u64,
    /// That of the stage which follows, and which waits as long as this one does.
    pub later_cost: u64,
    /// Set for a job. Workers bound the number of those, so a full line does not turn them away.
    pub job_priority: Option<i32>,
}

impl Demand {
    fn generating_bytes(&self) -> u64 {
        if self.stage == Stage::Generate { self.working_bytes } else { 0 }
    }
}

type KeyCell = Arc<Mutex<Option<Box<dyn Any + Send>>>>;

/// In the order of a line.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    priority: Reverse<i32>,
    arrival: u64,
    stage: Stage,
    working_bytes: u64,
}

struct Resident {
    cell: KeyCell,
    stage: Stage,
    bytes: u64,
    users: usize,
    loaded: bool,
    last_used: u64,
}

#[derive(Default)]
struct State {
    /// For each stage.
    running: [usize; 2],
    bytes: u64,
    /// The part of that which running generators have.
    generating_bytes: u64,
    /// Apart from it: witnesses between their two stages.
    parked_bytes: u64,
    keys: HashMap<String, Resident>,
    lines: HashMap<Arc<str>, BTreeSet<Place>>,
    head: Option<Place>,
    shares: Shares,
    clock: u64,
}

pub struct Admission {
    budget: u64,
    slots: usize,
    state: Mutex<State>,
    changed: Notify,
    metrics: Metrics,
}

impl Admission {
    pub fn new(budget: u64, slots: usize, metrics: Metrics) -> Arc<Self> {
        metrics.memory_budget.set(budget.min(i64::MAX as u64) as i64);
        Arc::new(Self { budget, slots, state: Mutex::default(), changed: Notify::new(), metrics })
    }

    /// The most working memory for a generator whose module takes `key_bytes`. All that run have half
    /// of the budget between them, so that one which runs wild cannot stop the proofs.
    pub fn generator_room(&self, key_bytes: u64) -> u64 {
        (self.budget / 2).min(self.budget.saturating_sub(key_bytes))
    }

    /// Counts memory that is in use while its work waits, until the guard is dropped.
    pub fn park(self: &Arc<Self>, bytes: u64) -> Parked {
        self.update(|state| state.parked_bytes += bytes);
        Parked { admission: self.clone(), bytes }
    }

    /// Refuses work that would not fit even with nothing else in memory.
    pub fn check_fits(&self, demand: &Demand) -> Result<()> {
        let needed = demand.key_bytes + demand.working_bytes;
        if needed > self.budget { Err(Error::OverBudget { needed, budget: self.budget }) } else { Ok(()) }
    }

    pub fn is_resident(&self, key: &str) -> bool {
        self.state.lock().keys.get(key).is_some_and(|resident| resident.loaded)
    }

    /// Waits for room. Dropping the future leaves the line.
    pub async fn admit(self: &Arc<Self>, demand: Demand) -> Result<Ticket> {
        self.check_fits(&demand)?;
        let place = self.update(|state| {
            state.clock += 1;
            // A job never waits behind its tenant's calls: it would keep its worker from other jobs.
            let priority = Reverse(demand.job_priority.map_or(0, |priority| 1 + priority.max(0)));
            let place = Place {
                priority,
                arrival: state.clock,
                stage: demand.stage,
                working_bytes: demand.working_bytes,
            };
            let line = state.lines.entry(demand.tenant.name.clone()).or_default();
            let has_room = line.len() < MAX_WAITING || demand.job_priority.is_some();
            (has_room && line.insert(place)).then_some(place)
        });
        let (place, tenant) = (place.ok_or(Error::Overloaded)?, demand.tenant.name.clone());
        let call_cost = if demand.job_priority.is_none() { demand.cost + demand.later_cost } else { 0 };
        self.metrics.backlog.add_waiting_call(call_cost);
        let _waiting = Waiting { admission: self, place, tenant, call_cost };
        loop {
            let changed = self.changed.notified();
            let admitted = self.try_admit(&mut self.state.lock(), place, &demand);
            if let Some((cell, evicted)) = admitted {
                self.metrics.backlog.start();
                return Ok(Ticket { admission: self.clone(), demand, cell, evicted, is_completed: false });
            }
            changed.await;
        }
    }

    fn try_admit(&self, state: &mut State, place: Place, demand: &Demand) -> Option<(KeyCell, Vec<KeyCell>)> {
        if state.head != Some(place) {
            return None;
        }
        let needed =
            demand.working_bytes + if state.keys.contains_key(&demand.key) { 0 } else { demand.key_bytes };
        let idle = state.keys.iter().filter(|(key, resident)| resident.users == 0 && **key != demand.key);
        let mut idle: Vec<_> =
            idle.map(|(key, resident)| (resident.last_used, resident.bytes, key.clone())).collect();
        // Parked memory is freed only by admitting its work, so it must not keep everything out.
        let least = needed + if state.running == [0; 2] { 0 } else { state.parked_bytes };
        if state.bytes + least - idle.iter().map(|(_, bytes, _)| bytes).sum::<u64>() > self.budget {
            return None;
        }
        idle.sort();
        state.bytes += needed;
        let mut evicted = Vec::new();
        for (_, bytes, key) in idle {
            if state.bytes + state.parked_bytes > self.budget {
                state.bytes -= bytes;
                let Some(resident) = state.keys.remove(&key) else { continue };
                self.metrics.key_evictions.inc_by((resident.stage == Stage::Compute).into());
                evicted.push(resident.cell);
            }
        }
        state.running[demand.stage as usize] += 1;
        state.generating_bytes += demand.generating_bytes();
        state.shares.start(&demand.tenant, Instant::now());
        let new = || Resident {
            cell: KeyCell::default(),
            stage: demand.stage,
            bytes: demand.key_bytes,
            users: 0,
            loaded: false,
            last_used: 0,
        };
        let resident = state.keys.entry(demand.key.clone()).or_insert_with(new);
        resident.users += 1;
        Some((resident.cell.clone(), evicted))
    }

    /// Changes the state, and lets those in line look at it again.
    fn update<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        let mut state = self.state.lock();
        let result = change(&mut state);
        state.lines.retain(|_, line| !line.is_empty());
        let mut tenants: Vec<_> = state.lines.keys().cloned().collect();
        state.shares.sort(&mut tenants, Instant::now());
        let has_room = |place: &Place| match (place.stage, state.running[place.stage as usize]) {
            (_, running) if running >= self.slots => false,
            (Stage::Generate, 1..) => state.generating_bytes + place.working_bytes <= self.budget / 2,
            _ => true,
        };
        let mut is_first = [true; 2];
        let line = tenants.iter().flat_map(|tenant| &state.lines[tenant]).copied();
        let head =
            line.filter(|place| std::mem::take(&mut is_first[place.stage as usize])).take(2).find(has_room);
        state.head = head;
        self.metrics.memory_admitted.set((state.bytes + state.parked_bytes) as i64);
        self.metrics
            .keys_resident
            .set(state.keys.values().filter(|key| key.loaded && key.stage == Stage::Compute).count() as i64);
        self.metrics.admission_waiting.set(state.lines.values().map(BTreeSet::len).sum::<usize>() as i64);
        self.changed.notify_waiters();
        result
    }
}

pub struct Parked {
    admission: Arc<Admission>,
    bytes: u64,
}

impl Drop for Parked {
    fn drop(&mut self) {
        self.admission.update(|state| state.parked_bytes -= self.bytes);
    }
}

struct Waiting<'a> {
    admission: &'a Admission,
    place: Place,
    tenant: Arc<str>,
    call_cost: u64,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.admission.metrics.backlog.remove_waiting_call(self.call_cost);
        self.admission.update(|state| state.lines.get_mut(&self.tenant).map(|line| line.remove(&self.place)));
    }
}

/// The right to run. It must be dropped only once the work has stopped.
pub struct Ticket {
    admission: Arc<Admission>,
    demand: Demand,
    cell: KeyCell,
    /// Freeing gigabytes takes a while, so it is left to the thread that does the work.
    evicted: Vec<KeyCell>,
    is_completed: bool,
}

impl Ticket {
    /// Says that the work ran to its end, so that its time can be held against its cost.
    pub fn complete(&mut self) {
        self.is_completed = true;
    }

    /// Frees the keys that were evicted for this work.
    pub fn make_room(&mut self) {
        self.evicted.clear();
    }

    /// The resident key. One caller loads it while others block; if that one fails, the next tries.
    pub fn key<K: Clone + Send + 'static, E: From<Cancelled>>(
        &mut self,
        cancel: &Cancel,
        load: impl FnOnce() -> Result<K, E>,
    ) -> Result<K, E> {
        self.make_room();
        let mut cell = loop {
            cancel.check()?;
            if let Some(cell) = self.cell.try_lock_for(Duration::from_millis(50)) {
                break cell;
            }
        };
        let (metrics, stage) = (&self.admission.metrics, self.demand.stage);
        if let Some(key) = cell.as_ref().and_then(|key| key.downcast_ref::<K>()) {
            metrics.key_hits.inc_by((stage == Stage::Compute).into());
            return Ok(key.clone());
        }
        let key = load()?;
        *cell = Some(Box::new(key.clone()));
        if stage == Stage::Compute { &metrics.key_loads } else { &metrics.generator_compilations }.inc();
        self.admission
            .update(|state| state.keys.get_mut(&self.demand.key).map(|resident| resident.loaded = true));
        Ok(key)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.admission.metrics.backlog.finish(self.is_completed.then_some(self.demand.cost));
        self.admission.update(|state| {
            state.running[self.demand.stage as usize] -= 1;
            state.shares.finish(&self.demand.tenant, Instant::now());
            state.bytes -= self.demand.working_bytes;
            state.generating_bytes -= self.demand.generating_bytes();
            state.clock += 1;
            if let Some(resident) = state.keys.get_mut(&self.demand.key) {
                (resident.users, resident.last_used) = (resident.users - 1, state.clock);
                if resident.users == 0 && !resident.loaded {
                    state.bytes -= resident.bytes;
                    state.keys.remove(&self.demand.key);
                }
            }
        });
    }
}
