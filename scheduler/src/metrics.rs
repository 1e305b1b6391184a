//! The scheduler's Prometheus metrics.

use std::sync::Arc;

use prometheus::{
    CounterVec, GaugeVec, Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge,
    IntGaugeVec, Opts, Registry, core::Collector, exponential_buckets,
};
use proverd_engine::{EngineError, Operator, Outcome, Ran};

use crate::{backlog::Backlog, ids::DeviceName, store::JobState};

/// Adds a metric to the registry, and returns it. Panics on a malformed or repeated name, which no input can
/// cause.
pub fn register<M: Collector + Clone + 'static>(registry: &Registry, metric: prometheus::Result<M>) -> M {
    let metric = metric.expect("the metric is well formed");
    registry.register(Box::new(metric.clone())).expect("the metric's name is new");
    metric
}

/// How one try at a program on one device ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProgramEnd {
    /// It gave its outputs.
    Done,
    /// The device had no room for it at the moment.
    Busy,
    /// Its caller gave up.
    Cancelled,
    /// The device failed, or is too small for it.
    Fault,
}

impl ProgramEnd {
    const ALL: [Self; 4] = [Self::Done, Self::Busy, Self::Cancelled, Self::Fault];

    pub(crate) fn of(result: &Result<Outcome, EngineError>) -> Self {
        match result {
            Ok(_) => Self::Done,
            Err(EngineError::Busy) => Self::Busy,
            Err(EngineError::Cancelled(_)) => Self::Cancelled,
            Err(EngineError::Fault(_) | EngineError::Panicked | EngineError::TooLarge(_)) => Self::Fault,
        }
    }

    /// The name in metrics and traces, and on the status page.
    pub fn name(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Busy => "busy",
            Self::Cancelled => "cancelled",
            Self::Fault => "fault",
        }
    }
}

/// The gauges of the queues, read at one time.
pub struct Waiting {
    /// The jobs that wait for a worker.
    pub jobs_queued: i64,
    /// Those of them that wait for a quota, or for a device that this replica lacks.
    pub jobs_held: i64,
    /// The jobs that this daemon is working on.
    pub jobs_running: i64,
    /// The work that waits for memory or a slot.
    pub for_admission: i64,
    /// The checks that wait for a batch.
    pub checks: i64,
    /// The time that this replica alone would need for the queued jobs and its waiting calls.
    pub backlog_seconds: f64,
}

/// Handles to all of the scheduler's metrics. Clones share them.
#[derive(Clone)]
pub struct Metrics {
    pub(crate) backlog: Arc<Backlog>,
    pub(crate) database_up: IntGauge,
    pub(crate) jobs_queued: IntGauge,
    pub(crate) jobs_held: IntGauge,
    pub(crate) jobs_running: IntGauge,
    pub(crate) jobs_ended: IntCounterVec,
    pub(crate) job_wait: Histogram,
    pub(crate) memory_budget: IntGauge,
    pub(crate) memory_admitted: IntGauge,
    pub(crate) admission_waiting: IntGauge,
    pub(crate) keys_resident: IntGauge,
    pub(crate) key_hits: IntCounter,
    pub(crate) key_loads: IntCounter,
    pub(crate) key_evictions: IntCounter,
    pub(crate) generator_compilations: IntCounter,
    pub(crate) programs: IntCounterVec,
    cycles: IntCounterVec,
    pe_cycles: IntCounterVec,
    stall_cycles: IntCounterVec,
    pub(crate) checks_waiting: IntGauge,
    pub(crate) device_state: IntGaugeVec,
    pub(crate) active_programs: IntGaugeVec,
    pub(crate) device_busy: CounterVec,
    pub(crate) reconfigurations: IntCounterVec,
    pub(crate) quarantines: IntCounterVec,
    pub(crate) batch_size: HistogramVec,
    pub(crate) batch_wait: HistogramVec,
}

impl Metrics {
    /// Registers the metrics. Panics if the registry has them already.
    pub fn new(registry: &Registry) -> Self {
        let gauge = |name, help| register(registry, IntGauge::new(name, help));
        let counter = |name, help| register(registry, IntCounter::new(name, help));
        let counters =
            |name, help, labels| register(registry, IntCounterVec::new(Opts::new(name, help), labels));
        let gauges = |name, help, labels| register(registry, IntGaugeVec::new(Opts::new(name, help), labels));
        let backlog = Opts::new(
            "proverd_backlog_seconds",
            "Time that this replica alone would need for the queued jobs, or for its waiting calls.",
        );
        let busy = Opts::new(
            "proverd_device_busy_seconds_total",
            "Time in which a device had work. Work for one thread of the CPU counts as that thread's share.",
        );
        let wait = exponential_buckets(0.01, 4.0, 10).and_then(|buckets| {
            let options =
                HistogramOpts::new("proverd_job_wait_seconds", "Time from submission to the first attempt.");
            Histogram::with_opts(options.buckets(buckets))
        });
        let by_lane = |name, help, buckets: prometheus::Result<Vec<f64>>| {
            let options = buckets.map(|buckets| HistogramOpts::new(name, help).buckets(buckets));
            register(registry, options.and_then(|options| HistogramVec::new(options, &["lane"])))
        };
        let metrics = Self {
            backlog: Arc::new(Backlog::new(register(registry, GaugeVec::new(backlog, &["queue"])))),
            database_up: gauge(
                "proverd_database_up",
                "1 if the database answered the latest check, and was not read-only.",
            ),
            checks_waiting: gauge(
                "proverd_checks_waiting",
                "Proofs, signatures and pairing checks waiting for a batch.",
            ),
            batch_size: by_lane(
                "proverd_batch_size",
                "Checks in each batch.",
                exponential_buckets(1.0, 2.0, 8),
            ),
            batch_wait: by_lane(
                "proverd_batch_wait_seconds",
                "Time that each check waited for its batch to start.",
                exponential_buckets(0.0001, 3.0, 11),
            ),
            device_state: gauges(
                "proverd_device_state",
                "1 for the state that a device is in.",
                &["device", "state"][..],
            ),
            active_programs: gauges(
                "proverd_device_active_programs",
                "Programs running or queued on a device.",
                &["device"],
            ),
            device_busy: register(registry, CounterVec::new(busy, &["device"])),
            reconfigurations: counters(
                "proverd_device_reconfigurations_total",
                "Changes between the NTT, MSM and pairing modes, on devices other than a CPU.",
                &["device"],
            ),
            quarantines: counters(
                "proverd_device_quarantines_total",
                "Times that a device erred, hung or lied.",
                &["device"],
            ),
            jobs_queued: gauge("proverd_jobs_queued", "Jobs waiting for a worker."),
            jobs_held: gauge(
                "proverd_jobs_held",
                "Queued jobs that wait for a quota, or for a device that this replica lacks.",
            ),
            jobs_running: gauge("proverd_jobs_running", "Jobs that this daemon is working on."),
            jobs_ended: counters("proverd_jobs_ended_total", "Jobs that this daemon ended.", &["state"]),
            job_wait: register(registry, wait),
            memory_budget: gauge("proverd_memory_budget_bytes", "Memory for keys and proofs."),
            memory_admitted: gauge(
                "proverd_memory_admitted_bytes",
                "Estimated memory of resident keys and running proofs.",
            ),
            admission_waiting: gauge(
                "proverd_admission_waiting",
                "Proofs and validations waiting for memory or a slot.",
            ),
            keys_resident: gauge("proverd_keys_resident", "Proving keys in memory."),
            key_hits: counter("proverd_key_hits_total", "Times that a proving key was found in memory."),
            key_loads: counter("proverd_key_loads_total", "Proving keys read into memory."),
            key_evictions: counter("proverd_key_evictions_total", "Proving keys dropped to make room."),
            generator_compilations: counter(
                "proverd_generator_compilations_total",
                "Witness generators compiled.",
            ),
            programs: counters(
                "proverd_device_programs_total",
                "Programs that each device ran.",
                &["device", "outcome"],
            ),
            cycles: counters(
                "proverd_device_cycles_total",
                "Clock cycles that each operator took, on devices that have a clock.",
                &["device", "operator"],
            ),
            pe_cycles: counters(
                "proverd_device_pe_cycles_total",
                "Those cycles for each processing element, busy or idle.",
                &["device", "state"],
            ),
            stall_cycles: counters(
                "proverd_device_stall_cycles_total",
                "Those cycles in which something waited for memory or for a bucket.",
                &["device", "cause"],
            ),
        };
        for state in [JobState::Succeeded, JobState::Failed, JobState::Cancelled] {
            metrics.jobs_ended.with_label_values(&[state.name()]);
        }
        metrics
    }

    /// Creates a device's counters. A counter must be scraped at 0, or `rate` misses its first event.
    pub(crate) fn add_device(&self, device: &DeviceName, may_count_cycles: bool) {
        self.quarantines.with_label_values(&[device]);
        self.reconfigurations.with_label_values(&[device]);
        for end in ProgramEnd::ALL {
            self.programs.with_label_values(&[device.as_str(), end.name()]);
        }
        if may_count_cycles {
            let clocked = Operator::ALL.into_iter().map(|operator| (operator, Default::default())).collect();
            self.count_cycles(device, &Ran { clocked, ..Ran::default() });
        }
    }

    /// Sets the gauge of the database's health.
    pub fn set_database_up(&self, is_up: bool) {
        self.database_up.set(is_up.into());
    }

    /// Reads the gauges of the queues.
    pub fn waiting(&self) -> Waiting {
        Waiting {
            jobs_queued: self.jobs_queued.get(),
            jobs_held: self.jobs_held.get(),
            jobs_running: self.jobs_running.get(),
            for_admission: self.admission_waiting.get(),
            checks: self.checks_waiting.get(),
            backlog_seconds: self.backlog.seconds(),
        }
    }

    /// Adds what a device's own counters said of some work.
    pub(crate) fn count_cycles(&self, device: &DeviceName, ran: &Ran) {
        let add = |counters: &IntCounterVec, label, cycles| {
            counters.with_label_values(&[device.as_str(), label]).inc_by(cycles)
        };
        for (operator, clocked) in &ran.clocked {
            add(&self.cycles, operator.name(), clocked.cycles);
            add(&self.pe_cycles, "busy", clocked.busy_pe_cycles);
            add(&self.pe_cycles, "idle", clocked.pe_cycles.saturating_sub(clocked.busy_pe_cycles));
            add(&self.stall_cycles, "memory", clocked.memory_stalls);
            add(&self.stall_cycles, "bucket", clocked.bucket_stalls);
        }
    }
}
