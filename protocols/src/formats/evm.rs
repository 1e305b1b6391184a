//! Proofs as the words that snarkjs's Solidity verifiers for BN254 take: points in the encoding of
//! EIP-197, and a word for each scalar and each public signal.

use proverd_algebra::{PairingCurve, PrimeLimbs};

use super::{cursor::Cursor, named::read_each};
use crate::{
    BinaryProof, Refusal, System, groth16,
    plonk::{self, EVALUATION_NAMES, POINT_NAMES},
    points::{Layout, big_endian},
    proof_data::require_evm_curve,
};

/// The length of a word of the EVM.
pub(super) const WORD_BYTES: usize = 32;

const FORMAT: &str = "words of calldata";

/// The system whose proofs have as many words as this one.
pub(super) fn system_of(words: &BinaryProof) -> Option<System> {
    let has_length = |system: &System| {
        system.calldata().is_some_and(|layout| words.proof.len() == WORD_BYTES * layout.proof_words)
    };
    System::ALL.into_iter().find(has_length)
}

/// Reads a proof of `system` with `read_proof`, and then its public signals.
fn read<E: PairingCurve, Proof>(
    system: System,
    words: &BinaryProof,
    read_proof: impl FnOnce(&mut Cursor) -> Result<Proof, Refusal>,
) -> Result<(Proof, Vec<E::Fr>), Refusal> {
    require_evm_curve(E::CURVE, "proof")?;
    if let Some(found) = system_of(words)
        && found != system
    {
        return Err(found.instead_of("proof", system));
    }
    let proof = Cursor::read_all(&words.proof, "proof", FORMAT, read_proof)?;
    let count = words.public.len().div_ceil(WORD_BYTES) as u64;
    let public = Cursor::read_all(&words.public, "public", FORMAT, |public| {
        public.public_signals(count, PrimeLimbs::from_be)
    })?;
    Ok((proof, public))
}

/// Reads a Groth16 proof and its public signals.
pub(super) fn read_groth16<E: PairingCurve>(
    words: &BinaryProof,
) -> Result<(groth16::Proof<E>, Vec<E::Fr>), Refusal> {
    read::<E, _>(System::Groth16, words, |proof| {
        Ok(groth16::Proof {
            a: proof.point(Layout::Eip, "A")?,
            b: proof.point(Layout::Eip, "B")?,
            c: proof.point(Layout::Eip, "C")?,
        })
    })
}

/// Reads a PLONK proof and its public signals.
pub(super) fn read_plonk<E: PairingCurve>(
    words: &BinaryProof,
) -> Result<(plonk::Proof<E>, Vec<E::Fr>), Refusal> {
    read::<E, _>(System::Plonk, words, |proof| {
        let points = read_each(POINT_NAMES, |name| proof.point(Layout::Eip, name))?;
        let evaluations = read_each(EVALUATION_NAMES, |name| proof.scalar(name))?;
        Ok(plonk::Proof { points, evaluations })
    })
}

/// Writes a Groth16 proof and its public signals.
pub(super) fn write_groth16<E: PairingCurve>(proof: &groth16::Proof<E>, public: &[E::Fr]) -> BinaryProof {
    let points = [Layout::Eip.write(&proof.a), Layout::Eip.write(&proof.b), Layout::Eip.write(&proof.c)];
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
