//! What a protocol is given to work with.

use std::sync::Arc;

use proverd_algebra::{PairingCurve, lanes::Isa};
use proverd_engine::{Cancel, Cores, Engine, EngineError, Finding, Outcome, ProgramBuilder, Report};
use tracing::span::EnteredSpan;

/// The steps of a proof, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Reading the proving key into memory.
    LoadKey,
    /// Computing the witness from the circuit's inputs.
    Generate,
    /// Reading and checking the witness.
    Witness,
    /// Evaluating the constraints at the witness, on the host.
    Evaluate,
    /// Running the NTTs and MSMs on the engine.
    Compute,
    /// Adding the randomness that hides the witness.
    Blind,
    /// Verifying the proof before it is released.
    Check,
}

impl Phase {
    /// The name in logs and metrics.
    pub fn name(self) -> &'static str {
        match self {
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

/// The cores, devices and signals that one piece of work is given.
#[derive(Clone)]
pub struct Host {
    /// The cores for what is computed outside the engine.
    pub cores: Cores,
    /// The instructions that arithmetic on those cores may use.
    pub isa: Isa,
    /// Says when the work is no longer wanted.
    pub cancel: Cancel,
    /// Where programs go.
    pub engine: Arc<dyn Engine>,
    /// The local CPU, which checks proofs.
    pub cpu: Arc<dyn Engine>,
    /// Is called as each phase of a proof starts.
    pub on_phase: Arc<dyn Fn(Phase) + Send + Sync>,
}

impl Host {
    /// Returns the same host with the CPU as its engine, for work that no other device may spoil.
    pub(crate) fn on_cpu(&self) -> Self {
        Self { engine: self.cpu.clone(), ..self.clone() }
    }

    /// Returns a host that does all on the calling thread.
    #[cfg(test)]
    pub(crate) fn for_tests() -> Self {
        let cores = Cores::inline();
        let isa = Isa::best();
        let cpu = Arc::new(proverd_cpu::Cpu::new(cores.clone(), isa));
        Self { cores, isa, cancel: Cancel::default(), engine: cpu.clone(), cpu, on_phase: Arc::new(|_| ()) }
    }

    /// Whether the host has one core. It is then one of several that share the machine, so its programs
    /// should keep to one core too.
    pub(crate) fn has_one_core(&self) -> bool {
        self.cores.count() == 1
    }

    /// Submits a program to the engine, and waits for its outcome.
    pub(crate) fn run<E: PairingCurve>(&self, program: ProgramBuilder<E>) -> Result<Outcome, EngineError> {
        self.engine.submit(program.finish(), &self.cancel).wait()
    }

    /// Does again on the CPU all that other devices did. One that was wrong is quarantined.
    pub(crate) fn audit(&self, report: &Report) -> Result<Vec<Finding>, EngineError> {
        report.audits.iter().map(|part| part.audit(&self.cancel)).collect()
    }

    /// Announces the phase. Its span lasts as long as the guard.
    pub fn enter(&self, phase: Phase) -> EnteredSpan {
        (self.on_phase)(phase);
        tracing::debug_span!("phase", phase = phase.name()).entered()
    }
}
