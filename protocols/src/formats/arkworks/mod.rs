//! ark-groth16's canonical serialisation. A list starts with its length in 64 little-endian bits.

mod encoding;
mod key;
mod proof;
mod proving_key;

pub(crate) use self::{
    key::KeyFile,
    proving_key::{read_b_in_g1, read_proving_key},
};
pub use proof::{read_proof, read_public, write_proof, write_public};
