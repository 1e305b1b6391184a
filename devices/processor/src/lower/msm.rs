//! An MSM as passes over its points, from the top windows down. Several cores each sum a share of the points.

use ark_ff::PrimeField;
use proverd_algebra::{Curve, PairingCurve, PrimeLimbs, with_curve};
use proverd_engine::{BufferId, Kind, Op, Program};

use super::{Routine, SCALAR_BYTES, SECOND_SOURCE, SOURCE, TARGET, vector};
use crate::{
    isa::{Assembler, BEAT_BYTES, BUCKETS, Instruction, MSM_CHUNK, Register, WINDOWS_PER_PASS},
    model,
};

const COUNT: Register = Register(3);
const LOWEST_BIT: Register = Register(4);
const PERIOD: Register = Register(5);
/// Projective coordinates of G2, a beat for each part. Each core's sum follows the last one's.
pub const SUM_BYTES: u64 = 6 * BEAT_BYTES;

/// What one core sums.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub curve: Curve,
    pub in_g2: bool,
    pub len: u64,
    /// The cores that share the memory port meanwhile, with this one.
    pub cores: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Windows {
    pub bits: u32,
    pub count: u32,
    pub per_pass: u32,
}

/// The shares of an MSM, the longest first, or none for another step. Each starts on a whole chunk.
pub fn shares(program: &Program, id: BufferId, cores: u32) -> Vec<Shape> {
    let step = &program.steps()[id];
    let Op::Msm { bases, .. } = step.op else { return Vec::new() };
    let (curve, in_g2, len) = (program.curve(), step.kind == Kind::G2, program.steps()[bases].len as u64);
    let most = len.div_ceil(cores.into()).max(1).next_multiple_of(MSM_CHUNK.into());
    let cores = len.div_ceil(most).max(1) as u32;
    (0..u64::from(cores))
        .map(|core| Shape { curve, in_g2, len: most.min(len - core * most), cores })
        .collect()
}

impl Shape {
    /// The point adders that the array makes.
    pub fn lanes(self) -> u32 {
        if self.curve.coordinate_bytes() <= 32 { 2 } else { 1 }
    }

    pub fn point_bytes(self) -> u64 {
        (if self.in_g2 { Kind::G2 } else { Kind::G1 }).bytes(self.curve) as u64
    }

    pub fn scalar_bits(self) -> u32 {
        with_curve!(self.curve, E => <E as PairingCurve>::Fr::MODULUS_BIT_SIZE)
    }

    /// The windows that the model finds fastest for full-width scalars.
    pub fn windows(self) -> Windows {
        let choice = |bits: u32| Windows {
            bits,
            // Signed digits need a bit more.
            count: (self.scalar_bits() + 1).div_ceil(bits),
            per_pass: WINDOWS_PER_PASS.min(BUCKETS >> (bits - 1 + u32::from(self.in_g2))),
        };
        let cost = |windows: &Windows| model::msm::passes(self, *windows) as u64;
        let fitting = (2..=11).map(choice).filter(|windows| windows.per_pass >= self.lanes());
        fitting.min_by_key(cost).expect("the narrowest windows fit")
    }
}

impl Windows {
    /// The lowest bit and the number of windows of each pass, from the top.
    pub fn passes(self) -> impl Iterator<Item = (u32, u32)> {
        let firsts = (0..self.count).step_by(self.per_pass as usize).rev();
        firsts.map(move |first| (first * self.bits, self.per_pass.min(self.count - first)))
    }
}

/// A routine for each of the shares.
pub fn lower<E: PairingCurve>(
    routines: &mut [Routine],
    shares: &[Shape],
    [points, scalars]: [u64; 2],
    mut target: u64,
    scratch: u64,
) {
    let mut first = 0;
    for (routine, &share) in routines.iter_mut().zip(shares) {
        let terms = [points + first * share.point_bytes(), scalars + first * SCALAR_BYTES];
        lower_share::<E>(routine, share, terms, target, scratch + first * SCALAR_BYTES);
        first += share.len;
        target += SUM_BYTES;
    }
}

/// Makes every core stop at one cycle, whatever its scalars. If memory is so slow that one misses it, that core stops
/// at the next multiple.
pub fn pad(routines: &mut [Routine], shares: &[Shape]) {
    for routine in routines {
        routine.code.set(PERIOD, model::msm::ceiling(shares));
        routine.code.emit(Instruction::Pad { period: PERIOD });
    }
}

fn lower_share<E: PairingCurve>(
    routine: &mut Routine,
    shape: Shape,
    [points, scalars]: [u64; 2],
    target: u64,
    scratch: u64,
) {
    routine.use_scalars::<E>();
    // Digits come from plain integers, so the scalars first leave their Montgomery form.
    let unit = routine.push(&[E::Fr::montgomery_unit()]);
    vector::scale(routine, scalars, unit, scratch, shape.len);
    routine.use_points::<E>();

    let (code, windows) = (&mut routine.code, shape.windows());
    let pass = |code: &mut Assembler, windows| {
        let (points, scalars) = (SOURCE, SECOND_SOURCE);
        code.emit(Instruction::MsmAccumulate {
            points,
            scalars,
            count: COUNT,
            lowest_bit: LOWEST_BIT,
            windows,
        });
        code.emit(Instruction::MsmReduce);
        code.emit(Instruction::MsmAggregate);
    };
    for (register, value) in
        [(SOURCE, points), (SECOND_SOURCE, scratch), (TARGET, target), (COUNT, shape.len)]
    {
        code.set(register, value);
    }
    code.emit(Instruction::MsmBegin { in_g2: shape.in_g2, window_bits: windows.bits });
    let mut passes = windows.passes();
    if let Some((lowest_bit, top_windows)) = passes.next() {
        code.set(LOWEST_BIT, lowest_bit.into());
        pass(code, top_windows);
    }
    code.repeat(passes.count() as u64, |code| {
        code.subtract(LOWEST_BIT, (windows.per_pass * windows.bits).into());
        pass(code, windows.per_pass);
    });
    code.emit(Instruction::MsmStore { address: TARGET });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lengths_in_the_conformance_tests_reach_the_widest_windows() {
        let shapes = [
            (Curve::Bls12_381, false, 9_000),
            (Curve::Bls12_377, false, 20_000),
            (Curve::Bls12_381, true, 20_000),
            (Curve::Bn254, false, 20_000),
            (Curve::Bn254, true, 20_000),
        ];
        assert_eq!(
            shapes.map(|(curve, in_g2, len)| Shape { curve, in_g2, len, cores: 1 }.windows().bits),
            [10, 11, 11, 10, 10]
        );
    }
}
