//! The secret input of a proof.

use std::{io, sync::Arc};

use proverd_protocols::Source;

use crate::request_memory::Reservation;

/// What the bytes of a witness hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WitnessForm {
    /// A `.wtns` file, with the value of every wire.
    Wtns,
    /// An `input.json`, from which the circuit's generator makes a `.wtns` file.
    Inputs,
}

/// A function that fetches the bytes of a witness. It may block, and may be called more than once.
pub type ReadWitness = Box<dyn Fn() -> io::Result<Arc<dyn Source>> + Send + Sync>;

/// The secret of a proof, and the way to read it.
pub struct Witness {
    /// What its bytes hold.
    pub form: WitnessForm,
    /// The number of its bytes.
    pub size: u64,
    /// Fetches its bytes. It is called only for work that has been admitted.
    pub read: ReadWitness,
    /// Stands for its memory until the proof has been admitted, from when that counts as the proof's.
    pub memory: Option<Reservation>,
}

impl Witness {
    /// Makes a witness whose bytes are at hand.
    pub fn in_memory(form: WitnessForm, source: Arc<dyn Source>, memory: Option<Reservation>) -> Self {
        Self { form, size: source.size(), read: Box::new(move || Ok(source.clone())), memory }
    }
}
