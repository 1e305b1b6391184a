//! An MSM as passes over its points, from the top windows down.

use ark_ff::PrimeField;
use proverd_algebra::{Curve, PairingCurve, PrimeLimbs, with_curve};

use super::{Routine, SECOND_SOURCE, SOURCE, TARGET, vector};
use crate::{
    isa::{Assembler, BUCKETS, Instruction, Register, WINDOWS_PER_PASS},
    model,
};

const COUNT: Register = Register(3);
const LOWEST_BIT: Register = Register(4);

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub curve: Curve,
    pub in_g2: bool,
    pub len: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Windows {
    pub bits: u32,
    pub count: u32,
    pub per_pass: u32,
}

impl Shape {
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
        (2..=11).map(choice).min_by_key(cost).expect("the range is not empty")
    }
}

impl Windows {
    /// The lowest bit and the number of windows of each pass, from the top.
    pub fn passes(self) -> impl Iterator<Item = (u32, u32)> {
        let firsts = (0..self.count).step_by(self.per_pass as usize).rev();
        firsts.map(move |first| (first * self.bits, self.per_pass.min(self.count - first)))
    }
}

pub fn lower<E: PairingCurve>(
    routine: &mut Routine,
    shape: Shape,
    [points, scalars]: [u64; 2],
    target: u64,
    scratch: u64,
) {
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
            (Curve::Bn254, true, 20_000),
        ];
        assert_eq!(
            shapes.map(|(curve, in_g2, len)| Shape { curve, in_g2, len }.windows().bits),
            [10, 11, 11]
        );
    }
}
