//! Each kernel against arkworks, on every instruction set.

use ark_bls12_381::{Fq, Fr, G1Affine, G1Projective};
use ark_ec::{AffineRepr, CurveGroup, VariableBaseMSM};
use ark_ff::{AdditiveGroup, Field, PrimeField, UniformRand};
use rand::{SeedableRng, rngs::StdRng};

use super::{FixedBases, decompress_each, endomorphism::SEED, multiply_each};
use crate::lanes::{Isa, MAX_WIDTH};

fn awkward_scalars() -> Vec<Fr> {
    let seed_squared = Fr::from(SEED).square();
    let all_bytes = |byte| Fr::from_le_bytes_mod_order(&[byte; 31]);
    let plain = [Fr::ZERO, Fr::ONE, Fr::from(2), Fr::from(16), seed_squared, seed_squared + Fr::ONE];
    let positive = plain.into_iter().chain([0x7f, 0x80, 0x81, 0xff].map(all_bytes));
    positive.flat_map(|scalar| [scalar, -scalar]).collect()
}

/// Random terms, then awkward scalars, and last infinity. Their count fills no width.
fn terms() -> Vec<(G1Affine, Fr)> {
    let mut rng = StdRng::seed_from_u64(7594);
    let mut scalars = Vec::from_iter((0..2 * MAX_WIDTH).map(|_| Fr::rand(&mut rng)));
    scalars.extend(awkward_scalars());
    let mut terms = Vec::from_iter(scalars.into_iter().map(|scalar| (G1Affine::rand(&mut rng), scalar)));
    terms.push((G1Affine::zero(), Fr::from(5)));
    terms
}

#[test]
fn products_are_those_of_arkworks() {
    let terms = terms();
    let expected = Vec::from_iter(terms.iter().map(|&(point, scalar)| (point * scalar).into_affine()));
    for isa in Isa::available() {
        assert_eq!(multiply_each(isa, &terms), expected, "{isa}");
        // Alone, a term is not saved by a neighbour that needs the slow way.
        for (term, product) in terms.iter().zip(&expected).skip(2 * MAX_WIDTH - 1) {
            assert_eq!(multiply_each(isa, &[*term]), [*product], "{isa}");
        }
    }
}

#[test]
fn sums_over_fixed_bases_are_those_of_arkworks() {
    let (mut bases, mut scalars): (Vec<_>, Vec<_>) = terms().into_iter().unzip();
    // A sum of equal and opposite terms, and then sums with nothing in them.
    bases.extend([bases[0], bases[0], -bases[0]].repeat(4));
    scalars.extend([scalars[0]; 3]);
    scalars.resize(bases.len(), Fr::ZERO);
    for isa in Isa::available() {
        let fixed = FixedBases::new(isa, &bases);
        for len in [1, 7, bases.len()] {
            let runs = bases.chunks(len).zip(scalars.chunks(len));
            let expected =
                Vec::from_iter(runs.map(|(bases, scalars)| G1Projective::msm(bases, scalars).unwrap()));
            assert_eq!(fixed.sums(isa, &scalars, len), expected, "{isa}, {len}");
        }
        assert_eq!(fixed.sums(isa, &vec![Fr::ZERO; bases.len()], 40), [G1Projective::ZERO; 2]);
    }
}

#[test]
fn only_points_of_g1_are_decompressed() {
    let mut rng = StdRng::seed_from_u64(381);
    // (0, ±2) has order 3, and a random x is off the curve or outside the subgroup.
    let mut xs = vec![Fq::ZERO];
    while xs.len() < 4 * MAX_WIDTH {
        let sound = G1Affine::rand(&mut rng);
        let x = Fq::rand(&mut rng);
        xs.extend([sound.x, x]);
        if let Some(outside) = G1Affine::get_point_from_x_unchecked(x, true) {
            let of_small_order = outside.mul_bigint(Fr::MODULUS);
            xs.extend([of_small_order, of_small_order + sound].map(|point| point.into_affine().x));
        }
    }
    let compressed = Vec::from_iter(xs[..4 * MAX_WIDTH].iter().map(|&x| (x, bool::rand(&mut rng))));
    let by_arkworks = |&(x, has_larger_y)| {
        G1Affine::get_point_from_x_unchecked(x, has_larger_y)
            .filter(|point| point.mul_bigint(Fr::MODULUS) == G1Projective::ZERO)
    };
    let expected = Vec::from_iter(compressed.iter().map(by_arkworks));
    assert!(expected.iter().flatten().count() > MAX_WIDTH);
    for isa in Isa::available() {
        let has_one_lane = ["portable", "adx"].contains(&isa.name());
        let due = if has_one_lane { vec![None; expected.len()] } else { expected.clone() };
        assert_eq!(decompress_each(isa, &compressed), due, "{isa}");
    }
}
