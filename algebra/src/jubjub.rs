//! Jubjub, the twisted Edwards curve −x² + y² = 1 + dx²y² over BLS12-381's scalar field.
//!
//! Values are arkworks's, as everywhere. The `jubjub` crate does the work, since its time does not depend on them.

use ::jubjub::{AffinePoint, ExtendedPoint};
pub use ark_ed_on_bls12_381::{
    EdwardsAffine as Point, Fq as Coordinate, Fr as Scalar, JubjubConfig as Config,
};

use crate::{encoding::PointError, secret::Secret};

fn to_library(point: &Point) -> AffinePoint {
    let [x, y] = [point.x, point.y].map(|value| ::jubjub::Fq::from_raw(Secret(value).integer().0));
    AffinePoint::from_raw_unchecked(x, y)
}

fn from_library(point: &AffinePoint) -> Point {
    let [x, y] = [point.get_u(), point.get_v()]
        .map(|value| Secret::from_le(&value.to_bytes()).expect("the two fields are one").0);
    Point::new_unchecked(x, y)
}

/// A point of the subgroup of prime order, from Zcash's encoding. Each point has only one (ZIP 216).
pub fn decode(bytes: &[u8; 32]) -> Result<Point, PointError> {
    let point = AffinePoint::from_bytes(*bytes).into_option().ok_or(PointError::OffCurve)?;
    if !bool::from(point.is_torsion_free()) {
        return Err(PointError::OutsideSubgroup);
    }
    Ok(from_library(&point))
}

/// A point in Zcash's encoding.
pub fn encode(point: &Point) -> [u8; 32] {
    to_library(point).to_bytes()
}

/// Multiplies a point by a scalar, in constant time.
pub fn mul_secret(point: &Point, scalar: &Scalar) -> Point {
    let base = ExtendedPoint::from(to_library(point));
    let product = base * ::jubjub::Fr::from_raw(Secret(*scalar).integer().0);
    from_library(&product.into())
}
