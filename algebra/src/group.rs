//! What the kernels need of a group of points.

use ark_ec::short_weierstrass::{Affine, SWCurveConfig};
use ark_ff::BigInt;

use crate::{
    field::{BaseField, PrimeLimbs},
    lanes::Isa,
};

/// An affine point. Infinity is (0, 0), which lies on none of these curves.
pub type Point<G> = Affine<G>;

/// G1 or G2 of a curve y² = x³ + b.
pub trait Group:
    SWCurveConfig<ZeroFlag = (), BaseField: BaseField, ScalarField: PrimeLimbs<BigInt = BigInt<4>>>
{
    /// Whether a point of the curve has order r, or is infinity. Like blst, this picks its own
    /// instructions.
    fn in_subgroup(point: &Point<Self>) -> bool {
        Self::in_subgroup_on(Isa::best(), point)
    }

    /// As [`Self::in_subgroup`], with the given instructions unless blst does the work.
    fn in_subgroup_on(isa: Isa, point: &Point<Self>) -> bool;

    /// A square root in the field of the coordinates, if there is one.
    fn sqrt(value: &Self::BaseField) -> Option<Self::BaseField>;

    /// Multiplies a point of the subgroup by a scalar, in constant time.
    fn mul_secret(point: &Point<Self>, scalar: &Self::ScalarField) -> Point<Self>;
}
