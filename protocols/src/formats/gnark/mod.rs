//! What gnark's `WriteTo` and `WriteRawTo` give. Integers are big-endian, and a list starts with its
//! length in 32 bits.

pub mod groth16;
pub(crate) mod plonk;

use std::fmt::Display;

use proverd_algebra::{Group, PairingCurve, Point, PrimeLimbs};

use super::{cursor::Cursor, points::Layout};
use crate::{Refusal, System, error::refuse, limits::MAX_COMMITMENTS};

const FORMAT: &str = "in gnark's binary form";

fn layout<G: Group>(cursor: &Cursor) -> Layout {
    Layout::of_gnark::<G>(cursor.rest.first().copied().unwrap_or(0))
}

fn point<G: Group>(cursor: &mut Cursor, name: impl Display) -> Result<Point<G>, Refusal> {
    cursor.point(layout::<G>(cursor), name)
}

fn count(cursor: &mut Cursor, item_bytes: usize, name: &str, limit: u32) -> Result<usize, Refusal> {
    let count = u32::from_be_bytes(cursor.array(format_args!("the count of {name}"))?);
    cursor.backed(count.into(), item_bytes, name)?;
    if count > limit {
        refuse!(LimitExceeded, cursor.input, "the {} has {count} {name}; the limit is {limit}", cursor.input);
    }
    Ok(count as usize)
}

fn commitments<G: Group>(proof: &mut Cursor, expected: usize) -> Result<Vec<Point<G>>, Refusal> {
    let given = count(proof, Layout::ZCASH.point_bytes::<G>(), "commitments", MAX_COMMITMENTS)?;
    // Before they are decoded, which is slow.
    if given != expected {
        refuse!(Malformed, "proof", "the key has {expected} commitments but the proof has {given}");
    }
    (0..given).map(|index| point(proof, format_args!("commitment {index}"))).collect()
}

/// A PLONK key starts with its number of rows in 64 bits or, from gnark 0.15 on, with a zero. A Groth16 key
/// starts with a random point.
pub fn system_of_key(key: &[u8]) -> System {
    let Some(&first_word) = key.first_chunk() else { return System::Groth16 };
    let rows = u64::from_be_bytes(first_word);
    let is_size = rows.is_power_of_two() && rows < 1 << 48;
    // An uncompressed point with a small x, such as BN254's generator, has more zeros than that.
    let has_version = rows == plonk::VERSION_MARKER && !key[8..].starts_with(&[0; 8]);
    if is_size || has_version { System::Plonk } else { System::Groth16 }
}

/// Whether the lengths of a proof's parts add up for this system. No point is decoded.
fn has_shape_of<E: PairingCurve>(system: System, bytes: &[u8]) -> bool {
    fn skip<G: Group>(proof: &mut Cursor, points: usize) -> Result<(), Refusal> {
        (0..points).try_for_each(|_| proof.take(layout::<G>(proof).point_bytes::<G>(), "").map(drop))
    }
    let walk = |proof: &mut Cursor| {
        if system == System::Groth16 {
            skip::<E::G1>(proof, 1).and(skip::<E::G2>(proof, 1)).and(skip::<E::G1>(proof, 1))?;
            if proof.rest.is_empty() {
                return Ok(());
            }
        } else {
            skip::<E::G1>(proof, 8)?;
            let values = count(proof, 32, "", u32::MAX)?;
            proof.take(32 * values, "").and(skip::<E::G1>(proof, 1)).and(proof.take(32, ""))?;
        }
        let commitments = count(proof, 32, "", MAX_COMMITMENTS)?;
        skip::<E::G1>(proof, commitments + usize::from(system == System::Groth16))
    };
    Cursor::read_all(bytes, "proof", FORMAT, walk).is_ok()
}

/// If reading fails and the proof is of the other system, the refusal says so.
fn read_proof_of<E: PairingCurve, T>(
    system: System,
    bytes: &[u8],
    read: impl FnOnce(&mut Cursor) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    let other = if system == System::Plonk { System::Groth16 } else { System::Plonk };
    Cursor::read_all(bytes, "proof", FORMAT, read).map_err(|refusal| {
        if has_shape_of::<E>(other, bytes) { other.instead_of("proof", system) } else { refusal }
    })
}

/// A point as gnark hashes it.
pub(crate) fn raw_point<G: Group>(point: &Point<G>) -> Vec<u8> {
    Layout::FlagsFirst { compressed: false }.write(point)
}

pub fn read_public<E: PairingCurve>(bytes: &[u8]) -> Result<Vec<E::Fr>, Refusal> {
    Cursor::read_all(bytes, "public", FORMAT, |file| {
        let mut count = || file.array("its counts").map(u32::from_be_bytes);
        let (public, secret, total) = (count()?, count()?, count()?);
        file.backed(total.into(), 32, "values")?;
        if secret > 0 {
            refuse!(
                WrongFileKind,
                "public",
                "the public file is a whole witness, with {secret} secret values; write `witness.Public()` instead"
            );
        } else if public != total {
            refuse!(Malformed, "public", "the public file claims {public} public values, but {total} in all");
        }
        file.public_signals(total.into(), PrimeLimbs::from_be)
    })
}

/// A public witness, from big-endian values.
pub fn write_public(values: &[[u8; 32]]) -> Vec<u8> {
    let count = values.len() as u32;
    [[count, 0, count].map(u32::to_be_bytes).as_flattened(), values.as_flattened()].concat()
}
