//! The last minutes of throughput and load, so that the page has them as soon as it opens.

use std::{collections::VecDeque, time::Duration};

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use crate::workshop::Workshop;

pub const STEP: Duration = Duration::from_secs(2);
pub const STEPS: usize = 150;

/// Totals since the start.
pub struct Sample {
    at: Instant,
    pub proofs: u64,
    pub verdicts: u64,
    /// In the pool's order.
    pub busy_seconds: Vec<f64>,
}

#[derive(Default)]
pub struct History(Mutex<VecDeque<Sample>>);

impl History {
    pub async fn follow(&self, workshop: &Workshop) {
        loop {
            self.add(Sample {
                at: Instant::now(),
                proofs: workshop.outcomes.proofs_made(),
                verdicts: workshop.outcomes.verdicts_given(),
                busy_seconds: workshop.pool.devices().iter().map(|device| device.busy_seconds).collect(),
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

    /// How fast the total grew in each step, for each second. The oldest comes first.
    pub fn rates(&self, total: impl Fn(&Sample) -> f64) -> Vec<f64> {
        let samples = self.0.lock();
        let rate = |(before, after): (&Sample, &Sample)| {
            (total(after) - total(before)) / (after.at - before.at).as_secs_f64()
        };
        samples.iter().zip(samples.iter().skip(1)).map(rate).map(|rate| (rate * 1e3).round() / 1e3).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_the_rates_of_the_latest_steps() {
        let (history, start) = (History::default(), Instant::now());
        for step in 0..=200u32 {
            let (at, proofs) = (start + Duration::from_secs(4) * step, u64::from(step * (step + 1) * 2));
            history.add(Sample { at, proofs, verdicts: 0, busy_seconds: Vec::new() });
        }
        assert_eq!(history.rates(|sample| sample.proofs as f64), Vec::from_iter((51..=200).map(f64::from)));
    }
}
