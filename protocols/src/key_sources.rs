//! The files of a key, and what their owner says about them.

use std::sync::Arc;

use proverd_algebra::Curve;

use crate::{
    KeyKind, NamedHashes, Refusal, Source, TrustedValues, Zkvm, error::refusal, key_kind::NotACircuit,
};

/// The format of a key file, named for the toolchain that writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A `.zkey` or a `verification_key.json`.
    Snarkjs,
    /// A verifying key in gnark's binary form. For Groth16, its proving key may follow it.
    Gnark,
    /// A proving or verifying key of ark-groth16.
    Arkworks,
    /// A verifying key of bellman's, or a `.params` file.
    Bellman,
    /// SP1's `groth16_vk.bin` or `plonk_vk.bin`, for its receipts.
    Sp1,
    /// RISC Zero's Groth16 key in snarkjs's JSON, for its receipts.
    Risc0,
    /// A KZG setup, as c-kzg's text or as the JSON of the consensus specs.
    Eip4844,
}

impl Format {
    /// Refuses the format of KZG setups.
    pub fn require_circuit(self) -> Result<(), Refusal> {
        if self == Self::Eip4844 {
            return Err(NotACircuit.into());
        }
        Ok(())
    }

    /// Whether the curve and the kind of a key follow from its file and its format, and so need not be given.
    pub fn describes_its_keys(self) -> bool {
        match self {
            Self::Snarkjs | Self::Bellman | Self::Sp1 | Self::Risc0 | Self::Eip4844 => true,
            Self::Gnark | Self::Arkworks => false,
        }
    }

    /// Whether its keys are bare bytes, which no signature marks.
    pub fn is_binary(self) -> bool {
        match self {
            Self::Gnark | Self::Arkworks | Self::Bellman | Self::Sp1 => true,
            Self::Snarkjs | Self::Risc0 | Self::Eip4844 => false,
        }
    }

    /// The zkVM whose receipts its keys verify, if any.
    pub fn zkvm(self) -> Option<Zkvm> {
        match self {
            Self::Sp1 => Some(Zkvm::Sp1),
            Self::Risc0 => Some(Zkvm::Risc0),
            Self::Snarkjs | Self::Gnark | Self::Arkworks | Self::Bellman | Self::Eip4844 => None,
        }
    }
}

/// The files of a circuit or of a KZG setup, and how to read them.
#[derive(Clone)]
pub struct KeySources {
    /// The key file. A prover that has loaded it goes back to it only on rare paths.
    pub key: Arc<dyn Source>,
    /// The circuit's `.r1cs` file, if it was given.
    pub r1cs: Option<Arc<dyn Source>>,
    /// The format of `key`.
    pub format: Format,
    /// The curve. It is needed for a key that does not name its own, and is otherwise checked if given.
    pub curve: Option<Curve>,
    /// The kind of key, which is checked if given. Without it, a key that does not name its own must be of
    /// [`System::IF_UNNAMED`](crate::System::IF_UNNAMED).
    pub kind: Option<KeyKind>,
    /// The hashes that the proofs are made with. Only gnark's keys may have any named.
    pub hashes: NamedHashes,
    /// What is trusted in receipts. Only the keys of zkVMs may have any such value.
    pub trusted: TrustedValues,
}

impl KeySources {
    /// The sources of a `.zkey` or a `verification_key.json`, of which nothing more is said.
    pub fn snarkjs(key: Arc<dyn Source>, r1cs: Option<Arc<dyn Source>>) -> Self {
        Self {
            key,
            r1cs,
            format: Format::Snarkjs,
            curve: None,
            kind: None,
            hashes: NamedHashes::default(),
            trusted: TrustedValues::default(),
        }
    }

    /// The curve of a key that does not name its own.
    pub(crate) fn given_curve(&self) -> Result<Curve, Refusal> {
        self.curve.ok_or_else(|| {
            refusal!(
                CurveMismatch,
                "curve",
                "a gnark or arkworks key does not name its curve, so that must be given"
            )
        })
    }
}
