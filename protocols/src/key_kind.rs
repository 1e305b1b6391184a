//! The two kinds of key: a circuit's, and a KZG setup.

use crate::{Refusal, System, error::refusal};

/// What a key is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyKind {
    /// The proofs of one circuit, in this system.
    Circuit(System),
    /// KZG commitments to blobs. A setup is stored as a circuit's key is, but has no circuit.
    Setup,
}

impl KeyKind {
    /// The name in messages: that of the system, or `kzg`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Circuit(system) => system.name(),
            Self::Setup => "kzg",
        }
    }

    /// The system of a circuit's key. Refuses a setup.
    pub fn system(self) -> Result<System, Refusal> {
        match self {
            Self::Circuit(system) => Ok(system),
            Self::Setup => Err(NotACircuit.into()),
        }
    }
}

impl From<System> for KeyKind {
    fn from(system: System) -> Self {
        Self::Circuit(system)
    }
}

/// A setup was asked for what only a circuit's key has.
pub(crate) struct NotACircuit;

impl From<NotACircuit> for Refusal {
    fn from(_: NotACircuit) -> Self {
        refusal!(
            ProtocolMismatch,
            "key",
            "the key is a KZG setup, which has no circuit; it serves `proverd kzg` and the calls for blobs"
        )
    }
}
