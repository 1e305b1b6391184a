//! snarkjs's JSON files: `verification_key.json`, `proof.json` and `public.json`.

mod document;
pub(super) mod fflonk;
pub mod groth16;
pub mod plonk;
mod public;
mod write;

pub(super) use document::{Document, system_of_proof};
pub use public::read_public;
