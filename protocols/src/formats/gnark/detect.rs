//! Telling the system of a key or a proof from its shape, since gnark's files do not name it.

use proverd_algebra::{Group, PairingCurve};

use super::values::{FORMAT, SCALAR_BYTES, VERSION_MARKER, count, layout};
use crate::{Refusal, System, formats::cursor::Cursor, limits::MAX_COMMITMENTS};

/// A first word of this size or more is a piece of a point, and not a number of rows.
const IMPOSSIBLE_ROWS: u64 = 1 << 48;

/// Passes over the parts of a proof without decoding any point.
type SkipProof = fn(&mut Cursor) -> Result<(), Refusal>;

/// The system that the start of a key shows.
pub fn system_of_key(key: &[u8]) -> System {
    if starts_as_plonk_key(key) { System::Plonk } else { System::IF_UNNAMED }
}

/// Whether a key starts as PLONK's do: with its number of rows in 64 bits or, from gnark 0.15 on, with a
/// zero. A Groth16 key starts with a random point.
fn starts_as_plonk_key(key: &[u8]) -> bool {
    let Some((first_word, rest)) = key.split_first_chunk() else { return false };
    let first_word = u64::from_be_bytes(*first_word);
    let is_size = first_word.is_power_of_two() && first_word < IMPOSSIBLE_ROWS;
    // An uncompressed point with a small x, such as BN254's generator, has more zeros than that.
    let has_version = first_word == VERSION_MARKER && !rest.starts_with(&[0; 8]);
    is_size || has_version
}

/// Reads a whole proof of `system`. If that fails and the proof is of another system, the refusal says so.
pub(super) fn read_proof_of<E: PairingCurve, T>(
    system: System,
    bytes: &[u8],
    read: impl FnOnce(&mut Cursor) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    let refusal = match Cursor::read_all(bytes, "proof", FORMAT, read) {
        Ok(proof) => return Ok(proof),
        Err(refusal) => refusal,
    };
    let shapes: [(System, SkipProof); 2] =
        [(System::Groth16, skip_groth16_proof::<E>), (System::Plonk, skip_plonk_proof::<E>)];
    for (other, skip_proof) in shapes {
        if other != system && Cursor::read_all(bytes, "proof", FORMAT, skip_proof).is_ok() {
            return Err(other.instead_of("proof", system));
        }
    }
    Err(refusal)
}

fn skip_groth16_proof<E: PairingCurve>(proof: &mut Cursor) -> Result<(), Refusal> {
    skip_points::<E::G1>(proof, 1)?;
    skip_points::<E::G2>(proof, 1)?;
    skip_points::<E::G1>(proof, 1)?;
    if proof.rest.is_empty() {
        return Ok(());
    }
    skip_commitments::<E>(proof)?;
    // The proof of knowledge.
    skip_points::<E::G1>(proof, 1)
}

fn skip_plonk_proof<E: PairingCurve>(proof: &mut Cursor) -> Result<(), Refusal> {
    // Seven commitments, then the opening at ξ and its values.
    skip_points::<E::G1>(proof, 8)?;
    let values = count(proof, SCALAR_BYTES, "", u32::MAX)?;
    proof.take(SCALAR_BYTES * values, "")?;
    // The opening at ξω, and its value.
    skip_points::<E::G1>(proof, 1)?;
    proof.take(SCALAR_BYTES, "")?;
    skip_commitments::<E>(proof)
}

fn skip_commitments<E: PairingCurve>(proof: &mut Cursor) -> Result<(), Refusal> {
    // No point is shorter than a scalar.
    let commitments = count(proof, SCALAR_BYTES, "", MAX_COMMITMENTS)?;
    skip_points::<E::G1>(proof, commitments)
}

fn skip_points<G: Group>(proof: &mut Cursor, points: usize) -> Result<(), Refusal> {
    for _ in 0..points {
        proof.take(layout::<G>(proof).point_bytes::<G>(), "")?;
    }
    Ok(())
}
