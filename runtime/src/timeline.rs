//! Where the time of a proof goes: its phases, and its programs on the devices.

use std::{
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use parking_lot::Mutex;
use proverd_engine::{Operator, Program};
use proverd_scheduler::{DeviceName, Observer, ProgramEnd};

use crate::phase::Phase;

/// The most runs that are recorded. A program that finds every device busy is tried four times a second.
const MAX_RUNS: usize = 64;

/// The callback by which a caller hears of each phase of its proof as it begins. The default does nothing.
pub struct Listener(Box<dyn Fn(Phase) + Send + Sync>);

impl Listener {
    /// Wraps a callback. It is kept with the timeline, which can outlive the proof.
    pub fn new(callback: impl Fn(Phase) + Send + Sync + 'static) -> Self {
        Self(Box::new(callback))
    }

    /// Tells the callback of a phase.
    pub fn tell(&self, phase: Phase) {
        self.0(phase);
    }
}

impl Default for Listener {
    fn default() -> Self {
        Self::new(|_| ())
    }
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
    /// The proof's whole time, or its time so far.
    pub took: Duration,
    has_stopped: bool,
}

impl Record {
    /// Returns when an interval ended. One that is still open ends with the record.
    pub fn end_of(&self, interval: &Interval) -> Duration {
        let end = interval.to.unwrap_or(self.took);
        end.min(self.took).max(interval.from)
    }

    /// Returns the seconds spent in each phase. A phase that came more than once is summed.
    pub fn phase_seconds(&self) -> Vec<(Phase, f64)> {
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
    /// The time of day from which its intervals count.
    pub started_at: SystemTime,
    start: Instant,
    listener: Listener,
    record: Mutex<Record>,
}

impl Timeline {
    /// Starts a timeline, in the phase of waiting.
    pub fn start(listener: Listener) -> Arc<Self> {
        let timeline = Arc::new(Self {
            started_at: SystemTime::now(),
            start: Instant::now(),
            listener,
            record: Mutex::default(),
        });
        timeline.enter(Phase::Waiting);
        timeline
    }

    /// Ends the present phase and begins another.
    pub(crate) fn enter(&self, phase: Phase) {
        self.listener.tell(phase);
        let mut record = self.record.lock();
        let now = self.start.elapsed();
        if let Some(last) = record.phases.last_mut() {
            last.interval.to = Some(now);
        }
        record.phases.push(PhaseRecord { phase, interval: Interval::starting_at(now) });
    }

    /// Returns a copy of the record as it is now.
    pub fn record(&self) -> Record {
        let mut record = self.record.lock().clone();
        if !record.has_stopped {
            record.took = self.start.elapsed();
        }
        record
    }

    /// Stops its clock. Only the first call counts.
    pub fn stop(&self) {
        let mut record = self.record.lock();
        if !record.has_stopped {
            record.took = self.start.elapsed();
            record.has_stopped = true;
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
