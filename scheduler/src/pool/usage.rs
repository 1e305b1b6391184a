//! How much of a device has been in use. Nothing here waits or reads a clock.

use std::time::Instant;

/// How much of a device a program takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    Whole,
    OneThread,
}

/// The programs on one device, and the time in which it has had any.
pub struct Usage {
    threads: usize,
    /// The programs that it has, by what they take.
    programs: [usize; 2],
    counted_until: Instant,
    busy_seconds: f64,
}

impl Usage {
    /// The usage of an idle device, on which this many programs for one thread can run at once.
    pub fn new(threads: usize, now: Instant) -> Self {
        Self { threads, programs: [0; 2], counted_until: now, busy_seconds: 0.0 }
    }

    /// The number of programs that are running or queued.
    pub fn programs(&self) -> usize {
        self.programs.iter().sum()
    }

    /// Counts the time up to `now`, and returns the total. Work for one thread counts as that thread's share.
    pub fn busy_seconds(&mut self, now: Instant) -> f64 {
        let [whole, serial] = self.programs;
        let share = (whole as f64 + serial as f64 / self.threads as f64).min(1.0);
        self.busy_seconds += share * now.saturating_duration_since(self.counted_until).as_secs_f64();
        self.counted_until = self.counted_until.max(now);
        self.busy_seconds
    }

    /// Notes that a program has been placed on the device.
    pub fn start(&mut self, takes: Takes, now: Instant) {
        self.busy_seconds(now);
        self.programs[takes as usize] += 1;
    }

    /// Notes that a program has left the device.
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
        let mut usage = Usage::new(4, start);
        let at = |seconds| start + Duration::from_secs(seconds);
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
