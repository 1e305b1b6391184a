//! A proof with its public signals, as bytes that have not been checked.

/// As snarkjs writes them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProofJson {
    pub proof: String,
    pub public: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BinaryProof {
    pub proof: Vec<u8>,
    pub public: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProofData {
    Snarkjs(ProofJson),
    Evm(BinaryProof),
    Gnark(BinaryProof),
    Arkworks(BinaryProof),
}

/// Those in which a proof can be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProofEncoding {
    Snarkjs,
    Evm,
    Arkworks,
}

impl ProofData {
    /// The bytes of the proof and of the public signals.
    pub fn files(&self) -> [&[u8]; 2] {
        match self {
            Self::Snarkjs(json) => [json.proof.as_bytes(), json.public.as_bytes()],
            Self::Evm(files) | Self::Gnark(files) | Self::Arkworks(files) => [&files.proof, &files.public],
        }
    }
}
