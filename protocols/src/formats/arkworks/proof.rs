//! Proofs, and lists of public signals.

use ark_ff::{BigInteger, PrimeField};
use proverd_algebra::{PairingCurve, PrimeLimbs};

use super::encoding::{FORMAT, layout};
use crate::{BinaryProof, Refusal, formats::cursor::Cursor, groth16::Proof};

/// A proof is as long as this many points of G1, since B takes the room of two.
const PROOF_LEN_IN_G1: usize = 4;

/// Reads a proof, compressed or not, and checks that its points are in their subgroups.
pub fn read_proof<E: PairingCurve>(bytes: &[u8]) -> Result<Proof<E>, Refusal> {
    let is_compressed = bytes.len() <= PROOF_LEN_IN_G1 * E::Fq::BYTES;
    let layout = layout::<E>(is_compressed);
    Cursor::read_all(bytes, "proof", FORMAT, |proof| {
        // The whole length comes first, since points that are read in the wrong layout would mislead.
        let rest = proof.take(PROOF_LEN_IN_G1 * layout.point_bytes::<E::G1>(), "its points")?;
        let mut points = Cursor { rest, input: "proof" };
        Ok(Proof {
            a: points.point(layout, "A")?,
            b: points.point(layout, "B")?,
            c: points.point(layout, "C")?,
        })
    })
}

/// Reads the public signals, and refuses any that is out of range.
pub fn read_public<E: PairingCurve>(bytes: &[u8]) -> Result<Vec<E::Fr>, Refusal> {
    Cursor::read_all(bytes, "public", FORMAT, |file| {
        let count = u64::from_le_bytes(file.array("its count")?);
        file.public_signals(count, PrimeLimbs::from_le)
    })
}

/// Writes a list of scalars, from big-endian values.
pub fn write_public(values: &[[u8; 32]]) -> Vec<u8> {
    let mut file = (values.len() as u64).to_le_bytes().to_vec();
    for value in values {
        file.extend(value.iter().rev());
    }
    file
}

/// Writes a compressed proof and its public signals.
pub fn write_proof<E: PairingCurve>(proof: &Proof<E>, public: &[E::Fr]) -> BinaryProof {
    let layout = layout::<E>(true);
    let points = [layout.write(&proof.a), layout.write(&proof.b), layout.write(&proof.c)];
    let mut signals = (public.len() as u64).to_le_bytes().to_vec();
    for value in public {
        signals.extend(value.into_bigint().to_bytes_le());
    }
    BinaryProof { proof: points.concat(), public: signals }
}
