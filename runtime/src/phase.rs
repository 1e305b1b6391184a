//! The steps that a proof goes through.

use proverd_protocols::Phase as ProverPhase;

/// The step that a proof has reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Waiting for memory or for its turn.
    Waiting,
    /// Reading the key into memory, or compiling the witness generator.
    LoadKey,
    /// Generating the witness from inputs. The proof then waits for its turn again.
    Generate,
    /// Reading the witness.
    Witness,
    /// Evaluating the constraints.
    Evaluate,
    /// Running NTTs and MSMs on the devices.
    Compute,
    /// Blinding a Groth16 proof. PLONK's blinding is a part of [`Self::Compute`].
    Blind,
    /// Verifying the proof before its release.
    Check,
}

impl Phase {
    /// The name in logs, metrics and traces.
    pub fn name(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::LoadKey => "load-key",
            Self::Generate => "generate",
            Self::Witness => "witness",
            Self::Evaluate => "evaluate",
            Self::Compute => "compute",
            Self::Blind => "blind",
            Self::Check => "check",
        }
    }
}

impl From<ProverPhase> for Phase {
    fn from(phase: ProverPhase) -> Self {
        match phase {
            ProverPhase::LoadKey => Self::LoadKey,
            ProverPhase::Generate => Self::Generate,
            ProverPhase::Witness => Self::Witness,
            ProverPhase::Evaluate => Self::Evaluate,
            ProverPhase::Compute => Self::Compute,
            ProverPhase::Blind => Self::Blind,
            ProverPhase::Check => Self::Check,
        }
    }
}
