//! What a protocol is given to work with.

use std::sync::Arc;

use proverd_algebra::lanes::Isa;
use proverd_engine::{Cancel, Cores, Engine};
use tracing::span::EnteredSpan;

/// The steps of a proof, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    LoadKey,
    Generate,
    Witness,
    Evaluate,
    Compute,
    Blind,
    Check,
}

impl Phase {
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

#[derive(Clone)]
pub struct Host {
    pub cores: Cores,
    pub isa: Isa,
    pub cancel: Cancel,
    /// Where programs go.
    pub engine: Arc<dyn Engine>,
    /// The local CPU, which checks proofs.
    pub cpu: Arc<dyn Engine>,
    pub on_phase: Arc<dyn Fn(Phase) + Send + Sync>,
}

impl Host {
    /// For work that no other device may spoil.
    pub(crate) fn on_cpu(&self) -> Self {
        Self { engine: self.cpu.clone(), ..self.clone() }
    }

    #[cfg(test)]
    pub(crate) fn for_tests() -> Self {
        let (cores, isa, on_phase) = (Cores::inline(), Isa::best(), Arc::new(|_| ()));
        let cpu = Arc::new(proverd_cpu::Cpu::new(cores.clone(), isa));
        Self { cores, isa, cancel: Cancel::default(), engine: cpu.clone(), cpu, on_phase }
    }

    /// Announces the phase. Its span lasts as long as the guard.
    pub fn enter(&self, phase: Phase) -> EnteredSpan {
        (self.on_phase)(phase);
        tracing::debug_span!("phase", phase = phase.name()).entered()
    }
}
