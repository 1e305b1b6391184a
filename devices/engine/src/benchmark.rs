//! Programs of one operator on random full-width inputs, for timing a device.

use ark_ff::FftField;
use proverd_algebra::{Curve, PairingCurve, with_curve};
use rand::Rng;

use crate::{
    builder::ProgramBuilder,
    data::{InG1, InG2, PointElement, Scalars, Vector},
    domain::Domain,
    operator::Operator,
    program::{Direction, Program},
    random::{random_points, random_scalars},
};

/// A program on 2^`log_len` elements or pairs. `None` for an operator or a size that has none.
pub fn program(operator: Operator, curve: Curve, log_len: u32) -> Option<Program> {
    with_curve!(curve, E => build::<E>(operator, log_len, &mut rand::thread_rng()))
}

fn build<E: PairingCurve>(operator: Operator, log_len: u32, rng: &mut impl Rng) -> Option<Program> {
    let len = 1usize.checked_shl(log_len)?;
    let mut program = ProgramBuilder::<E>::default();
    match operator {
        Operator::Ntt => {
            let domain = Domain::plain(log_len, E::Fr::get_root_of_unity(len as u64)?)?;
            let coefficients = program.input::<Scalars>(random_scalars(len, rng));
            let values = program.ntt(coefficients, &domain, Direction::Forward);
            program.output(values);
        }
        Operator::MsmG1 => msm::<E, InG1>(&mut program, len, rng),
        Operator::MsmG2 => msm::<E, InG2>(&mut program, len, rng),
        Operator::Pairing => {
            let g1 = program.input::<InG1>(random_points(len, rng));
            let g2 = program.input::<InG2>(random_points(len, rng));
            let miller = program.miller_loop([program.pairs(g1, g2)]);
            let product = program.final_exponentiation(miller);
            program.output(product);
        }
        _ => return None,
    }
    Some(program.finish())
}

fn msm<E: PairingCurve, K: PointElement<E>>(program: &mut ProgramBuilder<E>, len: usize, rng: &mut impl Rng) {
    let bases = program.resident(&Vector::<E, K>::new(random_points(len, rng)));
    let scalars = program.input::<Scalars>(random_scalars(len, rng));
    let sum = program.msm(bases, scalars);
    program.output(sum);
}
