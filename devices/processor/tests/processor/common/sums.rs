//! MSMs like those of real proofs.

use ark_ec::AffineRepr;
use ark_ff::Field;
use proverd_algebra::PairingCurve;
use proverd_engine::{PointElement, Program, ProgramBuilder, Scalars, Trust, Vector, random::random_points};
use rand::Rng;

use super::seeded;

/// A key in which every other point, on average, is infinity.
pub fn key_with_holes<E: PairingCurve, K: PointElement<E>>(len: usize) -> Vector<E, K> {
    let rng = &mut seeded(1);
    let mut points = random_points(len, rng);
    for point in points.iter_mut().filter(|_| rng.r#gen()) {
        *point = AffineRepr::zero();
    }
    Vector::new(points)
}

/// Bits, with these values in their first places.
pub fn bits_after<F: Field>(first: &[F], len: usize) -> Vec<F> {
    let rng = &mut seeded(2);
    first.iter().copied().chain((first.len()..len).map(|_| F::from(rng.r#gen::<bool>()))).collect()
}

/// A lone MSM over secret scalars.
pub fn secret_sum<E: PairingCurve, K: PointElement<E>>(
    key: &Vector<E, K>,
    is_resident: bool,
    scalars: &Vector<E, Scalars>,
) -> Program {
    let mut program = ProgramBuilder::<E>::default().needing(Trust::SECRETS);
    let bases = if is_resident { program.resident(key) } else { program.shared(key) };
    let scalars = program.shared(scalars);
    let sum = program.msm(bases, scalars);
    program.output(sum);
    program.finish()
}
