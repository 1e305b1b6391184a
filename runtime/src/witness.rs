//! The secret input of a proof.

use std::sync::Arc;

use proverd_protocols::Source;
use proverd_scheduler::Parked;

use crate::request_memory::Reservation;

/// What the bytes of a witness hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WitnessForm {
    /// A `.wtns` file, with the value of every wire.
    Wtns,
    /// An `input.json`, from which the circuit's generator makes a `.wtns` file.
    Inputs,
}

/// The secret of a proof, in memory.
pub struct Witness {
    pub(crate) form: WitnessForm,
    pub(crate) source: Arc<dyn Source>,
    /// Stands for the memory of a call's witness until the proof starts, from when that counts as the proof's.
    pub(crate) memory: Option<Reservation>,
    /// Stands likewise for the memory of a witness that was fetched or generated.
    pub(crate) parked: Option<Parked>,
}

impl Witness {
    /// Makes a witness whose bytes are in memory, or in a local file.
    pub fn in_memory(form: WitnessForm, source: Arc<dyn Source>, memory: Option<Reservation>) -> Self {
        Self { form, source, memory, parked: None }
    }
}
