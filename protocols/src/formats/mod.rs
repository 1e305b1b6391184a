//! Other tools' files. Each reader turns outside bytes into checked values or a refusal.

mod abi;
pub(crate) mod age;
pub mod arkworks;
pub mod batch_layout;
mod bellman;
pub mod calldata;
mod cursor;
mod dialect;
pub mod drand;
pub mod eip4844;
mod evm;
pub mod gnark;
mod input_number;
pub mod inputs;
pub mod integers;
pub(crate) mod ipe_file;
mod json;
pub mod key_file;
mod kind;
pub mod lines;
pub mod misplaced;
mod montgomery_points;
mod named;
mod public;
pub mod r1cs;
pub(crate) mod readers;
pub mod receipt;
pub(crate) mod sections;
pub mod snarkjs;
pub mod text;
pub mod unicode;
pub mod wtns;
pub mod zkey;

pub use dialect::Dialect;
pub use kind::FileKind;
