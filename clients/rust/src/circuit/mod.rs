//! The short way to use a circuit: in Rust's own values, with uploads, request ids and retries hidden.
//!
//! It behaves as the packages for Python, TypeScript and Go do.

mod handle;
mod job;
mod key;
mod proofs;
mod stream;
mod values;
mod witness;

pub use handle::Circuit;
pub use job::Job;
pub use key::Key;
pub use proofs::{Proof, Receipt, Verifiable};
pub use stream::Verdict;
pub use witness::Witness;
