//! snarkjs's proving keys.
//!
//! Coordinates are in Montgomery form, and infinity is all zeros. Every point is checked to be on its
//! curve. Only those of the verifying key are checked for the subgroup: for the others that would
//! take minutes, and the check on each proof catches them.

pub(crate) mod groth16;
mod header;
pub(crate) mod plonk;
mod setup;

pub(super) use header::system_of_key;
pub use setup::setup_groth16;
