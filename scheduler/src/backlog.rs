//! The seconds of work that wait, which is what an autoscaler follows.
//!
//! Each piece of work has a modelled cost, in microseconds. The pace turns costs into this replica's
//! time: the time in which it was busy, over the cost of what it finished in that time.

use std::time::Instant;

use parking_lot::Mutex;
use prometheus::GaugeVec;

/// How much of its past the pace keeps when a piece of work ends.
const DECAY: f64 = 0.9;
/// The model counts as this many seconds of measurement.
const PRIOR_SECONDS: f64 = 0.01;
const MICROS_PER_SECOND: f64 = 1e6;

/// The measured ratio of this replica's time to the modelled time.
struct Pace {
    running: u32,
    counted_until: Instant,
    /// Busy seconds that no ended work has been charged with.
    uncharged: f64,
    /// The seconds that recent work took.
    spent: f64,
    /// The seconds that the model gave for the same work.
    modelled: f64,
}

impl Pace {
    fn new(now: Instant) -> Self {
        Self { running: 0, counted_until: now, uncharged: 0.0, spent: 0.0, modelled: 0.0 }
    }

    fn count_time(&mut self, now: Instant) {
        if self.running > 0 {
            self.uncharged += now.saturating_duration_since(self.counted_until).as_secs_f64();
        }
        self.counted_until = now;
    }

    fn start(&mut self, now: Instant) {
        self.count_time(now);
        self.running += 1;
    }

    fn finish(&mut self, completed_cost: Option<u64>, now: Instant) {
        self.count_time(now);
        let share = self.uncharged / f64::from(self.running.max(1));
        self.uncharged -= share;
        self.running = self.running.saturating_sub(1);
        if let Some(cost) = completed_cost {
            self.spent = DECAY * self.spent + share;
            self.modelled = DECAY * self.modelled + cost as f64 / MICROS_PER_SECOND;
        }
    }

    fn seconds_for(&self, cost: u64) -> f64 {
        cost as f64 / MICROS_PER_SECOND * (self.spent + PRIOR_SECONDS) / (self.modelled + PRIOR_SECONDS)
    }
}

struct State {
    pace: Pace,
    /// The cost of the queued jobs.
    jobs: u64,
    /// The cost of the calls that wait for admission.
    calls: u64,
}

/// The work that waits, and the gauges that show it in seconds.
pub(crate) struct Backlog {
    state: Mutex<State>,
    seconds: GaugeVec,
}

impl Backlog {
    /// An empty backlog, shown by a gauge with the label `queue`.
    pub fn new(seconds: GaugeVec) -> Self {
        let state = Mutex::new(State { pace: Pace::new(Instant::now()), jobs: 0, calls: 0 });
        let backlog = Self { state, seconds };
        backlog.update(|_| ());
        backlog
    }

    /// Changes the state, and sets the gauges from it.
    fn update(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock();
        change(&mut state);
        for (queue, cost) in [("jobs", state.jobs), ("calls", state.calls)] {
            self.seconds.with_label_values(&[queue]).set(state.pace.seconds_for(cost));
        }
    }

    /// The time that this replica alone would need for all that waits.
    pub fn seconds(&self) -> f64 {
        let state = self.state.lock();
        state.pace.seconds_for(state.jobs + state.calls)
    }

    /// Sets the cost of all queued jobs, as the sweeper has counted it.
    pub fn set_queued_jobs(&self, cost: u64) {
        self.update(|state| state.jobs = cost);
    }

    /// Counts a call that waits for admission, until the guard is dropped.
    pub fn count_waiting_call(&self, cost: u64) -> WaitingCall<'_> {
        self.update(|state| state.calls += cost);
        WaitingCall { backlog: self, cost }
    }

    /// Notes that a piece of work has been admitted.
    pub fn start(&self) {
        self.update(|state| state.pace.start(Instant::now()));
    }

    /// Notes that a piece of work has stopped. Work that was refused or cancelled gives no cost, since it
    /// says nothing about the pace.
    pub fn finish(&self, completed_cost: Option<u64>) {
        self.update(|state| state.pace.finish(completed_cost, Instant::now()));
    }
}

/// A guard that keeps a call in the backlog. See [`Backlog::count_waiting_call`].
pub(crate) struct WaitingCall<'a> {
    backlog: &'a Backlog,
    cost: u64,
}

impl Drop for WaitingCall<'_> {
    fn drop(&mut self) {
        self.backlog.update(|state| state.calls -= self.cost);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    const SECOND: u64 = 1_000_000;

    fn assert_near(actual: f64, expected: f64) {
        assert!((actual / expected - 1.0).abs() < 0.03, "{actual} is not near {expected}");
    }

    #[test]
    fn the_pace_is_the_same_whether_work_runs_alone_or_side_by_side() {
        for side_by_side in 1..4 {
            let mut now = Instant::now();
            let mut pace = Pace::new(now);
            assert_near(pace.seconds_for(10 * SECOND), 10.0);
            for _ in 0..5 {
                (0..side_by_side).for_each(|_| pace.start(now));
                now += Duration::from_secs(3 * side_by_side);
                (0..side_by_side).for_each(|_| pace.finish(Some(SECOND), now));
                now += Duration::from_secs(100);
            }
            assert_near(pace.seconds_for(10 * SECOND), 30.0);
        }
    }

    #[test]
    fn work_that_did_not_complete_leaves_the_pace_alone() {
        let now = Instant::now();
        let later = Duration::from_secs;
        let mut pace = Pace::new(now);
        pace.start(now);
        pace.finish(None, now + later(60));
        pace.start(now + later(60));
        pace.finish(Some(SECOND), now + later(62));
        assert_near(pace.seconds_for(SECOND), 2.0);
    }
}
