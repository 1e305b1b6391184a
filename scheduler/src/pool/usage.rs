//! How much of a device has been in use. Nothing here waits or reads a clock.

use std::time::Instant;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    Whole,
    OneThread,
}

pub struct Usage {
    threads: usize,
    /// The programs that it has, by what they take.
    programs: [usize; 2],
    counted_until: Instant,
    busy_seconds: f64,
}

impl Usage {
    pub fn new(threads: usize, now: Instant) -> Self {
        Self { threads, programs: [0; 2], counted_until: now, busy_seconds: 0.0 }
    }

    pub fn programs(&self) -> usize {
        self.programs.iter().sum()
    }

    pub fn busy_seconds(&mut self, now: Instant) -> f64 {
        let [whole, serial] = self.programs;
        let share = (whole as f64 + serial as f64 / self.threads as f64).min(1.0);
        self.busy_seconds += share * now.saturating_duration_since(self.counted_until).as_secs_f64();
        self.counted_until = self.counted_until.max(now);
        self.busy_seconds
    }

    pub fn start(&mut self, takes: Takes, now: Instant) {
        self.busy_seconds(now);
        self.programs[takes as usize] += 1;
    }

    pub fn end(&mut self, takes: Takes, now: Instant) {
        self.busy_seconds(now);
        self.programs[takes as usize] -= 1;
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_thread_counts_as_its_share_and_overlapping_programs_count_once() {
        let start = Instant::now();
        let (mut usage, at) = (Usage::new(4, start), |seconds| start + Duration::from_secs(seconds));
        usage.start(Takes::OneThread, at(10));
        assert_eq!(usage.busy_seconds(at(18)), 2.0);
        usage.start(Takes::Whole, at(18));
        usage.start(Takes::Whole, at(19));
        for takes in [Takes::Whole, Takes::OneThread, Takes::Whole] {
            usage.end(takes, at(21));
        }
        assert_eq!(usage.busy_seconds(at(100)), 5.0);
    }
}
