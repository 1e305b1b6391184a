//! Awkward inputs, which lead a fast kernel down its rare paths.

use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::{Field, UniformRand};
use proverd_algebra::{Group, Point};
use rand::{Rng, rngs::StdRng};

use crate::random::random_points;

/// Ways of filling a vector of scalars, each of which leads a fast MSM down another path.
pub(super) fn scalar_patterns<F: Field>(len: usize, rng: &mut StdRng) -> Vec<(&'static str, Vec<F>)> {
    let same = F::rand(rng);
    let half = F::from(2u64).inverse().unwrap_or_default();
    let mut fill = |value: &dyn Fn(&mut StdRng) -> F| (0..len).map(|_| value(rng)).collect::<Vec<_>>();
    let power = |rng: &mut StdRng| F::from(2u64).pow([rng.gen_range(0..253)]);
    vec![
        ("random", fill(&|rng| F::rand(rng))),
        ("zero", fill(&|_| F::ZERO)),
        ("one", fill(&|_| F::ONE)),
        ("r - 1", fill(&|_| -F::ONE)),
        ("all equal", fill(&|_| same)),
        ("around r/2", fill(&|rng| half - F::from(rng.gen_range(0..2u64)))),
        ("bits", fill(&|rng| if rng.gen_ratio(1, 20) { F::rand(rng) } else { F::from(rng.r#gen::<bool>()) })),
        ("signed words", fill(&|rng| F::from(rng.r#gen::<i32>()))),
        ("powers of two, and one less", fill(&|rng| power(rng) - F::from(rng.r#gen::<bool>()))),
    ]
}

/// Ways of filling a vector of points, which between them meet the special cases of an addition.
pub(super) fn base_patterns<G: Group>(len: usize, rng: &mut StdRng) -> Vec<(&'static str, Vec<Point<G>>)> {
    let p = Point::<G>::rand(rng);
    let q = Point::<G>::rand(rng);
    let infinity = Point::<G>::zero();
    let few = [p, -p, q, -q, (p + p).into_affine(), (p + q).into_affine(), infinity];
    vec![
        ("distinct", random_points(len, rng)),
        ("repeated", vec![p; len]),
        ("P and -P", (0..len).map(|i| few[i % 2]).collect()),
        ("related", (0..len).map(|_| few[rng.gen_range(0..few.len())]).collect()),
        ("infinity", vec![infinity; len]),
    ]
}
