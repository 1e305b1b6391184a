//! The API messages that the database holds.

use prost::Message;
use proverd_proto::v1::{self, CircuitState};
use proverd_runtime::{Error, Reason, Registration, Result};

use super::circuits::given_files;

/// Decodes a stored message. One that does not decode is a fault of the storage.
pub fn decode_record<M: Message + Default>(bytes: &[u8]) -> Result<M> {
    M::decode(bytes)
        .map_err(|error| Error::new(Reason::StorageFault, format!("a stored record is damaged: {error}")))
}

/// Reads a stored [`v1::Circuit`] for the catalog.
pub fn registration(bytes: &[u8]) -> Result<Registration> {
    let circuit: v1::Circuit = decode_record(bytes)?;
    Ok(match circuit.state() {
        CircuitState::Ready => Registration::Ready(given_files(circuit.files.unwrap_or_default())?),
        CircuitState::Failed => Registration::Failed(circuit.problem.unwrap_or_default().message),
        // Damage is found when a circuit is described, and is never stored as its state.
        CircuitState::Validating | CircuitState::Damaged | CircuitState::Unspecified => {
            Registration::Validating
        }
    })
}
