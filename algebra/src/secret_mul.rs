//! Scalar multiplication in constant time, on any of the curves.

use ark_ec::AdditiveGroup;
use ark_ff::{Field, Zero};

use crate::{
    field::BaseField,
    group::{Group, Point},
    lanes::{Lanes, Mask, single},
    secret::{PortableLane, Secret},
};

/// The bits of a scalar that one addition takes.
const DIGIT_BITS: usize = 4;
/// The number of values that a digit can have.
const RADIX: usize = 1 << DIGIT_BITS;
const DIGITS_PER_WORD: usize = 64 / DIGIT_BITS;
const DIGITS_PER_SCALAR: usize = 256 / DIGIT_BITS;

/// A point in homogeneous coordinates; infinity is (0 : 1 : 0).
#[derive(Clone, Copy)]
struct Homogeneous<L>([L; 3]);

impl<L: Lanes> Homogeneous<L> {
    /// The complete addition law for y² = x³ + b (Renes, Costello and Batina, 2016). It has no
    /// exceptions in a group of odd order, so it doubles too.
    #[inline(never)]
    fn add(&self, other: &Self, three_b: &L) -> Self {
        let [x1, y1, z1] = self.0;
        let [x2, y2, z2] = other.0;
        let xx = mul(x1, x2);
        let yy = mul(y1, y2);
        let zz = mul(z1, z2);
        let xy = mul(x1 + y1, x2 + y2) - xx - yy;
        let yz = mul(y1 + z1, y2 + z2) - yy - zz;
        let xz = mul(x1 + z1, x2 + z2) - xx - zz;
        let b_zz = mul(*three_b, zz);
        let b_xz = mul(*three_b, xz);
        let three_xx = xx.double() + xx;
        let plus = yy + b_zz;
        let minus = yy - b_zz;
        Self([
            mul(xy, minus) - mul(yz, b_xz),
            mul(plus, minus) + mul(three_xx, b_xz),
            mul(yz, plus) + mul(three_xx, xy),
        ])
    }

    fn select(mask: Mask, set: &Self, clear: &Self) -> Self {
        Self([0, 1, 2].map(|i| L::select(mask, set.0[i], clear.0[i])))
    }
}

fn mul<L: Lanes>(a: L, b: L) -> L {
    single::mul(&a, &b)
}

/// 1/z, as z̄ / (z·z̄) in an extension.
fn invert_coordinate<F: BaseField>(z: PortableLane<F>) -> PortableLane<F> {
    let parts = |value: PortableLane<F>| value.first().to_base_prime_field_elements().collect::<Vec<_>>();
    let join = |parts: [F::BasePrimeField; 2]| {
        let Ok(value) = F::try_from_parts::<std::convert::Infallible>(|i| Ok(parts[i]));
        PortableLane::<F>::splat(&value)
    };
    let conjugate = join([parts(z)[0], parts(-z)[F::DEGREE - 1]]);
    let norm = parts(mul(z, conjugate))[0];
    mul(conjugate, join([Secret(norm).invert().0, Zero::zero()]))
}

/// Σ (product of the factors)·point over the terms, with no branch or memory address that depends
/// on a factor or a point. Points must be in the subgroup.
pub fn mul_secret<G: Group>(terms: &[(Point<G>, &[G::ScalarField])]) -> Point<G> {
    let lift = PortableLane::<G::BaseField>::splat;
    let three_b = lift(&(G::COEFF_B.double() + G::COEFF_B));
    let zero = lift(&Zero::zero());
    let one = lift(&Field::ONE);
    let infinity = Homogeneous([zero, one, zero]);
    let prepare = |(point, factors): &(Point<G>, &[G::ScalarField])| {
        let finite = Homogeneous([lift(&point.x), lift(&point.y), one]);
        let base = Homogeneous::select(finite.0[1].is_zero(), &infinity, &finite);
        let mut multiples = [infinity; RADIX];
        for i in 1..RADIX {
            multiples[i] = multiples[i - 1].add(&base, &three_b);
        }
        let scalar = factors.iter().fold(Secret(Field::ONE), |product, &factor| product * Secret(factor));
        (multiples, scalar.integer().0)
    };
    let prepared: Vec<_> = terms.iter().map(prepare).collect();

    let mut sum = infinity;
    for position in (0..DIGITS_PER_SCALAR).rev() {
        for _ in 0..DIGIT_BITS {
            sum = sum.add(&sum, &three_b);
        }
        for (multiples, scalar) in &prepared {
            let word = scalar[position / DIGITS_PER_WORD];
            let digit = word >> (DIGIT_BITS * (position % DIGITS_PER_WORD)) & (RADIX as u64 - 1);
            // Every multiple is read, so that no address shows the digit.
            let chosen = multiples.iter().zip(0u64..).fold(infinity, |chosen, (multiple, i)| {
                // Only zero borrows, so this is 1 if i is the digit, and 0 if not.
                let is_digit = ((i ^ digit).wrapping_sub(1) >> 63) as Mask;
                Homogeneous::select(is_digit, multiple, &chosen)
            });
            sum = sum.add(&chosen, &three_b);
        }
    }
    // At infinity the inverse is zero, which gives (0, 0).
    let scale = invert_coordinate::<G::BaseField>(sum.0[2]);
    Point::<G>::new_unchecked(mul(sum.0[0], scale).first(), mul(sum.0[1], scale).first())
}

/// [`mul_secret`] for one point and one scalar.
pub(crate) fn mul_one_secret<G: Group>(point: &Point<G>, scalar: &G::ScalarField) -> Point<G> {
    mul_secret(&[(*point, &[*scalar])])
}
