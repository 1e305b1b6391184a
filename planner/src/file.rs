//! The tables of a plan file. docs/planning.md gives the meaning and the default of each key.

use std::{collections::HashMap, path::PathBuf};

use proverd_processor::isa::MAX_CORES;
use proverd_protocols::limits::{MAX_LOG_DOMAIN, MAX_WIRES};
use serde::Deserialize;

use crate::{
    error::{Refusal, Result},
    values::{Amount, Count, CurveName, Delay, Efficiency, Megahertz, Name, Share, SystemName},
};

/// The most devices of a replica, beside its host.
pub const MAX_DEVICES: u64 = 64;
/// The daemon's default on a host with fewer than 12 threads.
const DEFAULT_CONCURRENT_PROOFS: usize = 2;
/// A refusal quotes no more of a line.
const MAX_QUOTED_CHARS: usize = 80;

/// A whole plan: the devices of each replica, and the workload.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlanFile {
    pub name: Option<Name>,
    /// The seed of the simulation's arrivals.
    #[serde(default)]
    pub seed: u64,
    pub replicas: Option<Count<10_000>>,
    pub concurrent_proofs: Option<Count<128>>,
    #[serde(default)]
    pub host: HostEntry,
    #[serde(default)]
    pub worker: Vec<WorkerEntry>,
    #[serde(default)]
    pub processor: Vec<ProcessorEntry>,
    #[serde(default)]
    pub tpu: Vec<TpuEntry>,
    #[serde(default)]
    pub circuit: Vec<CircuitEntry>,
}

/// The `[host]` table: the CPU of the daemon's own machine.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HostEntry {
    pub cores: Option<Count<1024>>,
    pub memory_gb_per_second: Option<Amount>,
    pub speeds: Option<HashMap<CurveName, SpeedsEntry>>,
}

/// The times of a CPU's kernels on one core, for one curve.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SpeedsEntry {
    pub ntt_ms: Amount,
    pub msm_g1_ms: Amount,
    pub msm_g2_ms: Amount,
    pub pairing_ms: Amount,
    pub multiplication_ns: Amount,
}

/// A `[[worker]]` table: CPUs across a network.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorkerEntry {
    pub name: Option<Name>,
    pub count: Option<Count<MAX_DEVICES>>,
    pub cores: Count<1024>,
    pub memory_gb_per_second: Option<Amount>,
    pub speeds: Option<HashMap<CurveName, SpeedsEntry>>,
    pub link_gb_per_second: Option<Amount>,
    pub link_latency_ms: Option<Delay>,
}

/// A `[[processor]]` table: cards of the crypto-processor in the host.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProcessorEntry {
    pub name: Option<Name>,
    pub count: Option<Count<MAX_DEVICES>>,
    pub clock_mhz: Megahertz,
    pub cores: Option<Count<{ MAX_CORES as u64 }>>,
    pub memory_gb_per_second: Option<Amount>,
    pub memory_gib: Option<Amount>,
    pub link_gb_per_second: Option<Amount>,
    pub link_latency_ms: Option<Delay>,
}

/// A `[[tpu]]` table: tensor devices across a network.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TpuEntry {
    pub name: Option<Name>,
    pub count: Option<Count<MAX_DEVICES>>,
    pub chips: Option<Count<256>>,
    pub matrix_tops: Option<Amount>,
    pub vector_tops: Option<Amount>,
    pub shuffles_per_ns: Option<Amount>,
    pub memory_gb_per_second: Option<Amount>,
    pub memory_gib: Option<Amount>,
    pub efficiency: Option<Efficiency>,
    pub link_gb_per_second: Option<Amount>,
    pub link_latency_ms: Option<Delay>,
}

/// A `[[circuit]]` table: a circuit by its key or by its sizes, and its load.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CircuitEntry {
    pub name: Name,
    pub per_second: Amount,
    pub key: Option<PathBuf>,
    pub system: Option<SystemName>,
    pub curve: Option<CurveName>,
    pub constraints: Option<Count<{ (1 << MAX_LOG_DOMAIN) - 1 }>>,
    pub wires: Option<Count<{ MAX_WIRES as u64 }>>,
    /// The share of the witness's values that are neither 0 nor 1.
    pub wide_share: Option<Share>,
}

impl PlanFile {
    /// Reads a plan. A refusal gives the number and the start of the line at fault.
    pub fn parse(text: &str) -> Result<Self> {
        toml::from_str(text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            let index = before.matches('\n').count();
            let line = text.lines().nth(index).unwrap_or_default().trim();
            let quoted: String = line.chars().take(MAX_QUOTED_CHARS).collect();
            let problem = format!("line {} (`{quoted}`): {}", index + 1, error.message());
            Refusal(problem.replace(char::is_control, " "))
        })
    }

    /// How many daemons share the load.
    pub fn replicas(&self) -> u64 {
        self.replicas.map_or(1, |count| count.0)
    }

    /// How many proofs each replica runs at a time.
    pub fn concurrent_proofs(&self) -> usize {
        self.concurrent_proofs.map_or(DEFAULT_CONCURRENT_PROOFS, |count| count.0 as usize)
    }
}
