//! Curve points as lists of coordinates, which is how every file here holds them.

use ark_ec::AffineRepr;
use ark_ec::pairing::Pairing;
use ark_ec::short_weierstrass::{Affine, SWCurveConfig};
use ark_ff::{Field, Zero};

/// A pairing-friendly curve that the benchmarks run on.
pub trait Curve: Pairing<G1Affine: Point, G2Affine: Point> {
    /// What snarkjs's JSON files call the curve.
    const NAME_IN_SNARKJS: &str;
}

impl Curve for ark_bn254::Bn254 {
    const NAME_IN_SNARKJS: &str = "bn128";
}

impl Curve for ark_bls12_381::Bls12_381 {
    const NAME_IN_SNARKJS: &str = "bls12381";
}

/// A prime-field part of x or y. Each of them has one part in G1, and two in G2.
pub type Part<P> = <<P as AffineRepr>::BaseField as Field>::BasePrimeField;

/// A point of G1 or G2.
pub trait Point: AffineRepr {
    /// Makes a point without checking it. (0, 0) stands for infinity.
    fn from_xy(x: Self::BaseField, y: Self::BaseField) -> Self;

    /// Whether the point is on the curve and in the group of prime order.
    fn is_in_group(&self) -> bool;

    /// The inverse of [`Self::from_xy`].
    fn to_xy(&self) -> [Self::BaseField; 2] {
        self.xy().unwrap_or_default().into()
    }
}

impl<C: SWCurveConfig> Point for Affine<C> {
    fn from_xy(x: C::BaseField, y: C::BaseField) -> Self {
        if x.is_zero() && y.is_zero() { Self::identity() } else { Self::new_unchecked(x, y) }
    }

    fn is_in_group(&self) -> bool {
        self.is_on_curve() && self.is_in_correct_subgroup_assuming_on_curve()
    }
}
