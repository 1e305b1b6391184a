//! Random inputs, for benchmarks, self-tests and the conformance suite.

use ark_ec::{CurveGroup, short_weierstrass::Projective};
use ark_ff::UniformRand;
use proverd_algebra::{Group, Point};
use rand::Rng;

/// Distinct points of the subgroup, made by additions because multiplications take too long.
pub fn random_points<G: Group>(len: usize, rng: &mut impl Rng) -> Vec<Point<G>> {
    let strides: Vec<Point<G>> = (0..16).map(|_| UniformRand::rand(rng)).collect();
    let mut walker = Projective::<G>::rand(rng);
    let walk = (0..len).map(|_| {
        walker += strides[rng.gen_range(0..strides.len())];
        walker
    });
    Projective::normalize_batch(&walk.collect::<Vec<_>>())
}

/// Uniformly random field elements.
pub fn random_scalars<F: UniformRand>(len: usize, rng: &mut impl Rng) -> Vec<F> {
    (0..len).map(|_| F::rand(rng)).collect()
}
