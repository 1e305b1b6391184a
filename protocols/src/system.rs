//! The list of proof systems.

use std::ops::Deref;

use crate::{ProofSystem, Refusal, error::refusal, fflonk::Fflonk, groth16::Groth16, plonk::Plonk};

/// Names a proof system, and dereferences to its [`ProofSystem`]. Ask that instead of matching on this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    /// Groth16, with or without gnark's commitments.
    Groth16,
    /// PLONK with KZG commitments, in the dialect of snarkjs or of gnark.
    Plonk,
    /// FFLONK, in the dialect of snarkjs. Its proofs are only verified.
    Fflonk,
}

impl System {
    /// Every system.
    pub const ALL: [Self; 3] = [Self::Groth16, Self::Plonk, Self::Fflonk];

    /// The system of a key or a proof that does not name its own, when nothing else tells.
    pub const IF_UNNAMED: Self = Self::Groth16;

    /// The refusal of an `input` that is of this system, where one of `wanted` is needed.
    pub fn instead_of(self, input: &'static str, wanted: Self) -> Refusal {
        protocol_mismatch(input, self.name(), wanted.name())
    }
}

impl Deref for System {
    type Target = dyn ProofSystem;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Groth16 => &Groth16,
            Self::Plonk => &Plonk,
            Self::Fflonk => &Fflonk,
        }
    }
}

/// The refusal of an `input` whose protocol is `found`.
pub(crate) fn protocol_mismatch(input: &'static str, found: &str, wanted: &str) -> Refusal {
    refusal!(ProtocolMismatch, input, "the {input}'s protocol is {found}, not {wanted}")
}
