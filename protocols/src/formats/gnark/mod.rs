//! What gnark's `WriteTo` and `WriteRawTo` give. Integers are big-endian, and a list starts with its
//! length in 32 bits.

mod compressed_call;
mod detect;
pub mod groth16;
pub(crate) mod plonk;
mod public;
pub(super) mod solidity;
mod values;

pub use detect::system_of_key;
pub use public::{read_public, write_public};
