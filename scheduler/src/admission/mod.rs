//! Admission by memory, and the proving keys that stay resident within it.
//!
//! Work gets its key's memory, its own and a slot in one step, so it never holds one while waiting
//! for another. Only the head of the line is admitted, which keeps small work from starving large.
//! The head is the first of the tenant whose turn it is by its share, and whose stage has room.

mod demand;
mod ledger;

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use proverd_engine::{Cancel, Cancelled};
use tokio::sync::Notify;

pub use self::demand::Demand;
use self::ledger::{Grant, KeyCell, Ledger, Place, generators_budget};
use crate::{
    error::{Error, Result},
    ids::TenantName,
    metrics::Metrics,
    stage::Stage,
};

/// How often a caller that waits for another to load its key looks whether it has been cancelled.
const CANCEL_POLL: Duration = Duration::from_millis(50);

/// Lets work run when there is memory and a slot for it.
pub struct Admission {
    budget: u64,
    ledger: Mutex<Ledger>,
    changed: Notify,
    metrics: Metrics,
}

impl Admission {
    /// Shares out `budget` bytes, and `slots` slots for each stage.
    pub fn new(budget: u64, slots: usize, metrics: Metrics) -> Arc<Self> {
        metrics.memory_budget.set(budget.min(i64::MAX as u64) as i64);
        let ledger = Mutex::new(Ledger::new(budget, slots));
        Arc::new(Self { budget, ledger, changed: Notify::new(), metrics })
    }

    /// The most working memory for a generator whose module takes `key_bytes`. All that run have half
    /// of the budget between them, so that one which runs wild cannot stop the proofs.
    pub fn generator_room(&self, key_bytes: u64) -> u64 {
        generators_budget(self.budget).min(self.budget.saturating_sub(key_bytes))
    }

    /// Counts memory that is in use while its work waits, until the guard is dropped.
    pub fn park(self: &Arc<Self>, bytes: u64) -> Parked {
        self.update(|ledger| ledger.parked_bytes += bytes);
        Parked { admission: self.clone(), bytes }
    }

    /// Refuses work that would not fit even with nothing else in memory.
    pub fn check_fits(&self, demand: &Demand) -> Result<()> {
        let needed = demand.key_bytes + demand.working_bytes;
        if needed > self.budget {
            return Err(Error::OverBudget { needed, budget: self.budget });
        }
        Ok(())
    }

    /// Whether the key of this name is loaded.
    pub fn is_resident(&self, key: &str) -> bool {
        self.ledger.lock().is_loaded(key)
    }

    /// Waits for room. Dropping the future leaves the line.
    pub async fn admit(self: &Arc<Self>, demand: Demand) -> Result<Ticket> {
        self.check_fits(&demand)?;
        let place = self.update(|ledger| ledger.join_line(&demand)).ok_or(Error::Overloaded)?;
        let call_cost = demand.call_cost();
        self.metrics.backlog.add_waiting_call(call_cost);
        let _in_line = InLine { admission: self, place, tenant: demand.tenant.name.clone(), call_cost };
        loop {
            // Listening starts before the look, so that no change in between is missed.
            let changed = self.changed.notified();
            let grant = self.ledger.lock().try_admit(place, &demand, &self.metrics);
            if let Some(Grant { cell, evicted }) = grant {
                self.metrics.backlog.start();
                return Ok(Ticket { admission: self.clone(), demand, cell, evicted, is_completed: false });
            }
            changed.await;
        }
    }

    /// Changes the ledger, and lets those in line look at it again.
    fn update<R>(&self, change: impl FnOnce(&mut Ledger) -> R) -> R {
        let mut ledger = self.ledger.lock();
        let result = change(&mut ledger);
        ledger.choose_head();
        ledger.set_gauges(&self.metrics);
        self.changed.notify_waiters();
        result
    }
}

/// A guard that counts the memory of waiting work. See [`Admission::park`].
pub struct Parked {
    admission: Arc<Admission>,
    bytes: u64,
}

impl Drop for Parked {
    fn drop(&mut self) {
        self.admission.update(|ledger| ledger.parked_bytes -= self.bytes);
    }
}

/// A guard that takes work out of the line, whether it was admitted or gave up.
struct InLine<'a> {
    admission: &'a Admission,
    place: Place,
    tenant: TenantName,
    call_cost: u64,
}

impl Drop for InLine<'_> {
    fn drop(&mut self) {
        self.admission.metrics.backlog.remove_waiting_call(self.call_cost);
        self.admission.update(|ledger| ledger.leave_line(&self.tenant, self.place));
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
            if let Some(cell) = self.cell.try_lock_for(CANCEL_POLL) {
                break cell;
            }
        };
        let metrics = &self.admission.metrics;
        if let Some(key) = cell.as_ref().and_then(|key| key.downcast_ref::<K>()) {
            if self.demand.stage == Stage::Compute {
                metrics.key_hits.inc();
            }
            return Ok(key.clone());
        }
        let key = load()?;
        *cell = Some(Box::new(key.clone()));
        match self.demand.stage {
            Stage::Compute => metrics.key_loads.inc(),
            Stage::Generate => metrics.generator_compilations.inc(),
        }
        self.admission.update(|ledger| ledger.mark_loaded(&self.demand.key));
        Ok(key)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let completed_cost = self.is_completed.then_some(self.demand.cost);
        self.admission.metrics.backlog.finish(completed_cost);
        self.admission.update(|ledger| ledger.release(&self.demand));
    }
}
