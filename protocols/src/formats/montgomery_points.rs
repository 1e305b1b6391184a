//! Points as a `.zkey` stores them, and a dump of gnark's: little-endian, in Montgomery form, and zeros for infinity.

use ark_ec::AffineRepr;
use ark_ff::{BigInteger, Field};
use proverd_algebra::{BaseField, Group, Point, PointError, PrimeLimbs, curve_point};

use crate::{Result, error::refuse, formats::sections::Reader, points::Coordinate};

/// How far a point is checked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Check {
    OnCurve,
    InSubgroup,
}

/// The length of a point.
pub(super) fn point_bytes<G: Group>() -> usize {
    2 * G::BaseField::DEGREE * Coordinate::<G>::BYTES
}

/// Reads the next point of a header, which must be in the subgroup.
pub(super) fn header_point<G: Group>(header: &mut Reader, name: &str) -> Result<Point<G>> {
    let bytes = header.take(point_bytes::<G>())?;
    read_point(bytes, Check::InSubgroup, || name.into())
}

/// Reads a point. `name` is called only for a refusal.
#[inline]
pub(super) fn read_point<G: Group>(
    bytes: &[u8],
    check: Check,
    name: impl Fn() -> String,
) -> Result<Point<G>> {
    if bytes.iter().all(|&byte| byte == 0) {
        return Ok(Point::<G>::zero());
    }
    let size = Coordinate::<G>::BYTES;
    let coordinate = |bytes: &[u8]| {
        G::BaseField::try_from_parts(|i| PrimeLimbs::from_montgomery_le(&bytes[i * size..][..size]).ok_or(()))
    };
    let (x, y) = bytes.split_at(bytes.len() / 2);
    let (Ok(x), Ok(y)) = (coordinate(x), coordinate(y)) else {
        refuse!(OutOfRange, "key", "{} of the key is off the curve: a coordinate is out of range", name());
    };
    match curve_point::<G>(x, y) {
        Ok(point) if check == Check::OnCurve || G::in_subgroup(&point) => Ok(point),
        Ok(_) | Err(PointError::OutsideSubgroup) => {
            refuse!(NotInSubgroup, "key", "{} of the key is outside the subgroup", name())
        }
        Err(PointError::OffCurve) => {
            refuse!(NotOnCurve, "key", "{} of the key is not on the curve; the file is damaged", name())
        }
    }
}

/// The bytes of a point.
pub(super) fn encode_point<G: Group>(point: &Point<G>) -> Vec<u8> {
    let parts = point.x.to_base_prime_field_elements().chain(point.y.to_base_prime_field_elements());
    parts.flat_map(|part| part.montgomery_form().to_bytes_le()).collect()
}
