//! Where the time of a proof goes: its phases, and its programs on the devices.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use opentelemetry::trace::SpanKind;
use parking_lot::Mutex;
use proverd_engine::{Operator, Program};
use proverd_proto::v1::Phase;
use proverd_scheduler::Observer;

use crate::{
    convert::plain_name,
    traces::{self, Span},
};

/// A program that finds every device busy is tried four times a second.
const MAX_RUNS: usize = 64;
const RECENT_PROOFS: usize = 30;

pub type OnPhase = Box<dyn Fn(Phase) + Send + Sync>;

/// What a proof was asked for as. A name that it lacks is empty.
#[derive(Clone, Default)]
pub struct Origin {
    pub circuit_name: String,
    pub job_id: String,
    pub trace: traces::Parent,
}

/// Its times count from the start of the proof.
#[derive(Clone)]
pub struct Stretch {
    pub name: String,
    pub from: Duration,
    to: Option<Duration>,
}

/// A try at a program, from its placement on a device to its result.
#[derive(Clone)]
pub struct Run {
    pub device: String,
    pub stretch: Stretch,
    pub outcome: Option<&'static str>,
}

#[derive(Clone, Default)]
pub struct Record {
    pub phases: Vec<Stretch>,
    pub runs: Vec<Run>,
    /// So far, if it has no outcome yet.
    pub took: Duration,
    pub outcome: Option<&'static str>,
    pub reason: Option<String>,
}

impl Record {
    pub fn end_of(&self, stretch: &Stretch) -> Duration {
        stretch.to.unwrap_or(self.took).min(self.took).max(stretch.from)
    }

    /// A phase that came more than once is summed.
    pub fn phase_seconds(&self) -> Vec<(&str, f64)> {
        let mut sums: Vec<(&str, f64)> = Vec::new();
        for phase in &self.phases {
            let seconds = (self.end_of(phase) - phase.from).as_secs_f64();
            match sums.iter_mut().find(|(name, _)| *name == phase.name) {
                Some((_, sum)) => *sum += seconds,
                None => sums.push((&phase.name, seconds)),
            }
        }
        sums
    }
}

pub struct Timeline {
    pub tenant: Arc<str>,
    pub origin: Origin,
    pub started_at: SystemTime,
    start: Instant,
    on_phase: OnPhase,
    record: Mutex<Record>,
}

impl Timeline {
    /// It starts with the phase of waiting.
    pub fn start(tenant: Arc<str>, origin: Origin, on_phase: OnPhase) -> Arc<Self> {
        let (started_at, start) = (SystemTime::now(), Instant::now());
        let timeline =
            Arc::new(Self { tenant, origin, started_at, start, on_phase, record: Mutex::default() });
        timeline.enter(Phase::Waiting);
        timeline
    }

    /// Returns whether this ended the waiting.
    pub fn enter(&self, phase: Phase) -> bool {
        (self.on_phase)(phase);
        let (mut record, now) = (self.record.lock(), self.start.elapsed());
        record.phases.last_mut().into_iter().for_each(|last| last.to = Some(now));
        record.phases.push(Stretch { name: plain_name(phase.as_str_name(), "PHASE_"), from: now, to: None });
        record.phases.len() == 2
    }

    pub fn record(&self) -> Record {
        let record = self.record.lock().clone();
        Record { took: if record.outcome.is_some() { record.took } else { self.start.elapsed() }, ..record }
    }

    /// Only the first call counts.
    pub fn end(&self, outcome: &'static str, reason: Option<String>) {
        let mut record = self.record.lock();
        if record.outcome.is_none() {
            (record.took, record.outcome, record.reason) = (self.start.elapsed(), Some(outcome), reason);
            if traces::are_on() {
                self.trace(&record);
            }
        }
    }

    fn trace(&self, record: &Record) {
        let span = |name: &str, parent, from| {
            Span::start(name.to_owned(), SpanKind::Internal, parent, self.started_at + from)
        };
        let mut proof = span("prove", &self.origin.trace, Duration::ZERO);
        proof.set("proverd.tenant", &self.tenant);
        proof.set("proverd.circuit", &self.origin.circuit_name);
        proof.set("proverd.outcome", record.outcome.unwrap_or_default());
        if let Some(reason) = &record.reason {
            proof.fail(reason);
        }
        let parent = proof.as_parent();
        for phase in &record.phases {
            span(&phase.name, &parent, phase.from).end(self.started_at + record.end_of(phase));
        }
        for Run { device, stretch, outcome } in &record.runs {
            let mut run = span(&stretch.name, &parent, stretch.from);
            run.set("proverd.device", device);
            run.set("proverd.outcome", outcome.unwrap_or("cancelled"));
            if *outcome == Some("fault") {
                run.fail("DEVICE_FAULT");
            }
            run.end(self.started_at + record.end_of(stretch));
        }
        proof.end(self.started_at + record.took);
    }
}

impl Observer for Timeline {
    fn started(&self, device: &str, program: &Program) -> usize {
        let is_named = |&operator: &Operator| {
            operator != Operator::Vector && program.operators().any(|used| used == operator)
        };
        let name = Vec::from_iter(Operator::ALL.into_iter().filter(is_named).map(Operator::name)).join(" + ");
        let (runs, from) = (&mut self.record.lock().runs, self.start.elapsed());
        let number = runs.len();
        if number < MAX_RUNS {
            runs.push(Run {
                device: device.into(),
                stretch: Stretch { name, from, to: None },
                outcome: None,
            });
        }
        number
    }

    fn ended(&self, run: usize, outcome: &'static str) {
        if let Some(run) = self.record.lock().runs.get_mut(run) {
            (run.stretch.to, run.outcome) = (Some(self.start.elapsed()), Some(outcome));
        }
    }
}

/// Ends a timeline whose proof is dropped.
pub struct CancelOnDrop(pub Arc<Timeline>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.end("cancelled", None);
    }
}

/// The proofs that are running, and the latest that ran.
#[derive(Clone, Default)]
pub struct Recent(Arc<Mutex<VecDeque<Arc<Timeline>>>>);

impl Recent {
    pub fn add(&self, timeline: Arc<Timeline>) {
        let mut recent = self.0.lock();
        recent.push_front(timeline);
        while recent.len() > RECENT_PROOFS
            && let Some(oldest) = recent.iter().rposition(|timeline| timeline.record.lock().outcome.is_some())
        {
            recent.remove(oldest);
        }
    }

    pub fn newest_first(&self) -> Vec<Arc<Timeline>> {
        self.0.lock().iter().cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_proof_is_not_pushed_out_by_short_ones() {
        let recent = Recent::default();
        for number in 0..100 {
            let timeline = Timeline::start(number.to_string().into(), Origin::default(), Box::new(|_| ()));
            let _ends = (number > 0).then(|| CancelOnDrop(timeline.clone()));
            recent.add(timeline);
        }
        let kept = Vec::from_iter(
            recent.newest_first().iter().map(|timeline| timeline.tenant.parse::<u32>().unwrap()),
        );
        assert_eq!(kept, Vec::from_iter((71..100).rev().chain([0])));
    }
}
