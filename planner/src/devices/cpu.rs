//! A CPU, from the times of a few kernels on one core. Other sizes follow by counting operations.

use std::collections::HashMap;

use proverd_engine::{Curve, Kind, Op, Program, Step};

use super::work::{GIGA, Work};
use crate::{
    big_t::{Time, Unit},
    file::SpeedsEntry,
    values::Amount,
};

/// The log2 of the size at which NTTs and MSMs are timed.
pub const TIMED_LOG_LEN: u32 = 14;
const TIMED_LEN: f64 = (1 << TIMED_LOG_LEN) as f64;

/// The memory's speed for each core, where the plan does not say.
const BYTES_PER_SECOND_AND_CORE: f64 = 5.0 * GIGA;
const SCALAR_BYTES: f64 = 32.0;
/// The kernels give no task fewer elements.
const LEAST_TASK_LEN: f64 = 2048.0;

/// The seconds that kernels take on one core, while all are busy.
#[derive(Clone, Copy, Debug)]
pub struct Speeds {
    /// An NTT of the timed size.
    pub ntt: f64,
    /// An MSM of the timed size in G1.
    pub msm_g1: f64,
    /// An MSM of the timed size in G2.
    pub msm_g2: f64,
    /// One pairing.
    pub pairing: f64,
    /// One product of two scalars, outside the SIMD kernels.
    pub multiplication: f64,
}

impl From<SpeedsEntry> for Speeds {
    fn from(entry: SpeedsEntry) -> Self {
        let [ntt, msm_g1, msm_g2, pairing] =
            [entry.ntt_ms, entry.msm_g1_ms, entry.msm_g2_ms, entry.pairing_ms].map(|ms| ms.0 / 1e3);
        Self { ntt, msm_g1, msm_g2, pairing, multiplication: entry.multiplication_ns.0 / 1e9 }
    }
}

/// The model of a CPU.
#[derive(Clone)]
pub struct Cpu {
    /// The cores that programs share.
    pub cores: u32,
    /// Its speeds on each curve of the workload.
    pub speeds: HashMap<Curve, Speeds>,
    bytes_per_second_and_core: f64,
}

impl Cpu {
    /// Takes the speed of the memory for all cores together, if the plan states it.
    pub fn new(cores: u32, memory_gb_per_second: Option<Amount>, speeds: HashMap<Curve, Speeds>) -> Self {
        let stated = memory_gb_per_second.map(|rate| rate.0 * GIGA / f64::from(cores));
        Self { cores, speeds, bytes_per_second_and_core: stated.unwrap_or(BYTES_PER_SECOND_AND_CORE) }
    }

    /// Returns a program's work. `wide_share` is the share of its MSMs' scalars that are neither 0 nor 1.
    pub fn work(&self, program: &Program, wide_share: f64) -> Work {
        let mut time = Time::default();
        // The time that the program would take with all cores to itself.
        let mut unhindered_seconds = 0.0;
        for step in program.steps() {
            let work = self.step(program, step, wide_share);
            time = time + work.time;
            unhindered_seconds += work.time.seconds() / work.width.min(self.cores.into());
        }
        Work { time, width: time.seconds() / unhindered_seconds }
    }

    fn step(&self, program: &Program, step: &Step, wide_share: f64) -> Work {
        let speeds = self.speeds[&program.curve()];
        let len = step.len as f64;
        let butterfly_seconds = speeds.ntt / butterflies(TIMED_LEN);
        match step.op {
            Op::Input(_) => self.bounded(Unit::Cores, 0.0, 0.0, 1.0),
            Op::Ntt { .. } => {
                // Two passes each read and write every value.
                let bytes = 4.0 * len * SCALAR_BYTES;
                self.bounded(Unit::Cores, butterflies(len) * butterfly_seconds, bytes, tasks(len))
            }
            Op::Msm { bases, .. } => {
                let len = program.steps()[bases].len as f64;
                let wide = wide_share * len;
                // Half of the other scalars are taken to be 1, which costs one addition.
                let ones = (len - wide) / 2.0;
                let Pippenger { additions, windows } = Pippenger::best(wide);
                let timed_seconds = if step.kind == Kind::G1 { speeds.msm_g1 } else { speeds.msm_g2 };
                let seconds = (additions + ones) * timed_seconds / Pippenger::best(TIMED_LEN).additions;
                let bytes = (windows * wide + ones) * step.kind.bytes(program.curve()) as f64;
                self.bounded(Unit::Cores, seconds, bytes, windows * tasks(len))
            }
            Op::Window { .. } | Op::RotateLeft { .. } => {
                let seconds = 2.0 * len * SCALAR_BYTES / self.bytes_per_second_and_core;
                self.bounded(Unit::Copies, seconds, 0.0, 1.0)
            }
            _ => self.bounded(Unit::Cores, len * butterfly_seconds, 3.0 * len * SCALAR_BYTES, tasks(len)),
        }
    }

    /// Returns work that takes `seconds` on a unit, or longer if memory cannot move its `bytes` in that time.
    fn bounded(&self, unit: Unit, seconds: f64, bytes: f64, width: f64) -> Work {
        let memory_seconds = bytes / self.bytes_per_second_and_core;
        Work { time: Time::of_longest(&[(unit, seconds), (Unit::Dram, memory_seconds)]), width }
    }
}

/// Returns how many cores a kernel over `len` elements can keep busy.
pub fn tasks(len: f64) -> f64 {
    (len / LEAST_TASK_LEN).max(1.0)
}

fn butterflies(len: f64) -> f64 {
    len / 2.0 * len.log2()
}

/// What an MSM takes by Pippenger's bucket method.
struct Pippenger {
    additions: f64,
    windows: f64,
}

impl Pippenger {
    const SCALAR_BITS: f64 = 254.0;
    const LEAST_WINDOW_BITS: u32 = 2;
    const MOST_WINDOW_BITS: u32 = 17;

    /// Counts it at the width of window that takes the fewest additions.
    fn best(terms: f64) -> Self {
        let mut best = Self::at_width(terms, Self::LEAST_WINDOW_BITS.into());
        for bits in Self::LEAST_WINDOW_BITS + 1..=Self::MOST_WINDOW_BITS {
            let next = Self::at_width(terms, bits.into());
            if next.additions < best.additions {
                best = next;
            }
        }
        best
    }

    /// Counts it at one width, weighed as the kernel weighs it when it picks one.
    fn at_width(terms: f64, bits: f64) -> Self {
        let windows = (Self::SCALAR_BITS / bits).ceil();
        let buckets = (bits - 1.0).exp2();
        Self { additions: windows * (1.1 * terms + 2.4 * buckets + 100.0 * bits), windows }
    }
}
