//! What goes into one run of the simulation, and what comes out.

use crate::big_t::Time;

/// A proof that is asked for.
#[derive(Clone, Copy)]
pub struct Arrival {
    /// The seconds since the run began.
    pub at: f64,
    /// The index of its circuit in the workload.
    pub circuit: usize,
}

/// A proof that has ended.
#[derive(Clone, Copy)]
pub struct Completion {
    /// The index of its circuit in the workload.
    pub circuit: usize,
    /// The time since its arrival.
    pub latency_seconds: f64,
}

/// How long one device was busy.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// The time of its work. A CPU's is summed over its cores.
    pub working: Time,
    /// The seconds of a remote device's link.
    pub transferring: f64,
}

/// The record of a run on one replica.
pub struct Run {
    /// The time until the last proof ended.
    pub seconds: f64,
    /// Each proof, in the order of their ends.
    pub proofs: Vec<Completion>,
    /// Each device, in the order of the pool.
    pub usage: Vec<Usage>,
}

impl Run {
    /// The replica's throughput over the whole run.
    pub fn proofs_per_second(&self) -> f64 {
        self.proofs.len() as f64 / self.seconds
    }
}
