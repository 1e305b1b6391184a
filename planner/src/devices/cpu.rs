//! A CPU, from the times of a few kernels on one core. Other sizes follow by counting operations.

use std::collections::HashMap;

use proverd_engine::{Curve, Kind, Op, Program, Step};

use super::{GIGA, Work};
use crate::{
    big_t::{Time, Unit},
    file::{Amount, SpeedsEntry},
};

/// The size at which NTTs and MSMs are timed.
pub const TIMED_LOG_LEN: u32 = 14;
const TIMED_LEN: f64 = (1 << TIMED_LOG_LEN) as f64;

/// Assumed where the plan does not say.
const BYTES_PER_SECOND_AND_CORE: f64 = 5.0 * GIGA;
const SCALAR_BYTES: f64 = 32.0;
/// The kernels give no task fewer elements.
const LEAST_TASK_LEN: f64 = 2048.0;

/// Seconds on one core, while all are busy.
#[derive(Clone, Copy, Debug)]
pub struct Speeds {
    pub ntt: f64,
    pub msm_g1: f64,
    pub msm_g2: f64,
    pub pairing: f64,
    /// Of two scalars, outside the SIMD kernels.
    pub multiplication: f64,
}

impl From<SpeedsEntry> for Speeds {
    fn from(entry: SpeedsEntry) -> Self {
        let [ntt, msm_g1, msm_g2, pairing] =
            [entry.ntt_ms, entry.msm_g1_ms, entry.msm_g2_ms, entry.pairing_ms].map(|ms| ms.0 / 1e3);
        Self { ntt, msm_g1, msm_g2, pairing, multiplication: entry.multiplication_ns.0 / 1e9 }
    }
}

#[derive(Clone)]
pub struct Cpu {
    pub cores: u32,
    /// For each curve of the workload.
    pub speeds: HashMap<Curve, Speeds>,
    bytes_per_second_and_core: f64,
}

impl Cpu {
    pub fn new(cores: u32, memory_gb_per_second: Option<Amount>, speeds: HashMap<Curve, Speeds>) -> Self {
        let stated = memory_gb_per_second.map(|rate| rate.0 * GIGA / f64::from(cores));
        Self { cores, speeds, bytes_per_second_and_core: stated.unwrap_or(BYTES_PER_SECOND_AND_CORE) }
    }

    /// `wide_share` is for the scalars of its MSMs.
    pub fn work(&self, program: &Program, wide_share: f64) -> Work {
        let steps = program.steps().iter().map(|step| self.step(program, step, wide_share));
        let (time, unhindered) = steps.fold((Time::default(), 0.0), |(time, unhindered), step| {
            (time + step.time, unhindered + step.time.seconds() / step.width.min(self.cores.into()))
        });
        Work { time, width: time.seconds() / unhindered }
    }

    fn step(&self, program: &Program, step: &Step, wide_share: f64) -> Work {
        let (speeds, len) = (self.speeds[&program.curve()], step.len as f64);
        let in_lanes = speeds.ntt / butterflies(TIMED_LEN);
        let (unit, seconds, bytes, width) = match step.op {
            Op::Input(_) => (Unit::Cores, 0.0, 0.0, 1.0),
            // Two passes, each of which reads and writes every value.
            Op::Ntt { .. } => {
                (Unit::Cores, butterflies(len) * in_lanes, 4.0 * len * SCALAR_BYTES, tasks(len))
            }
            Op::Msm { bases, .. } => {
                let len = program.steps()[bases].len as f64;
                let (wide, timed) =
                    (wide_share * len, if step.kind == Kind::G1 { speeds.msm_g1 } else { speeds.msm_g2 });
                // Half of the other scalars are taken to be 1, which costs one addition.
                let ((additions, windows), ones) = (pippenger(wide), (len - wide) / 2.0);
                let bytes = (windows * wide + ones) * step.kind.bytes(program.curve()) as f64;
                (
                    Unit::Cores,
                    (additions + ones) * timed / pippenger(TIMED_LEN).0,
                    bytes,
                    windows * tasks(len),
                )
            }
            Op::Window { .. } | Op::RotateLeft { .. } => {
                (Unit::Copies, 2.0 * len * SCALAR_BYTES / self.bytes_per_second_and_core, 0.0, 1.0)
            }
            _ => (Unit::Cores, len * in_lanes, 3.0 * len * SCALAR_BYTES, tasks(len)),
        };
        Work {
            time: Time::of_longest(&[(unit, seconds), (Unit::Dram, bytes / self.bytes_per_second_and_core)]),
            width,
        }
    }
}

pub fn tasks(len: f64) -> f64 {
    (len / LEAST_TASK_LEN).max(1.0)
}

fn butterflies(len: f64) -> f64 {
    len / 2.0 * len.log2()
}

/// The additions and the windows at the best width, weighed as the kernel weighs them when it picks one.
fn pippenger(terms: f64) -> (f64, f64) {
    const SCALAR_BITS: f64 = 254.0;
    let at_width = |bits: f64| {
        let windows = (SCALAR_BITS / bits).ceil();
        (windows * (1.1 * terms + 2.4 * (bits - 1.0).exp2() + 100.0 * bits), windows)
    };
    (3..=17)
        .map(|bits| at_width(bits.into()))
        .fold(at_width(2.0), |best, next| if next.0 < best.0 { next } else { best })
}
