//! The public signals of a proof in any encoding.

use proverd_algebra::{Bn254, PairingCurve};

use super::{arkworks, bellman, evm, gnark, snarkjs};
use crate::{ProofData, Refusal, Word, error::refuse, points::big_endian};

/// Reads the public signals, and refuses any that is out of range. A receipt has none of its own.
pub(super) fn read<E: PairingCurve>(data: &ProofData) -> Result<Vec<E::Fr>, Refusal> {
    match data {
        ProofData::Snarkjs(json) => snarkjs::read_public::<E>(&json.public),
        ProofData::Evm(words) => evm::read_public::<E>(&words.public),
        ProofData::Gnark(files) => gnark::read_public::<E>(&files.public),
        ProofData::Arkworks(files) => arkworks::read_public::<E>(&files.public),
        ProofData::Bellman(files) => bellman::read_public::<E>(&files.public),
        ProofData::Receipt(_) => refuse!(Malformed, "public", "a receipt has no public signals of its own"),
    }
}

/// The public signals of a proof on BN254, as words.
pub(super) fn words(data: &ProofData) -> Result<Vec<Word>, Refusal> {
    let bytes: Vec<u8> = read::<Bn254>(data)?.iter().flat_map(big_endian).collect();
    Ok(bytes.as_chunks().0.to_vec())
}
