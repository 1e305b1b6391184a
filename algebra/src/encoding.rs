//! From outside coordinates to checked points.

use ark_ec::AffineRepr;
use ark_ff::{Field, Zero};

use crate::{
    group::{Group, Point},
    lanes::{
        Backend, Isa, Kernel, Lanes,
        single::{Single, mul, square},
    },
};

/// Why a point is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PointError {
    /// It does not satisfy the curve's equation.
    OffCurve,
    /// It is on the curve, but not in the subgroup of prime order.
    OutsideSubgroup,
}

/// Whether y² = x³ + b, which is every curve's equation here. Loading a key asks it of millions of points.
struct IsOnCurve<'a, G: Group>(&'a Point<G>);

impl<G: Group> Kernel for IsOnCurve<'_, G> {
    type Output = bool;

    fn run<B: Backend>(self) -> bool {
        debug_assert!(G::COEFF_A.is_zero());
        let lift = Single::<G::BaseField, B>::splat;
        let x = lift(&self.0.x);
        let y = lift(&self.0.y);
        square(&y).equals(&(mul(&square(&x), &x) + lift(&G::COEFF_B))) != 0
    }
}

/// The finite point (x, y), if it is on the curve. (0, 0), which arkworks reads as infinity, is not.
pub fn curve_point<G: Group>(x: G::BaseField, y: G::BaseField) -> Result<Point<G>, PointError> {
    let point = Point::<G>::new_unchecked(x, y);
    if Isa::best().run_single(IsOnCurve(&point)) { Ok(point) } else { Err(PointError::OffCurve) }
}

/// The finite point (x, y), if it is on the curve and has order r.
pub fn subgroup_point<G: Group>(x: G::BaseField, y: G::BaseField) -> Result<Point<G>, PointError> {
    let point = curve_point::<G>(x, y)?;
    debug_assert!(!point.is_zero());
    if G::in_subgroup(&point) { Ok(point) } else { Err(PointError::OutsideSubgroup) }
}

/// The point with this x, if there is one. Of y and −y, the larger is the one with
/// the larger integer, or in Fq2 with the larger c1 and then c0.
pub fn decompressed_point<G: Group>(x: G::BaseField, has_larger_y: bool) -> Result<Point<G>, PointError> {
    let y = G::sqrt(&(x.square() * x + G::COEFF_B)).ok_or(PointError::OffCurve)?;
    Ok(Point::<G>::new_unchecked(x, if (y > -y) == has_larger_y { y } else { -y }))
}
