//! The edge between the API's messages and the runtime's types.
//!
//! A function named `given_…` reads what a caller gave, and refuses what is not allowed. One that is named
//! after a value writes that value as the API has it. [`calls`] runs whole requests.

pub mod calls;
mod circuits;
mod fields;
mod ids;
pub mod json;
mod page;
mod proofs;
mod receipts;
mod records;
mod runs;
mod task;

pub use circuits::{
    cache_key, circuit_files, circuit_name, commitment_hash, format, generator_runtime, given_circuit,
    given_files, given_format, given_hashes, given_system, system, transcript_hash, warnings,
};
pub use fields::{given_curve, group, known, pin, plain_name, point_encoding, timestamp};
pub use ids::{given_job_id, given_request_id, given_upload_id};
pub use page::Page;
pub use proofs::{phase_listener, proof, proof_data, prove_options, verify_result};
pub use proverd_remote::names::{curve, device_kind};
pub use receipts::{given_trusted_values, trusted_values};
pub use records::{decode_record, registration};
pub use runs::ran;
pub use task::Task;
