//! Hashes a caller's message to a point of BLS12-381, as RFC 9380 has it.

use proverd_algebra::{
    Bls12_381, PairingCurve,
    bls12_381::{hash_to_field, hash_to_g1, hash_to_g2},
};
use proverd_engine::{Ran, Trust};

use super::side::{Builder, map_to_g1};
use crate::{
    Host, Refusal, Result,
    error::refuse,
    limits::MAX_DOMAIN_TAG_BYTES,
    points::{PointEncoding, WhichGroup},
};

/// Refuses a domain tag that is empty or too long.
pub(super) fn check_tag(tag: &[u8]) -> Result<(), Refusal> {
    match tag.len() {
        0 => refuse!(Malformed, "domain_tag", "the domain tag must not be empty"),
        1..=MAX_DOMAIN_TAG_BYTES => Ok(()),
        len => refuse!(
            LimitExceeded,
            "domain_tag",
            "the domain tag has {len} bytes; the limit is {MAX_DOMAIN_TAG_BYTES}"
        ),
    }
}

/// Computes RFC 9380's `hash_to_curve`, or its `encode_to_curve` if not `uniform`.
pub fn hash_to_curve(
    group: WhichGroup,
    encoding: PointEncoding,
    message: &[u8],
    tag: &[u8],
    uniform: bool,
) -> Result<Vec<u8>, Refusal> {
    check_tag(tag)?;
    let layout = encoding.layout(Bls12_381::CURVE)?;
    Ok(match group {
        WhichGroup::G1 => layout.write(&hash_to_g1(message, tag, uniform)),
        WhichGroup::G2 => layout.write(&hash_to_g2(message, tag, uniform)),
    })
}

/// Computes [`hash_to_curve`] in G1, with the map to the curve on the engine.
pub fn hash_to_g1_on_engine(
    host: &Host,
    encoding: PointEncoding,
    message: &[u8],
    tag: &[u8],
    uniform: bool,
) -> Result<(Vec<u8>, Ran)> {
    check_tag(tag)?;
    let elements: &[_] =
        if uniform { &hash_to_field::<2>(message, tag) } else { &hash_to_field::<1>(message, tag) };
    let mut program = Builder::serial(host.has_one_core()).needing(Trust::TRUSTED);
    let point = map_to_g1(&mut program, elements);
    let point = program.output(point);
    let outcome = host.run(program)?;
    let layout = encoding.layout(Bls12_381::CURVE)?;
    Ok((layout.write(&point.read(&outcome)[0]), outcome.report.ran))
}
