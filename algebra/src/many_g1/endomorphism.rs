//! The map (x, y) → (βx, −y), which multiplies a point of G1 by the square of the curve's seed.

use ark_bls12_381::{Fq, Fr, g1::Config};
use ark_ec::scalar_mul::glv::GLVConfig;
use ark_ff::PrimeField;

use crate::{
    curve::PairingCurve,
    curve_table::Bls12_381,
    jacobian::Affine,
    lanes::{Lanes, single::mul},
};

/// The magnitude of the seed.
pub(super) const SEED: u64 = Bls12_381::PARAMETERS.seed;

/// The image of a point.
#[inline(always)]
pub(super) fn times_seed_squared<L: Lanes<Field = Fq>>(point: &Affine<L>) -> Affine<L> {
    Affine { x: mul(&point.x, &L::splat(&Config::ENDO_COEFFS[0])), y: -point.y }
}

/// The two digits of a scalar in base seed², lowest first. Both fit, since r is below seed⁴.
pub(super) fn split(scalar: &Fr) -> (u128, u128) {
    let seed = u128::from(SEED);
    let mut words = scalar.into_bigint().0;
    let mut divide_by_seed = || {
        let mut remainder = 0;
        for word in words.iter_mut().rev() {
            let dividend = remainder << 64 | u128::from(*word);
            *word = (dividend / seed) as u64;
            remainder = dividend % seed;
        }
        remainder
    };
    let first = divide_by_seed();
    let second = divide_by_seed();
    (first + second * seed, u128::from(words[0]) | u128::from(words[1]) << 64)
}
