//! The modelled time of each kind of work, in microseconds, for the backlog.
//!
//! Only the proportions matter: the scheduler scales them by the pace that it measures. They are
//! roughly those of two cores in docs/performance.md.

use proverd_protocols::{KeyHeader, KeyInfo, operators::Operation};

/// Blinding, the check of the proof, and the writes to the database.
const FIXED: u64 = 5000;
/// Starting a witness generator.
const GENERATOR_FIXED: u64 = 1000;
/// The bytes of a coordinate on BN254, where a unit of a key's work takes a microsecond.
const BASE_COORDINATE_BYTES: u64 = 32;

/// Returns the cost of one proof, or of one commitment under a KZG setup.
pub(crate) fn of_proof(key: &KeyHeader) -> u64 {
    // A multiplication's time grows with the square of the field's size.
    let coordinate_bytes = key.curve().coordinate_bytes() as u64;
    FIXED + key.work_size() * coordinate_bytes.pow(2) / BASE_COORDINATE_BYTES.pow(2)
}

/// Returns the cost of one of gnark's commitments, from the size of its values. Most of those are short.
pub(crate) fn of_commitment(value_bytes: usize) -> u64 {
    FIXED + value_bytes as u64 / 200
}

/// Returns the cost of a blob's cells, which is about that of three commitments.
pub(crate) fn of_cells(setup: &KeyHeader) -> u64 {
    3 * of_proof(setup)
}

/// Returns the cost of one witness. A generator has one core, and its time depends on its code more
/// than on its size.
pub(crate) fn of_generating(key: &KeyInfo) -> u64 {
    GENERATOR_FIXED + u64::from(key.wires) / 5
}

/// Returns the cost of a pairing product, an MSM or an NTT over `input_bytes` of operands.
pub(crate) fn of_operation(operation: &Operation, input_bytes: u64) -> u64 {
    let variable = match operation {
        Operation::Pairing(_) => input_bytes / 5 * 4,
        Operation::Msm(..) => input_bytes / 100,
        Operation::Ntt { .. } => input_bytes / 200,
    };
    FIXED + variable
}
