//! The steps that a proof goes through.

use proverd_protocols::Phase as WorkPhase;

/// The step that a proof has reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Waiting for memory or for its turn. A proof from inputs waits again once it has its witness.
    Waiting,
    /// Admitted, and at this step of the work.
    Working(WorkPhase),
}

impl Phase {
    /// The name in logs, metrics and traces.
    pub fn name(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Working(phase) => phase.name(),
        }
    }
}
