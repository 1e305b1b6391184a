//! Proofs as the words that Solidity verifiers for BN254 take: points in the encoding of
//! EIP-197, and a word for each scalar and each public signal.

use ark_ec::AffineRepr;
use proverd_algebra::{Bn254, Group, PairingCurve, Point, PrimeLimbs};

use super::{cursor::Cursor, named::read_each};
use crate::{
    BinaryProof, Refusal, System,
    groth16::{self, Commitments},
    plonk::{self, EVALUATION_NAMES, POINT_NAMES},
    points::{Layout, big_endian},
    proof_data::require_evm_curve,
};

/// The length of a word of the EVM.
pub(super) const WORD_BYTES: usize = 32;

const FORMAT: &str = "words of calldata";

/// The system whose proofs have as many words as this one.
pub(super) fn system_of(words: &[u8]) -> Option<System> {
    let has_length = |system: &System| {
        system.calldata().is_some_and(|layout| words.len() == WORD_BYTES * layout.proof_words)
    };
    System::ALL.into_iter().find(has_length)
}

/// Whether the bytes start with a point of G1, which those of another encoding do not but by a miracle.
pub(super) fn starts_with_point(bytes: &[u8]) -> bool {
    let mut cursor = Cursor { rest: bytes, input: "proof" };
    cursor.point::<<Bn254 as PairingCurve>::G1>(Layout::Eip, "").is_ok_and(|point| !point.is_zero())
}

/// Reads a whole proof of `system`. If that fails and it is as long as those of another, the refusal says so.
pub(super) fn read_proof<E: PairingCurve, Proof>(
    system: System,
    words: &[u8],
    read: impl FnOnce(&mut Cursor) -> Result<Proof, Refusal>,
) -> Result<Proof, Refusal> {
    require_evm_curve(E::CURVE, "proof")?;
    Cursor::read_all(words, "proof", FORMAT, read).map_err(|refusal| match system_of(words) {
        Some(found) if found != system => found.instead_of("proof", system),
        _ => refusal,
    })
}

/// Reads the public signals.
pub(super) fn read_public<E: PairingCurve>(words: &[u8]) -> Result<Vec<E::Fr>, Refusal> {
    let count = words.len().div_ceil(WORD_BYTES) as u64;
    Cursor::read_all(words, "public", FORMAT, |public| public.public_signals(count, PrimeLimbs::from_be))
}

/// Reads as many of gnark's commitments as the key has.
pub(super) fn read_commitments<G: Group>(proof: &mut Cursor, count: usize) -> Result<Vec<Point<G>>, Refusal> {
    (0..count).map(|index| proof.point(Layout::Eip, format_args!("commitment {index}"))).collect()
}

/// Reads a Groth16 proof. For a key of gnark's with commitments, those follow it, and their proof of knowledge.
pub(super) fn read_groth16<E: PairingCurve>(
    words: &[u8],
    commitment_count: usize,
) -> Result<(groth16::Proof<E>, Commitments<E>), Refusal> {
    read_proof::<E, _>(System::Groth16, words, |file| {
        let proof = groth16::Proof {
            a: file.point(Layout::Eip, "A")?,
            b: file.point(Layout::Eip, "B")?,
            c: file.point(Layout::Eip, "C")?,
        };
        if commitment_count == 0 || file.rest.is_empty() {
            return Ok((proof, Commitments::default()));
        }
        // Before gnark 0.16, `MarshalSolidity` put their count first.
        let count = (commitment_count as u32).to_be_bytes();
        if !file.rest.len().is_multiple_of(WORD_BYTES) {
            file.rest = file.rest.strip_prefix(&count).unwrap_or(file.rest);
        }
        let points = read_commitments(file, commitment_count)?;
        let knowledge = file.point(Layout::Eip, "the commitments' proof of knowledge")?;
        Ok((proof, Commitments { points, knowledge }))
    })
}

/// Reads a PLONK proof in snarkjs's dialect.
pub(super) fn read_plonk<E: PairingCurve>(words: &[u8]) -> Result<plonk::Proof<E>, Refusal> {
    read_proof::<E, _>(System::Plonk, words, |proof| {
        let points = read_each(POINT_NAMES, |name| proof.point(Layout::Eip, name))?;
        let evaluations = read_each(EVALUATION_NAMES, |name| proof.scalar(name))?;
        Ok(plonk::Proof { points, evaluations })
    })
}

/// Writes a Groth16 proof and its public signals. Commitments follow the proof as gnark's verifier takes them.
pub(super) fn write_groth16<E: PairingCurve>(
    proof: &groth16::Proof<E>,
    commitments: &Commitments<E>,
    public: &[E::Fr],
) -> BinaryProof {
    let mut points =
        vec![Layout::Eip.write(&proof.a), Layout::Eip.write(&proof.b), Layout::Eip.write(&proof.c)];
    if !commitments.points.is_empty() {
        points.extend(commitments.points.iter().map(|point| Layout::Eip.write(point)));
        points.push(Layout::Eip.write(&commitments.knowledge));
    }
    BinaryProof { proof: points.concat(), public: public.iter().flat_map(big_endian).collect() }
}

/// Writes a PLONK proof and its public signals.
pub(super) fn write_plonk<E: PairingCurve>(proof: &plonk::Proof<E>, public: &[E::Fr]) -> BinaryProof {
    let points = proof.points.iter().flat_map(|point| Layout::Eip.write(point));
    let evaluations = proof.evaluations.iter().flat_map(big_endian);
    BinaryProof {
        proof: points.chain(evaluations).collect(),
        public: public.iter().flat_map(big_endian).collect(),
    }
}
