//! The [`Runtime`] itself: its devices and budgets, and the ways in which work gets a thread.
//!
//! The modules of `work` add a method to it for each thing that it can do.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use prometheus::Registry;
use proverd_algebra::lanes::Isa;
use proverd_cpu::Cpu;
use proverd_engine::{Cancel, Cores, DeviceKind};
use proverd_protocols::Host;
use proverd_scheduler::{
    Admission, Coalescer, Demand, DeviceSpec, Metrics, Pool, Sender, Slot, Tenant, Watchdog,
};

use crate::{
    checks::{BatchChecker, Check, PendingVerdict, Verdict},
    error::{Error, Result},
    outcomes::OutcomeMetrics,
    reason::Reason,
    request_memory::RequestMemory,
    settings::Settings,
};

/// What the process takes before any work: its code, stacks, database and cache of verifying keys, and
/// the memory that comes with the slots for brief work.
const BASE_BYTES: u64 = 96 << 20;
/// The most cores that count towards how many batches run at one time.
const MAX_CORES_FOR_BATCHES: usize = 64;

/// Proves, verifies and computes on a pool of devices, within one budget of threads and memory.
pub struct Runtime {
    /// The CPU and the other devices.
    pub pool: Pool,
    /// The door for all work but batched checks, which also keeps proving keys resident.
    pub admission: Arc<Admission>,
    /// The memory for witnesses and uploads that are being received.
    pub witness_memory: RequestMemory,
    /// The memory for request messages. It is apart, so that a large witness cannot shut them out.
    pub message_memory: RequestMemory,
    /// The scheduler's metrics.
    pub metrics: Metrics,
    /// The counts of how checks ended.
    pub outcomes: OutcomeMetrics,
    pub(crate) settings: Settings,
    pub(crate) cores: Cores,
    isa: Isa,
    cpu: Arc<Cpu>,
    /// One for each pin, so that a slow device holds up only those who asked for it.
    coalescers: Mutex<HashMap<Option<DeviceKind>, Arc<Coalescer<BatchChecker>>>>,
}

impl Runtime {
    /// Starts the threads, and makes a pool of the CPU and `devices`. Its metrics go into `registry`.
    pub fn new(
        settings: &Settings,
        devices: Vec<DeviceSpec>,
        watchdog: Watchdog,
        registry: &Registry,
        metrics: &Metrics,
    ) -> Result<Self> {
        let threads = settings.machine.threads();
        let cores = Cores::new(threads).map_err(|error| Error::new(Reason::DeviceFault, error))?;
        let isa = settings.machine.isa();
        let cpu = Arc::new(Cpu::new(cores.clone(), isa));

        // Witnesses and messages get a sixteenth of the budget each, and admitted work gets the rest.
        let budget = settings.machine.memory_budget();
        let admitted_bytes = (budget - budget / 8).saturating_sub(BASE_BYTES);
        let proofs = settings.concurrent_proofs();
        Ok(Self {
            pool: Pool::new(cpu.clone(), cores.count(), devices, watchdog, metrics.clone()),
            admission: Admission::new(admitted_bytes, proofs, cores.count(), metrics.clone()),
            witness_memory: RequestMemory::new(budget / 16),
            message_memory: RequestMemory::new(budget / 16),
            metrics: metrics.clone(),
            outcomes: OutcomeMetrics::new(registry),
            settings: settings.clone(),
            cores,
            isa,
            cpu,
            coalescers: Mutex::default(),
        })
    }

    /// Runs a tenant's small computation on one core. It waits for no proof, and must read no stored file.
    pub async fn run_light<R: Send + 'static>(
        &self,
        tenant: &Tenant,
        pin: Option<DeviceKind>,
        work: impl FnOnce(&Host) -> proverd_protocols::Result<R> + Send + 'static,
    ) -> Result<R> {
        self.run_brief(Demand::brief(tenant.clone(), Slot::Light, 0), pin, work).await
    }

    /// Waits for admission, and runs brief work on one core. Dropping the future cancels it.
    pub(crate) async fn run_brief<R: Send + 'static>(
        &self,
        demand: Demand,
        pin: Option<DeviceKind>,
        work: impl FnOnce(&Host) -> proverd_protocols::Result<R> + Send + 'static,
    ) -> Result<R> {
        let host = self.single_core_host(pin)?;
        let mut ticket = self.admission.admit(demand).await?;
        run_blocking(host, move |host| {
            ticket.make_room();
            work(host)
        })
        .await
    }

    /// Runs work on all cores, for a command that has the process to itself and so needs no admission.
    pub async fn run_alone<R: Send + 'static>(
        &self,
        pin: Option<DeviceKind>,
        work: impl FnOnce(&Host) -> proverd_protocols::Result<R> + Send + 'static,
    ) -> Result<R> {
        let host = self.host(pin)?;
        run_blocking(host, work).await
    }

    /// Makes a host with all the cores, whose programs go to the devices that `pin` allows.
    pub(crate) fn host(&self, pin: Option<DeviceKind>) -> Result<Host> {
        Ok(self.host_on(self.cores.clone(), self.pool.pinned(pin)?))
    }

    fn single_core_host(&self, pin: Option<DeviceKind>) -> Result<Host> {
        Ok(self.host_on(Cores::inline(), self.pool.pinned(pin)?))
    }

    /// Makes a host on these cores and this pool, which reports its phases to nobody.
    pub(crate) fn host_on(&self, cores: Cores, pool: Pool) -> Host {
        Host {
            cores,
            isa: self.isa,
            cancel: Cancel::default(),
            engine: Arc::new(pool),
            cpu: self.cpu.clone(),
            on_phase: Arc::new(|_| ()),
        }
    }

    /// Makes the check of a single call, in a batch. It is refused if there is no room in the queue.
    pub(crate) async fn check(
        &self,
        sender: Sender,
        pin: Option<DeviceKind>,
        check: Check,
    ) -> Result<Verdict> {
        let receipt = self.coalescer(pin)?.try_submit(sender, check.cost, check)?;
        PendingVerdict(receipt).wait().await
    }

    /// Waits until there has been room to queue all the checks, and returns their verdicts to come.
    pub(crate) async fn queue_checks(
        &self,
        sender: Sender,
        pin: Option<DeviceKind>,
        checks: Vec<Check>,
    ) -> Result<Vec<PendingVerdict>> {
        let coalescer = self.coalescer(pin)?;
        let items = checks.into_iter().map(|check| (check.cost, check)).collect();
        let receipts = coalescer.submit(sender, items).await;
        Ok(receipts.into_iter().map(PendingVerdict).collect())
    }

    fn coalescer(&self, pin: Option<DeviceKind>) -> Result<Arc<Coalescer<BatchChecker>>> {
        self.pool.check_pin(pin)?;
        let mut coalescers = self.coalescers.lock();
        if let Some(coalescer) = coalescers.get(&pin) {
            return Ok(coalescer.clone());
        }
        let checker = BatchChecker { host: self.single_core_host(pin)?, outcomes: self.outcomes.clone() };
        let slots = self.cores.count().min(MAX_CORES_FOR_BATCHES);
        let coalescer = Coalescer::new(checker, slots, self.metrics.clone());
        coalescers.insert(pin, coalescer.clone());
        Ok(coalescer)
    }
}

/// Runs `work` on a thread of its own. The host is cancelled when the future ends or is dropped.
pub(crate) async fn run_blocking<R: Send + 'static>(
    host: Host,
    work: impl FnOnce(&Host) -> proverd_protocols::Result<R> + Send + 'static,
) -> Result<R> {
    let _cancel_on_drop = host.cancel.on_drop();
    let span = tracing::Span::current();
    let result = tokio::task::spawn_blocking(move || span.in_scope(|| work(&host))).await?;
    Ok(result?)
}
