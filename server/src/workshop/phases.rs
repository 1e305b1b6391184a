//! The time that a proof spends in each phase.

use std::{fmt::Write, time::Instant};

use parking_lot::Mutex;
use prometheus::HistogramVec;
use proverd_proto::v1::Phase;

use crate::convert::plain_name;

pub type OnPhase = Box<dyn Fn(Phase) + Send + Sync>;

pub struct PhaseClock {
    on_phase: OnPhase,
    starts: Mutex<Vec<(Phase, Instant)>>,
}

impl PhaseClock {
    pub fn new(on_phase: OnPhase) -> Self {
        Self { on_phase, starts: Mutex::default() }
    }

    pub fn enter(&self, phase: Phase) {
        self.starts.lock().push((phase, Instant::now()));
        (self.on_phase)(phase);
    }

    /// Ends the last phase, records each, and describes them for the log.
    pub fn finish(&self, histogram: &HistogramVec) -> String {
        let mut starts = self.starts.lock();
        starts.push((Phase::Unspecified, Instant::now()));
        let mut summary = String::new();
        for pair in starts.windows(2) {
            let (name, seconds) =
                (plain_name(pair[0].0.as_str_name(), "PHASE_"), (pair[1].1 - pair[0].1).as_secs_f64());
            histogram.with_label_values(&[&name]).observe(seconds);
            let _ = write!(summary, " {name}={:.1}ms", seconds * 1e3);
        }
        summary.trim_start().into()
    }
}
