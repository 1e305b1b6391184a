//! Where the time of a proof goes: its phases, and its programs on the devices.

use std::{
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use parking_lot::Mutex;
use proverd_engine::{Operator, Program};
use proverd_scheduler::{CircuitName, DeviceName, JobId, Observer, ProgramEnd, TenantName};

use crate::{outcomes::ProofOutcome, phase::Phase, reason::Reason};

/// The most runs that are recorded. A program that finds every device busy is tried four times a second.
const MAX_RUNS: usize = 64;

type OnPhase = Box<dyn Fn(Phase) + Send + Sync>;
type OnEnd = Box<dyn Fn(&Timeline, &Record) + Send + Sync>;

/// The callbacks by which a caller follows its proof. The default has none.
///
/// They are kept with the timeline, which can outlive the proof.
#[derive(Default)]
pub struct Listener {
    on_phase: Option<OnPhase>,
    on_end: Option<OnEnd>,
}

impl Listener {
    /// Has `callback` called as each phase begins.
    pub fn on_phase(self, callback: impl Fn(Phase) + Send + Sync + 'static) -> Self {
        Self { on_phase: Some(Box::new(callback)), ..self }
    }

    /// Has `callback` called once with the final record, even if the proof is cancelled.
    ///
    /// The record is locked meanwhile, so the callback must not call [`Timeline::record`].
    pub fn on_end(self, callback: impl Fn(&Timeline, &Record) + Send + Sync + 'static) -> Self {
        Self { on_end: Some(Box::new(callback)), ..self }
    }
}

/// The names under which a proof was asked for.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// The circuit's name, unless it was given by its files.
    pub circuit_name: Option<CircuitName>,
    /// The job's id, unless the proof is made within one call.
    pub job_id: Option<JobId>,
}

/// A span of time, counted from the start of the proof. [`Record::end_of`] gives its end.
#[derive(Clone, Debug)]
pub struct Interval {
    /// When it began.
    pub from: Duration,
    to: Option<Duration>,
}

impl Interval {
    fn starting_at(from: Duration) -> Self {
        Self { from, to: None }
    }
}

/// One stay of a proof in a phase.
#[derive(Clone, Debug)]
pub struct PhaseRecord {
    /// Which phase it was.
    pub phase: Phase,
    /// When it was.
    pub interval: Interval,
}

/// One try at a program, from its placement on a device to its result.
#[derive(Clone, Debug)]
pub struct RunRecord {
    /// The device's name.
    pub device: DeviceName,
    /// The program's main operators, as in "ntt + msm-g1".
    pub operators: String,
    /// When it ran.
    pub interval: Interval,
    /// How it ended, once it has.
    pub outcome: Option<ProgramEnd>,
}

/// What a timeline holds at one moment.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// The phases, in order. One may come more than once.
    pub phases: Vec<PhaseRecord>,
    /// The programs, in the order of their placement.
    pub runs: Vec<RunRecord>,
    /// The proof's whole time, or its time so far if it has no outcome yet.
    pub took: Duration,
    /// How the proof ended, once it has.
    pub outcome: Option<ProofOutcome>,
    /// Why it was refused or failed.
    pub reason: Option<Reason>,
}

impl Record {
    /// Returns when an interval ended. One that is still open ends with the record.
    pub fn end_of(&self, interval: &Interval) -> Duration {
        let end = interval.to.unwrap_or(self.took);
        end.min(self.took).max(interval.from)
    }

    /// Returns the seconds spent in each phase. A phase that came more than once is summed.
    pub(crate) fn phase_seconds(&self) -> Vec<(Phase, f64)> {
        let mut sums: Vec<(Phase, f64)> = Vec::new();
        for PhaseRecord { phase, interval } in &self.phases {
            let seconds = (self.end_of(interval) - interval.from).as_secs_f64();
            match sums.iter_mut().find(|(summed, _)| summed == phase) {
                Some((_, sum)) => *sum += seconds,
                None => sums.push((*phase, seconds)),
            }
        }
        sums
    }
}

/// The live record of one proof, which its threads write and the status page reads.
pub struct Timeline {
    /// The tenant whose proof it is.
    pub tenant: TenantName,
    /// The names under which it was asked for.
    pub origin: Origin,
    /// The time of day from which its intervals count.
    pub started_at: SystemTime,
    start: Instant,
    listener: Listener,
    record: Mutex<Record>,
}

impl Timeline {
    /// Starts a timeline, in the phase of waiting.
    pub(crate) fn start(tenant: TenantName, origin: Origin, listener: Listener) -> Arc<Self> {
        let timeline = Arc::new(Self {
            tenant,
            origin,
            started_at: SystemTime::now(),
            start: Instant::now(),
            listener,
            record: Mutex::default(),
        });
        timeline.enter(Phase::Waiting);
        timeline
    }

    /// Ends the present phase and begins another. Returns whether this ended the first wait.
    pub(crate) fn enter(&self, phase: Phase) -> bool {
        if let Some(on_phase) = &self.listener.on_phase {
            on_phase(phase);
        }
        let mut record = self.record.lock();
        let now = self.start.elapsed();
        if let Some(last) = record.phases.last_mut() {
            last.interval.to = Some(now);
        }
        record.phases.push(PhaseRecord { phase, interval: Interval::starting_at(now) });
        record.phases.len() == 2
    }

    /// Returns a copy of the record as it is now.
    pub fn record(&self) -> Record {
        let mut record = self.record.lock().clone();
        if record.outcome.is_none() {
            record.took = self.start.elapsed();
        }
        record
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.record.lock().outcome.is_some()
    }

    /// Records how the proof ended. Only the first call counts.
    pub(crate) fn end(&self, outcome: ProofOutcome, reason: Option<Reason>) {
        let mut record = self.record.lock();
        if record.outcome.is_some() {
            return;
        }
        record.took = self.start.elapsed();
        record.outcome = Some(outcome);
        record.reason = reason;
        if let Some(on_end) = &self.listener.on_end {
            on_end(self, &record);
        }
    }
}

/// Names a program by its operators. Element-wise ones are in most programs, and are left out.
fn main_operators(program: &Program) -> String {
    let mut names = Vec::new();
    for operator in Operator::ALL {
        if operator != Operator::Vector && program.operators().any(|used| used == operator) {
            names.push(operator.name());
        }
    }
    names.join(" + ")
}

impl Observer for Timeline {
    fn started(&self, device: &DeviceName, program: &Program) -> usize {
        let operators = main_operators(program);
        let mut record = self.record.lock();
        let interval = Interval::starting_at(self.start.elapsed());
        let number = record.runs.len();
        if number < MAX_RUNS {
            record.runs.push(RunRecord { device: device.clone(), operators, interval, outcome: None });
        }
        number
    }

    fn ended(&self, run: usize, outcome: ProgramEnd) {
        if let Some(run) = self.record.lock().runs.get_mut(run) {
            run.interval.to = Some(self.start.elapsed());
            run.outcome = Some(outcome);
        }
    }
}

/// A guard that ends a timeline as cancelled if its proof is dropped before its end.
pub(crate) struct CancelOnDrop(pub(crate) Arc<Timeline>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.end(ProofOutcome::Cancelled, None);
    }
}
