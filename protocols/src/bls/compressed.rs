//! Reads and adds public points in Zcash's compressed form, in variable time.

use std::fmt::Display;

use ark_ec::short_weierstrass::Projective;
use ark_ff::Zero;
use proverd_algebra::{Bls12_381, Group, PairingCurve, Point, to_affine_vartime};

use crate::{
    Host, Refusal, Result,
    error::refuse,
    points::{Layout, WhichGroup},
};

/// The group G1 of BLS12-381.
pub(super) type G1Group = <Bls12_381 as PairingCurve>::G1;
/// The group G2 of BLS12-381.
pub(super) type G2Group = <Bls12_381 as PairingCurve>::G2;

/// Reads a point of the subgroup.
pub(super) fn read<G: Group>(
    bytes: &[u8],
    input: &'static str,
    name: impl Display,
) -> Result<Point<G>, Refusal> {
    let len = bytes.len();
    let wanted = Layout::ZCASH.point_bytes::<G>();
    if len != wanted {
        refuse!(
            Malformed,
            input,
            "{name} has a length of {len} bytes; a compressed point of its group has {wanted}"
        );
    }
    Layout::ZCASH.read(bytes, input, name)
}

/// Adds signatures, or public keys.
pub fn aggregate(host: &Host, group: WhichGroup, points: &[impl AsRef<[u8]>]) -> Result<Vec<u8>> {
    if points.is_empty() {
        refuse!(Malformed, "points", "an aggregate needs at least one point");
    }
    match group {
        WhichGroup::G1 => sum::<G1Group>(host, points),
        WhichGroup::G2 => sum::<G2Group>(host, points),
    }
}

fn sum<G: Group>(host: &Host, points: &[impl AsRef<[u8]>]) -> Result<Vec<u8>> {
    let mut total = Projective::<G>::zero();
    for (index, bytes) in points.iter().enumerate() {
        host.cancel.check()?;
        total += read::<G>(bytes.as_ref(), "points", format_args!("point {index}"))?;
    }
    Ok(Layout::ZCASH.write(&to_affine_vartime(&total)))
}
