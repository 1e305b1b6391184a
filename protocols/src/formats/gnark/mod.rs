//! What gnark's `WriteTo`, `WriteRawTo` and `WriteDump` give, and what the Go client sends beside those. In gnark's
//! own files integers are big-endian, and a list starts with its length in 32 bits.

mod committed_values;
mod compressed_call;
mod constraints;
mod detect;
mod domain;
pub mod groth16;
mod loading;
pub(crate) mod plonk;
mod proving_key;
mod public;
pub(super) mod solidity;
mod values;

pub(super) use self::{
    committed_values::read_committed_values,
    constraints::ConstraintsFile,
    domain::starts_as_proving_key,
    loading::{load_proving_key, read_b_in_g1},
    proving_key::ProvingKeyFile,
};
pub use self::{
    detect::system_of_key,
    public::{read_public, write_public},
};
