//! The tensor device, by the Big-T spans of its kernels. Nothing here has been measured.
//!
//! An element is K residues in 32-bit words. A product works on each residue, and its reduction is one
//! matrix product of bytes with some vector operations around it.

use proverd_engine::{Curve, Kind, Op, Program, Step};

use super::work::{GIBI, GIGA};
use crate::{
    big_t::{Time, Unit},
    file::TpuEntry,
    values::Amount,
};

// The defaults are for one chip of TPU v6e. The first three are from Google's specification.
const MATRIX_TOPS: f64 = 1836.0;
const MEMORY_GB_PER_SECOND: f64 = 1600.0;
const MEMORY_GIB: f64 = 32.0 * GIGA / GIBI;
// These two are not published. They are MORPH's counts for a cycle, 2,048 and 1, at an assumed 1.75 GHz.
const VECTOR_TOPS: f64 = 3.6;
const SHUFFLES_PER_NS: f64 = 1.75;
/// The share of those rates that is reached. Spans are a lower bound, so this is fitted to MORPH's times.
const EFFICIENCY: f64 = 0.14;

/// The vector operations for each residue of a product.
const PRODUCT: f64 = 5.0;
/// The vector operations for each residue of a reduction.
const REDUCTION: f64 = 20.0;
const WORD_BYTES: f64 = 4.0;
/// A shuffle moves one element, or one row of a vector register.
const ROW_WORDS: f64 = 128.0;
/// The residues of a scalar, and of a coordinate on BN254.
const SCALAR_RESIDUES: f64 = 40.0;
/// The residues of a coordinate on the BLS curves.
const WIDE_RESIDUES: f64 = 58.0;
const SCALAR_BITS: f64 = 256.0;
/// The sizes to which the worker pads an MSM, as logarithms, and their windows' bits. The last is repeated.
const MSM_PLANS: [(u32, u32); 6] = [(6, 4), (9, 6), (12, 9), (14, 10), (16, 12), (18, 13)];
const LARGEST_MSM_PLAN: (u32, u32) = MSM_PLANS[MSM_PLANS.len() - 1];
/// A longer NTT has three factors.
const MAX_TWO_FACTOR_LOG_LEN: u32 = 18;

fn base_residues(curve: Curve) -> f64 {
    if curve == Curve::Bn254 { SCALAR_RESIDUES } else { WIDE_RESIDUES }
}

/// Counts the multiply-adds of one reduction, whose matrix has 2K by 2K + 2 bytes.
fn multiply_adds_of_reduction(residues: f64) -> f64 {
    2.0 * residues * (2.0 * residues + 2.0)
}

/// What a kernel asks of each unit of one chip.
#[derive(Default)]
struct Operations {
    multiply_adds: f64,
    vector: f64,
    shuffles: f64,
    words: f64,
}

/// The model of a tensor device.
pub struct Tpu {
    /// The chips, which share out the windows of an MSM.
    pub chips: f64,
    /// What one chip does in a second.
    rates: Operations,
    memory_bytes: f64,
}

impl Tpu {
    /// Takes what a table states, and for the rest the figures of TPU v6e.
    pub fn new(entry: &TpuEntry) -> Self {
        let efficiency = entry.efficiency.map_or(EFFICIENCY, |share| share.0);
        let rate = |stated: Option<Amount>, usual, unit: f64| {
            stated.map_or(usual, |rate| rate.0) * unit * efficiency
        };
        Self {
            chips: entry.chips.map_or(1.0, |chips| chips.0 as f64),
            rates: Operations {
                // A multiply-add counts as two operations.
                multiply_adds: rate(entry.matrix_tops, MATRIX_TOPS, 1e12 / 2.0),
                vector: rate(entry.vector_tops, VECTOR_TOPS, 1e12),
                shuffles: rate(entry.shuffles_per_ns, SHUFFLES_PER_NS, GIGA),
                words: rate(entry.memory_gb_per_second, MEMORY_GB_PER_SECOND, GIGA / WORD_BYTES),
            },
            memory_bytes: entry.memory_gib.map_or(MEMORY_GIB, |size| size.0) * GIBI,
        }
    }

    /// The bytes of buffers that the worker declares. Each chip holds all of a program, in residues.
    pub fn room(&self) -> u64 {
        (self.memory_bytes / 32.0) as u64
    }

    /// The bytes of keys that stay resident.
    ///
    /// The worker keeps vectors in a quarter of its memory, where a key takes up to twice what it does on the host.
    pub fn room_for_keys(&self) -> u64 {
        (self.memory_bytes / 8.0) as u64
    }

    /// Returns a program's time, or `None` if it has an operator that the device lacks.
    pub fn time(&self, program: &Program) -> Option<Time> {
        program.steps().iter().map(|step| self.step(program, step)).sum()
    }

    fn step(&self, program: &Program, step: &Step) -> Option<Time> {
        let len = step.len as f64;
        let words = len * SCALAR_RESIDUES;
        let operations = match step.op {
            Op::Input(_) => Operations::default(),
            Op::Ntt { .. } => ntt(step.len.ilog2()),
            Op::Msm { bases, .. } if step.kind == Kind::G1 => {
                return Some(self.msm(program.curve(), program.steps()[bases].len));
            }
            Op::Add(..) | Op::Sub(..) | Op::Mul(..) | Op::Scale { .. } => Operations {
                multiply_adds: len * multiply_adds_of_reduction(SCALAR_RESIDUES),
                vector: (PRODUCT + REDUCTION) * words,
                shuffles: 0.0,
                words: 3.0 * words,
            },
            Op::Window { .. } | Op::RotateLeft { .. } => {
                Operations { shuffles: words / ROW_WORDS, words: 2.0 * words, ..Default::default() }
            }
            _ => return None,
        };
        Some(self.longest_span(operations))
    }

    /// The time of an MSM, which is cut into pieces of the largest plan.
    fn msm(&self, curve: Curve, len: usize) -> Time {
        let piece_len = 1 << LARGEST_MSM_PLAN.0;
        let pieces = (0..len).step_by(piece_len).map(|start| (len - start).min(piece_len));
        pieces.map(|len| self.msm_piece(curve, len)).sum()
    }

    /// The time of an MSM that one plan holds. The chips share out its windows.
    fn msm_piece(&self, curve: Curve, len: usize) -> Time {
        let fitting = MSM_PLANS.into_iter().find(|&(log_padded, _)| len <= 1 << log_padded);
        let (log_padded, bits) = fitting.unwrap_or(LARGEST_MSM_PLAN);
        let windows = (SCALAR_BITS / f64::from(bits)).ceil();
        let rounds = (windows / self.chips).ceil();
        self.longest_span(msm_window(base_residues(curve), len as f64, log_padded, bits)) * rounds
    }

    fn longest_span(&self, work: Operations) -> Time {
        Time::of_longest(&[
            (Unit::Mxu, work.multiply_adds / self.rates.multiply_adds),
            (Unit::Vpu, work.vector / self.rates.vector),
            (Unit::Xlu, work.shuffles / self.rates.shuffles),
            (Unit::Dram, work.words / self.rates.words),
        ])
    }
}

/// Counts an NTT. Each factor is a matrix product, a reduction and a transpose, and twiddles come between two.
fn ntt(log_len: u32) -> Operations {
    let count = if log_len > MAX_TWO_FACTOR_LOG_LEN { 3 } else { 2 };
    let factors = (0..count).map(|index| f64::from((log_len + index) / count).exp2());
    let len = f64::from(log_len).exp2();
    let count = f64::from(count);
    let words = len * SCALAR_RESIDUES;
    let twiddles = count - 1.0;
    Operations {
        multiply_adds: 4.0 * words * factors.clone().sum::<f64>()
            + (count + twiddles) * len * multiply_adds_of_reduction(SCALAR_RESIDUES),
        vector: words * (count * REDUCTION + twiddles * (PRODUCT + REDUCTION)),
        shuffles: count * words / ROW_WORDS,
        words: 2.0 * words + SCALAR_RESIDUES * factors.map(|factor| factor * factor).sum::<f64>(),
    }
}

/// Counts one window: a sort of the padded terms, a gather and an addition for each real one, and a tree
/// over the buckets.
fn msm_window(residues: f64, len: f64, log_padded: u32, bits: u32) -> Operations {
    const PRODUCTS: f64 = 12.0;
    const REDUCTIONS: f64 = 9.0;
    let additions = len + 3.0 * f64::from(bits - 1).exp2();
    Operations {
        multiply_adds: additions * REDUCTIONS * multiply_adds_of_reduction(residues),
        vector: additions * residues * (PRODUCTS * PRODUCT + REDUCTIONS * REDUCTION),
        shuffles: f64::from(log_padded << log_padded) + len,
        words: len * 2.0 * residues,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::values::Count;

    /// The times are MORPH's Table 3, for 256 bits on eight chips. An NTT's time there is taken as that of one in a batch over all.
    #[test]
    fn the_preset_is_within_a_factor_of_two_of_morph() {
        let tpu = Tpu::new(&TpuEntry { chips: Some(Count(8)), ..TpuEntry::default() });
        let ntts = [(16, 24.8e-6), (18, 109e-6), (20, 716e-6), (22, 4694e-6), (24, 21382e-6)]
            .map(|(log_len, published)| (tpu.longest_span(ntt(log_len)) * (1.0 / 8.0), published, Unit::Vpu));
        let msms = [(22, 1.61), (24, 6.42), (26, 25.64)]
            .map(|(log_len, published)| (tpu.msm(Curve::Bn254, 1 << log_len), published, Unit::Xlu));
        for (time, published, unit) in ntts.into_iter().chain(msms) {
            assert!((0.5..2.0).contains(&(time.seconds() / published)), "{time:?} against {published}");
            assert_eq!(time.bottleneck(), Some(unit));
        }
    }
}
