//! The last minutes of throughput and load, so that the page has them as soon as it opens.

use std::{collections::VecDeque, time::Duration};

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use crate::{journal::Outcome, service::State};

/// The time between two samples.
pub const STEP: Duration = Duration::from_secs(2);
/// The number of steps that are kept.
pub const STEPS: usize = 150;

/// The totals at one moment, counted from the start of the process.
pub struct Sample {
    at: Instant,
    pub proofs: u64,
    pub verdicts: u64,
    /// The time that each device has worked, in the pool's order.
    pub busy_seconds: Vec<f64>,
}

/// The latest samples, the oldest first.
#[derive(Default)]
pub struct History(Mutex<VecDeque<Sample>>);

impl History {
    /// Takes a sample at every step. It never returns.
    pub async fn follow(&self, state: &State) {
        let runtime = &state.runtime;
        loop {
            self.add(Sample {
                at: Instant::now(),
                proofs: state.journal.count(Outcome::Proved),
                verdicts: runtime.outcomes.verdicts_given(),
                busy_seconds: runtime.pool.devices().iter().map(|device| device.busy_seconds).collect(),
            });
            sleep(STEP).await;
        }
    }

    fn add(&self, sample: Sample) {
        let mut samples = self.0.lock();
        if samples.len() > STEPS {
            samples.pop_front();
        }
        samples.push_back(sample);
    }

    /// Returns how much a total grew for each second of each step, to three decimals. The oldest comes first.
    pub fn rates(&self, total: impl Fn(&Sample) -> f64) -> Vec<f64> {
        let samples = self.0.lock();
        let mut rates = Vec::with_capacity(STEPS);
        for (before, after) in samples.iter().zip(samples.iter().skip(1)) {
            let seconds = (after.at - before.at).as_secs_f64();
            let rate = (total(after) - total(before)) / seconds;
            rates.push((rate * 1e3).round() / 1e3);
        }
        rates
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_the_rates_of_the_latest_steps() {
        let history = History::default();
        let start = Instant::now();
        for step in 0..=200u32 {
            let at = start + Duration::from_secs(4) * step;
            let proofs = u64::from(step * (step + 1) * 2);
            history.add(Sample { at, proofs, verdicts: 0, busy_seconds: Vec::new() });
        }
        assert_eq!(history.rates(|sample| sample.proofs as f64), Vec::from_iter((51..=200).map(f64::from)));
    }
}
