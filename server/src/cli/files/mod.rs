//! The user's files. An output appears whole or not at all.

mod circuit;
mod draft;
mod input;
mod new_file;
mod other_format;
mod output;
mod precious;
mod problems;
mod proof;
pub mod secret;
mod witness;

pub use self::{
    circuit::{CircuitSources, Companions, circuit_name},
    draft::Readers,
    input::{open, read_head, read_text},
    new_file::NewFile,
    output::Output,
    problems::{json_needs_stdout, unusable},
    proof::{ProofFiles, ProofOutputs, deliver_proof},
    witness::WitnessFile,
};
