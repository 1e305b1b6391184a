//! A proof with its public signals, as bytes that have not been checked.

use proverd_algebra::Curve;

use crate::{
    PublicValues, Receipt, Refusal,
    error::{refusal, refuse},
};

/// A proof and its public signals, as snarkjs writes them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProofJson {
    /// The text of a `proof.json`.
    pub proof: String,
    /// The text of a `public.json`.
    pub public: String,
}

/// A proof and its public signals, in a binary encoding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BinaryProof {
    pub proof: Vec<u8>,
    pub public: Vec<u8>,
}

/// A proof and its public signals, in any encoding that is read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProofData {
    /// snarkjs's JSON.
    Snarkjs(ProofJson),
    /// The words that the key's Solidity verifier takes, be it snarkjs's or gnark's.
    Evm(BinaryProof),
    /// What gnark's `WriteTo` or `WriteRawTo` gives.
    Gnark(BinaryProof),
    /// arkworks' canonical serialisation.
    Arkworks(BinaryProof),
    /// What bellman's `Proof::write` gives, and little-endian scalars.
    Bellman(BinaryProof),
    /// A zkVM's receipt, from which its key's contract makes the public signals.
    Receipt(Receipt),
}

impl ProofData {
    /// The bytes of the proof and of the public signals.
    pub fn files(&self) -> [&[u8]; 2] {
        match self {
            Self::Snarkjs(json) => [json.proof.as_bytes(), json.public.as_bytes()],
            Self::Evm(files) | Self::Gnark(files) | Self::Arkworks(files) | Self::Bellman(files) => {
                [&files.proof, &files.public]
            }
            Self::Receipt(receipt) => match &receipt.public_values {
                PublicValues::Bytes(values) => [&receipt.proof, values],
                PublicValues::Sha256(digest) => [&receipt.proof, digest],
            },
        }
    }
}

/// An encoding in which a proof can be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProofEncoding {
    /// Gives [`ProofData::Snarkjs`].
    Snarkjs,
    /// Gives [`ProofData::Evm`], and only on BN254.
    Evm,
    /// Gives [`ProofData::Arkworks`].
    Arkworks,
    /// Gives [`ProofData::Gnark`].
    Gnark,
}

impl ProofEncoding {
    /// The refusal of this encoding for a proof system that lacks it.
    pub(crate) fn missing_for(self, system_title: &str) -> Refusal {
        let owner = match self {
            Self::Snarkjs => "snarkjs",
            Self::Evm => "the EVM",
            Self::Arkworks => "arkworks",
            Self::Gnark => "gnark",
        };
        refusal!(
            ProtocolMismatch,
            "encoding",
            "the key's protocol is {system_title}, for which {owner} has no encoding"
        )
    }
}

/// Refuses a curve for which there are no Solidity verifiers.
pub(crate) fn require_evm_curve(curve: Curve, input: &'static str) -> Result<(), Refusal> {
    if curve != Curve::Bn254 {
        refuse!(CurveMismatch, input, "EVM calldata needs the curve bn254, but the key is for {curve}");
    }
    Ok(())
}
