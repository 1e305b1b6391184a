//! What a report holds. Its JSON has these fields.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{big_t::Term, figure::Figure};

/// What a fleet would deliver under a workload.
#[derive(Debug, Serialize)]
pub struct Report {
    /// The plan's name, if it has one.
    pub name: Option<String>,
    /// How many daemons share the load.
    pub replicas: u64,
    /// How many proofs each replica runs at a time.
    pub concurrent_proofs: usize,
    /// The cores of each replica's host.
    pub host_cores: u32,
    /// The load of all circuits together.
    pub offered_per_second: Figure,
    /// The proofs that the fleet makes while it always has some waiting.
    pub capacity_per_second: Figure,
    /// The proofs that it makes under the offered load.
    pub throughput_per_second: Figure,
    /// Whether the load is the capacity or more.
    pub overloaded: bool,
    /// The latency of all proofs, or `None` in overload, where it has no bound.
    pub latency_seconds: Option<Latency>,
    /// Each circuit, in the order of the plan.
    pub circuits: Vec<CircuitReport>,
    /// The devices of each replica, in the order of the pool.
    pub devices: Vec<DeviceReport>,
    /// The memory for a replica's keys and its running proofs.
    pub host_memory_bytes: Figure,
    /// The speeds of the host's kernels by curve, under the names that a plan gives them.
    pub host_speeds: BTreeMap<&'static str, BTreeMap<&'static str, Figure>>,
    /// The points of the chart, from a light load to nearly the capacity.
    pub latency_against_load: Vec<Point>,
    /// What a reader of the figures could miss.
    pub notes: Vec<String>,
}

/// The time from a proof's arrival to its end.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Latency {
    /// The mean over the proofs.
    pub mean: Figure,
    /// The median.
    pub p50: Figure,
    /// The time that nine proofs in ten stay within.
    pub p90: Figure,
    /// The time that 99 proofs in 100 stay within.
    pub p99: Figure,
}

/// The load and the latency of one circuit.
#[derive(Debug, Serialize)]
pub struct CircuitReport {
    pub name: String,
    /// Its system, its curve and its rows.
    pub description: String,
    pub offered_per_second: Figure,
    /// The latency of its proofs, or `None` in overload.
    pub latency_seconds: Option<Latency>,
}

/// How busy one device is, and with what.
#[derive(Debug, Serialize)]
pub struct DeviceReport {
    pub name: String,
    /// Its kind and its size.
    pub description: String,
    /// The share of the time that it is busy, or that its link is if it is remote and that is more.
    pub utilisation: Figure,
    /// What bounds it, or `None` if it gets no work.
    pub bottleneck: Option<Bottleneck>,
}

/// What bounds most of a device's time.
#[derive(Debug, Serialize)]
pub struct Bottleneck {
    pub term: Term,
    /// The name of that term's busiest unit.
    pub unit: &'static str,
    /// The shares of the device's time, by the term that bounds it.
    pub shares: BTreeMap<Term, Figure>,
}

/// The latency at one load.
#[derive(Debug, Serialize)]
pub struct Point {
    pub offered_per_second: Figure,
    pub latency_seconds: Latency,
}
