//! Scalar multiplication in constant time, on any of the curves.

use ark_ec::AdditiveGroup;
use ark_ff::{Field, Zero};

use crate::{
    BaseField, Group, Point, Secret,
    lanes::{Lanes, Mask, single},
    secret::Plain,
};

/// Homogeneous coordinates; infinity is (0 : 1 : 0).
#[derive(Clone, Copy)]
struct Homogeneous<L>([L; 3]);

impl<L: Lanes> Homogeneous<L> {
    /// The complete addition law for y² = x³ + b (Renes, Costello and Batina, 2016). It has no
    /// exceptions in a group of odd order, so it doubles too.
    #[inline(never)]
    fn add(&self, other: &Self, three_b: &L) -> Self {
        let ([x1, y1, z1], [x2, y2, z2]) = (self.0, other.0);
        let (xx, yy, zz) = (mul(x1, x2), mul(y1, y2), mul(z1, z2));
        let xy = mul(x1 + y1, x2 + y2) - xx - yy;
        let yz = mul(y1 + z1, y2 + z2) - yy - zz;
        let xz = mul(x1 + z1, x2 + z2) - xx - zz;
        let (b_zz, b_xz, three_xx) = (mul(*three_b, zz), mul(*three_b, xz), xx.double() + xx);
        let (plus, minus) = (yy + b_zz, yy - b_zz);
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
fn invert_coordinate<F: BaseField>(z: Plain<F>) -> Plain<F> {
    let parts = |value: Plain<F>| value.first().to_base_prime_field_elements().collect::<Vec<_>>();
    let join = |parts: [F::BasePrimeField; 2]| {
        let Ok(value) = F::try_from_parts::<std::convert::Infallible>(|i| Ok(parts[i]));
        Plain::<F>::splat(&value)
    };
    let conjugate = join([parts(z)[0], parts(-z)[F::DEGREE - 1]]);
    let norm = parts(mul(z, conjugate))[0];
    mul(conjugate, join([Secret(norm).invert().0, Zero::zero()]))
}

/// Σ (product of the factors)·point over the terms, with no branch or memory address that depends
/// on a factor or a point. Points must be in the subgroup.
pub fn mul_secret<G: Group>(terms: &[(Point<G>, &[G::ScalarField])]) -> Point<G> {
    let lift = Plain::<G::BaseField>::splat;
    let three_b = lift(&(G::COEFF_B.double() + G::COEFF_B));
    let (zero, one) = (lift(&Zero::zero()), lift(&Field::ONE));
    let infinity = Homogeneous([zero, one, zero]);
    let prepare = |(point, factors): &(Point<G>, &[G::ScalarField])| {
        let finite = Homogeneous([lift(&point.x), lift(&point.y), one]);
        let base = Homogeneous::select(finite.0[1].is_zero(), &infinity, &finite);
        let mut multiples = [infinity; 16];
        for i in 1..16 {
            multiples[i] = multiples[i - 1].add(&base, &three_b);
        }
        let scalar = factors.iter().fold(Secret(Field::ONE), |product, &factor| product * Secret(factor));
        (multiples, scalar.integer().0)
    };
    let prepared: Vec<_> = terms.iter().map(prepare).collect();

    let mut sum = infinity;
    for position in (0..64).rev() {
        for _ in 0..4 {
            sum = sum.add(&sum, &three_b);
        }
        for (multiples, scalar) in &prepared {
            let digit = scalar[position / 16] >> (4 * (position % 16)) & 15;
            let chosen = multiples.iter().zip(0u64..).fold(infinity, |chosen, (multiple, i)| {
                Homogeneous::select(((i ^ digit).wrapping_sub(1) >> 63) as Mask, multiple, &chosen)
            });
            sum = sum.add(&chosen, &three_b);
        }
    }
    // At infinity the inverse is zero, which gives (0, 0).
    let scale = invert_coordinate::<G::BaseField>(sum.0[2]);
    Point::<G>::new_unchecked(mul(sum.0[0], scale).first(), mul(sum.0[1], scale).first())
}
