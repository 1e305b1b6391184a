//! The square roots and the subgroup checks of many compressed points.
//!
//! A point of the curve is in G1 if its image under the endomorphism is seed² times the point (Scott, "A note on
//! group membership tests for G1, G2 and GT on BLS pairing-friendly curves", 2021). The formulas leave out their
//! special cases, which only a point outside G1 can meet. Its z then ends as zero.

use ark_bls12_381::{Fq, G1Affine, g1::Config};
use ark_ec::short_weierstrass::SWCurveConfig;
use ark_ff::{BigInteger, Field, PrimeField};

use super::endomorphism::{SEED, times_seed_squared};
use crate::{
    buckets::Points,
    jacobian::{Affine, Jacobian},
    lanes::{
        Backend, Isa, Kernel, Lanes, Mask,
        single::{mul, on_lanes, square},
    },
};

/// blst is faster for fewer points than this, on a Zen 5 with AVX2. So it is always faster than one lane.
const MIN_POINTS_PER_VECTOR: usize = 7;

/// The points of G1 with these x, each with the larger or the smaller of its two y.
///
/// `None` says nothing of its x, which must then be read by itself. That is so for every x that is not of G1, and for
/// those that are too few to be worth the lanes.
pub fn decompress_each(isa: Isa, compressed: &[(Fq, bool)]) -> Vec<Option<G1Affine>> {
    isa.run(Decompression(compressed))
}

struct Decompression<'a>(&'a [(Fq, bool)]);

impl Kernel for Decompression<'_> {
    type Output = Vec<Option<G1Affine>>;

    fn run<B: Backend>(self) -> Self::Output {
        let width = B::Bls12_381Fq::WIDTH;
        let mut points = Vec::with_capacity(self.0.len());
        for compressed in self.0.chunks(width) {
            if compressed.len() >= MIN_POINTS_PER_VECTOR {
                points.extend(decompress_in_lanes::<B::Bls12_381Fq>(compressed));
            }
        }
        points.resize(self.0.len(), None);
        points
    }
}

fn decompress_in_lanes<L: Lanes<Field = Fq>>(compressed: &[(Fq, bool)]) -> Vec<Option<G1Affine>> {
    let (points, is_sound) = on_lanes!(L, {
        // Spare lanes repeat the last point.
        let x = L::gather(|lane| &compressed[lane.min(compressed.len() - 1)].0);
        let y_squared = mul(&square(&x), &x) + L::splat(&Config::COEFF_B);
        let y = square_root_if_any(&y_squared);
        let is_sound = square(&y).equals(&y_squared) & in_subgroup(&Affine { x, y });
        (Points { x, y }.to_array::<Config>(), is_sound)
    });
    let with_sign = |(lane, &(_, has_larger_y)): (usize, &(Fq, bool))| {
        let point = points[lane];
        let signed = if (point.y > -point.y) == has_larger_y { point } else { -point };
        (is_sound >> lane & 1 == 1).then_some(signed)
    };
    compressed.iter().enumerate().map(with_sign).collect()
}

/// The power (p + 1)/4, which is a square root if the value has one, since p is 3 modulo 4.
fn square_root_if_any<L: Lanes<Field = Fq>>(value: &L) -> L {
    const DIGIT_BITS: u32 = 4;

    let mut exponent = Fq::MODULUS;
    exponent.add_with_carry(&1u64.into());
    let bytes = (exponent >> 2).to_bytes_be();
    on_lanes!(L, {
        let mut powers = [L::splat(&Fq::ONE); 1 << DIGIT_BITS];
        for digit in 1..powers.len() {
            powers[digit] = mul(&powers[digit - 1], value);
        }
        let mut power = powers[0];
        for digit in bytes.iter().flat_map(|byte| [byte >> DIGIT_BITS, byte & 0xf]) {
            for _ in 0..DIGIT_BITS {
                power = square(&power);
            }
            if digit != 0 {
                power = mul(&power, &powers[usize::from(digit)]);
            }
        }
        power
    })
}

/// The lanes whose points, if they are on the curve, are shown to be in G1.
#[inline(always)]
fn in_subgroup<L: Lanes<Field = Fq>>(point: &Affine<L>) -> Mask {
    let once = times_seed(point);
    // The formulas hold on any curve y² = x³ + b, so they may run on the one where that product is affine.
    let twice = times_seed(&Affine { x: once.x, y: once.y });
    let z = mul(&once.z, &twice.z);
    let image = times_seed_squared(point).scaled(&z);
    twice.x.equals(&image.x) & twice.y.equals(&image.y) & !z.is_zero()
}

#[inline(always)]
fn times_seed<L: Lanes<Field = Fq>>(point: &Affine<L>) -> Jacobian<L> {
    let mut product = Jacobian::of_finite(point);
    for bit in (0..SEED.ilog2()).rev() {
        product.double();
        if SEED >> bit & 1 == 1 {
            product.add_distinct(point);
        }
    }
    product
}
