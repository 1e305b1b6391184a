//! The door by which work gets a thread and memory, and the proving keys that stay resident behind it.
//!
//! Work gets its key's memory, its own and a slot in one step, so it never holds one while waiting for
//! another. `slot` has the kinds of slot, `line` the order in which work gets one, and `ledger` the memory.

mod demand;
mod ledger;
mod line;
mod slot;

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use proverd_engine::{Cancel, Cancelled};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

pub use self::{
    demand::{Demand, KeyDemand},
    slot::Slot,
};
use self::{
    ledger::{Grant, Ledger, generators_budget},
    line::Place,
};
use crate::{
    backlog::Backlog,
    error::{Error, Result},
    ids::KeyName,
    metrics::Metrics,
    stage::Stage,
};

/// The fetched witnesses that wait for one stage have one part in this many of the budget.
const FETCHED_ONE_PART_IN: u64 = 16;
/// How often a caller that waits for another to load its key looks whether it has been cancelled.
const CANCEL_POLL: Duration = Duration::from_millis(50);

/// Lets work run when there is memory and a slot for it.
pub struct Admission {
    budget: u64,
    ledger: Mutex<Ledger>,
    /// The room for fetched witnesses that wait for each stage, with a permit for each KiB.
    fetched_room: [Arc<Semaphore>; Stage::COUNT],
    metrics: Metrics,
}

/// The permits of the room for fetched witnesses, under a budget of so many bytes.
fn fetched_permits(budget: u64) -> u32 {
    let kibibytes = (budget / FETCHED_ONE_PART_IN) >> 10;
    kibibytes.clamp(1, u32::MAX.into()) as u32
}

impl Admission {
    /// Shares out `budget` bytes, and the slots of a machine with `cores` that makes `proofs` at a time.
    pub fn new(budget: u64, proofs: usize, cores: usize, metrics: Metrics) -> Arc<Self> {
        metrics.memory_budget.set(budget.min(i64::MAX as u64) as i64);
        let ledger = Mutex::new(Ledger::new(budget, proofs, cores));
        let fetched_room = Stage::ALL.map(|_| Arc::new(Semaphore::new(fetched_permits(budget) as usize)));
        Arc::new(Self { budget, ledger, fetched_room, metrics })
    }

    /// The most working memory for a generator whose module takes `key_bytes`. All that run have half
    /// of the budget between them, so that one which runs wild cannot stop the proofs.
    pub fn generator_room(&self, key_bytes: u64) -> u64 {
        generators_budget(self.budget).min(self.budget.saturating_sub(key_bytes))
    }

    /// Counts memory that is in use while its work waits, until the guard is dropped.
    pub fn park(self: &Arc<Self>, bytes: u64) -> Parked {
        self.update(|ledger| ledger.parked_bytes += bytes);
        Parked { admission: self.clone(), bytes, room: None }
    }

    /// Waits until a job may fetch `bytes` for its first stage, and parks them.
    ///
    /// Such bytes have a small part of the budget, so jobs that wait for the object store keep little from
    /// other work. What is larger than that part is let in when it is alone.
    pub async fn park_fetched(self: &Arc<Self>, stage: Stage, bytes: u64) -> Parked {
        let permits = bytes.div_ceil(1 << 10).min(fetched_permits(self.budget).into()) as u32;
        let room = self.fetched_room[stage as usize].clone().acquire_many_owned(permits).await;
        let mut parked = self.park(bytes);
        parked.room = Some(room.expect("the semaphore is never closed"));
        parked
    }

    /// Refuses work that would not fit even with nothing else in memory.
    pub fn check_fits(&self, demand: &Demand) -> Result<()> {
        let needed = demand.key_bytes() + demand.working_bytes;
        if needed > self.budget {
            return Err(Error::OverBudget { needed, budget: self.budget });
        }
        Ok(())
    }

    /// Whether the key of this name is loaded.
    pub fn is_resident(&self, key: &KeyName) -> bool {
        self.ledger.lock().is_loaded(key)
    }

    /// Waits for a slot and for memory. Dropping the future leaves the line.
    ///
    /// Brief work is never refused for its size, which has a limit of its own: it gets the whole budget.
    pub async fn admit(self: &Arc<Self>, mut demand: Demand) -> Result<Ticket> {
        if demand.slot.is_brief() {
            demand.working_bytes = demand.working_bytes.min(self.budget);
        }
        self.check_fits(&demand)?;
        let (sender, granted) = oneshot::channel();
        let place = self.update(|ledger| ledger.join(&demand, sender)).ok_or(Error::Overloaded)?;
        let entry = Entry { admission: self.clone(), demand, place };

        let backlog = entry.backlog();
        let waiting = backlog.map(|backlog| backlog.count_waiting_call(entry.demand.call_cost()));
        let grant = granted.await.expect("work stays in line until it is admitted");
        drop(waiting);
        if let Some(backlog) = backlog {
            backlog.start();
        }
        Ok(Ticket { grant, entry, is_completed: false })
    }

    /// Changes the ledger, and admits the work that may then start.
    fn update<R>(&self, change: impl FnOnce(&mut Ledger) -> R) -> R {
        let mut ledger = self.ledger.lock();
        let result = change(&mut ledger);
        ledger.admit_waiting(&self.metrics);
        ledger.set_gauges(&self.metrics);
        result
    }
}

/// A guard that counts the memory of waiting work. See [`Admission::park`].
pub struct Parked {
    admission: Arc<Admission>,
    bytes: u64,
    room: Option<OwnedSemaphorePermit>,
}

impl Parked {
    /// Stops counting all but `bytes`.
    pub fn keep_only(&mut self, bytes: u64) {
        let freed = self.bytes.saturating_sub(bytes);
        self.bytes -= freed;
        self.admission.update(|ledger| ledger.parked_bytes -= freed);
    }
}

impl Drop for Parked {
    fn drop(&mut self) {
        self.admission.update(|ledger| ledger.parked_bytes -= self.bytes);
    }
}

/// A guard that takes work out of the ledger, whether it ran or gave up.
struct Entry {
    admission: Arc<Admission>,
    demand: Demand,
    place: Place,
}

impl Entry {
    /// The backlog that the work counts in. Brief work has no modelled cost, and counts in none.
    fn backlog(&self) -> Option<&Backlog> {
        if self.demand.slot.is_brief() { None } else { Some(&self.admission.metrics.backlog) }
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.admission.update(|ledger| ledger.leave(&self.demand, self.place));
    }
}

/// The right to run. It must be dropped only once the work has stopped.
pub struct Ticket {
    grant: Grant,
    entry: Entry,
    is_completed: bool,
}

impl Ticket {
    /// Says that the work ran to its end, so that its time can be held against its cost.
    pub fn complete(&mut self) {
        self.is_completed = true;
    }

    /// Frees the keys that were evicted for this work. Gigabytes take a while, so it is for a thread that
    /// may block.
    pub fn make_room(&mut self) {
        self.grant.evicted.clear();
    }

    /// Gives back all of the working memory but `bytes`.
    pub fn keep_only(&mut self, bytes: u64) {
        let Entry { admission, demand, .. } = &mut self.entry;
        admission.update(|ledger| ledger.shrink(demand, bytes));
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
            if let Some(cell) = self.grant.cell.try_lock_for(CANCEL_POLL) {
                break cell;
            }
        };
        let Entry { admission, demand, .. } = &self.entry;
        let metrics = &admission.metrics;
        if let Some(key) = cell.as_ref().and_then(|key| key.downcast_ref::<K>()) {
            if demand.stage == Stage::Compute {
                metrics.key_hits.inc();
            }
            return Ok(key.clone());
        }
        let key = load()?;
        *cell = Some(Box::new(key.clone()));
        match demand.stage {
            Stage::Compute => metrics.key_loads.inc(),
            Stage::Generate => metrics.generator_compilations.inc(),
        }
        if let Some(name) = demand.key_name() {
            admission.update(|ledger| ledger.mark_loaded(name));
        }
        Ok(key)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if let Some(backlog) = self.entry.backlog() {
            backlog.finish(self.is_completed.then_some(self.entry.demand.cost));
        }
    }
}
