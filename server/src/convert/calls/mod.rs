//! One function for each call that does work: it takes the API's request, runs it on a runtime, and gives
//! the API's response.
//!
//! The gRPC services and the in-process commands both come through here, so they answer alike. The caller
//! has opened the circuit, and the request's own reference to it is not read. The order of the checks in
//! each function decides which refusal a request with several flaws gets.

mod blobs;
mod computing;
mod proofs;
mod signatures;

pub use blobs::{commit_to_blob, compute_cells, open_blob, recover_blob, verify_openings};
pub use computing::compute;
pub use proofs::{prove, verify, verify_all};
pub use signatures::{aggregate_signatures, encrypt_to_identity, hash_to_curve, verify_signatures};
