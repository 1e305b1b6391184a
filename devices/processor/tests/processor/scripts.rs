//! The ladder and the map to G1 under the interpreter, against arkworks and blst.

use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::PrimeField;
use proptest::{prelude::*, test_runner::RngSeed};
use proverd_algebra::{Curve, Group, PairingCurve, Point, bls12_381, jubjub, with_curve};
use proverd_processor::{
    Countermeasures,
    compiler::{Interpreted, map::map_to_g1, secret_mul::SecretMultiplier},
};
use rand::rngs::StdRng;

use crate::common::seeded;

/// A scalar that is often near 0, or near a multiple of the square of the curve's seed.
fn scalar<F: PrimeField>(seed: u64, rng: &mut StdRng) -> F {
    let high = F::from(rand::Rng::gen_range(rng, -2..=2i8));
    let low = F::from(rand::Rng::gen_range(rng, -2..=2i8));
    if rand::Rng::gen_bool(rng, 0.5) { F::rand(rng) } else { high * F::from(seed).square() + low }
}

fn check<E: PairingCurve, G: Group>(multiplier: &mut SecretMultiplier<Interpreted>, rng: &mut StdRng) {
    let point = (Point::<G>::generator() * scalar::<G::ScalarField>(0, rng)).into_affine();
    let scalar = scalar(E::PARAMETERS.seed, rng);
    assert_eq!(multiplier.mul::<E, G>(&point, &scalar), Ok((point * scalar).into_affine()));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_countermeasures_give_the_same_products(
        curve in 0..3usize, randomises_coordinates: bool, splits_scalars: bool, seed: u64,
    ) {
        let countermeasures = Countermeasures { randomises_coordinates, splits_scalars, ..Countermeasures::USUAL };
        let multiplier = &mut SecretMultiplier { machine: &mut Interpreted, countermeasures };
        let rng = &mut seeded(seed);
        with_curve!(Curve::ALL[curve], E => {
            check::<E, <E as PairingCurve>::G1>(multiplier, rng);
            check::<E, <E as PairingCurve>::G2>(multiplier, rng);
        });
        let point = (jubjub::Point::generator() * scalar::<jubjub::Scalar>(0, rng)).into_affine();
        let scalar = scalar::<jubjub::Scalar>(0, rng);
        assert_eq!(multiplier.mul_jubjub(&point, &scalar), Ok((point * scalar).into_affine()));
    }

    #[test]
    fn the_map_completes_the_hashes_of_rfc_9380(message: Vec<u8>) {
        let [first, second] = bls12_381::hash_to_field(&message, b"tag");
        let hashed = bls12_381::hash_to_g1(&message, b"tag", true);
        assert_eq!(map_to_g1(&mut Interpreted, first, Some(second)), Ok(hashed));

        let [only] = bls12_381::hash_to_field(&message, b"tag");
        let encoded = bls12_381::hash_to_g1(&message, b"tag", false);
        assert_eq!(map_to_g1(&mut Interpreted, only, None), Ok(encoded));
    }
}
