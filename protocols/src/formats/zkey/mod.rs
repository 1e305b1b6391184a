//! snarkjs's proving keys: what those of both systems share.
//!
//! Coordinates are in Montgomery form, and infinity is all zeros. Every point is checked to be on its
//! curve. Only those of the verifying key are checked for the subgroup: for the others that would
//! take minutes, and the check on each proof catches them.

pub mod groth16;
pub(crate) mod plonk;

use ark_ec::AffineRepr;
use proverd_algebra::{BaseField, Curve, Group, Point, PointError, PrimeLimbs, curve_point};

use super::{
    FileKind,
    points::Coordinate,
    r1cs,
    sections::{Container, Reader, Sections},
};
use crate::{
    KeyInfo, Result, Source, System,
    error::{refusal, refuse},
};

const ZKEY: Container = Container { kind: FileKind::Zkey, magic: "zkey", input: "key", version: 1 };
const GROTH16: u32 = 1;
const PLONK: u32 = 2;
const FFLONK: u32 = 10;

pub(crate) fn require_snarkjs_curve(curve: Curve, input: &'static str) -> Result<()> {
    if curve == Curve::Bls12_377 {
        refuse!(CurveMismatch, input, "the {input} file is for the curve {curve}, which a .zkey cannot have");
    }
    Ok(())
}

fn system(sections: &Sections) -> Result<System> {
    match sections.sized(1, "protocol", 4)?.reader().u32()? {
        GROTH16 => Ok(System::Groth16),
        PLONK => Ok(System::Plonk),
        FFLONK => refuse!(
            ProtocolMismatch,
            "key",
            "the key's protocol is fflonk; only Groth16 and PLONK are supported"
        ),
        other => refuse!(ProtocolMismatch, "key", "the key names the unknown protocol {other}"),
    }
}

/// Reads the header, and checks the file's layout.
pub(crate) fn key_info(source: &dyn Source) -> Result<KeyInfo> {
    let is_plonk = system(&ZKEY.open(source)?)? == System::Plonk;
    Ok(if is_plonk { plonk::Zkey::open(source)?.info } else { groth16::Zkey::open(source)?.info })
}

/// The counts with which every header starts, and a reader that stands after them.
fn header_start<'a>(sections: &Sections<'a>) -> Result<(KeyInfo, Reader<'a>)> {
    let (system, mut header) = (system(sections)?, sections.get(2, "header")?.reader());
    let curve = header.curve_of_field(true)?;
    if header.curve_of_field(false)? != curve {
        refuse!(CurveMismatch, "key", "the two fields in the key's header are not of one curve");
    }
    require_snarkjs_curve(curve, "key")?;
    let (wires, public_signals, domain_size) = (header.u32()?, header.u32()?, header.u32()?);
    r1cs::check_sizes("key", wires, public_signals, domain_size.into())?;
    if !domain_size.is_power_of_two() {
        refuse!(
            OutOfRange,
            "key",
            "the key's domain size {domain_size} is out of range: it is not a power of two"
        );
    }
    Ok((KeyInfo { wires, domain_size, ..KeyInfo::verifying(system, curve, public_signals) }, header))
}

/// Refuses a header that does not have just `len` more bytes.
fn check_header_rest(sections: &Sections, header: &Reader, len: u64) -> Result<()> {
    sections.sized(2, "header", sections.get(2, "header")?.len - header.left() + len).map(drop)
}

fn header_point<G: Group>(header: &mut Reader, name: &str) -> Result<Point<G>> {
    read_point(header.take(point_bytes::<G>())?, true, || name.into())
}

fn point_bytes<G: Group>() -> usize {
    2 * G::BaseField::DEGREE * Coordinate::<G>::BYTES
}

#[inline]
fn read_point<G: Group>(bytes: &[u8], needs_subgroup: bool, name: impl Fn() -> String) -> Result<Point<G>> {
    if bytes.iter().all(|&byte| byte == 0) {
        return Ok(Point::<G>::zero());
    }
    let size = Coordinate::<G>::BYTES;
    let coordinate = |bytes: &[u8]| {
        G::BaseField::try_from_parts(|i| PrimeLimbs::from_montgomery_le(&bytes[i * size..][..size]).ok_or(()))
            .map_err(|()| {
                refusal!(
                    OutOfRange,
                    "key",
                    "{} of the key is off the curve: a coordinate is out of range",
                    name()
                )
            })
    };
    let (x, y) = bytes.split_at(bytes.len() / 2);
    match curve_point::<G>(coordinate(x)?, coordinate(y)?) {
        Ok(point) if !needs_subgroup || G::in_subgroup(&point) => Ok(point),
        Ok(_) | Err(PointError::OutsideSubgroup) => {
            refuse!(NotInSubgroup, "key", "{} of the key is outside the subgroup", name())
        }
        Err(PointError::OffCurve) => {
            refuse!(NotOnCurve, "key", "{} of the key is not on the curve; the file is damaged", name())
        }
    }
}
