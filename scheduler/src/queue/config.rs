//! The settings of the queue.

use std::time::Duration;

/// The limits and intervals of a queue.
#[derive(Clone, Debug)]
pub struct QueueConfig {
    /// How many jobs from witnesses run at once. Jobs from inputs have twice as many workers again.
    pub workers: usize,
    /// The most queued jobs of a tenant that has no quota of its own.
    pub max_queued: u64,
    /// How many attempts at a job may end in a fault before the job fails.
    pub max_attempts: u32,
    /// How long an ended job is kept.
    pub retention: Duration,
    /// How long a claim on a job lasts. A worker renews it several times within this.
    pub lease: Duration,
    /// The wait after a first fault. It doubles with each further one.
    pub backoff: Duration,
    /// How often deadlines, leases and the queue are looked at unprompted.
    pub tick: Duration,
}

impl Default for QueueConfig {
    fn default() -> Self {
        Self {
            workers: 2,
            max_queued: 100_000,
            max_attempts: 5,
            retention: Duration::from_hours(24),
            lease: Duration::from_secs(30),
            backoff: Duration::from_secs(2),
            tick: Duration::from_secs(1),
        }
    }
}
