//! Other tools' files. Each reader turns outside bytes into checked values or a refusal.

pub(crate) mod age;
pub mod arkworks;
pub mod calldata;
mod cursor;
pub mod drand;
pub mod eip4844;
pub mod gnark;
mod input_number;
pub mod inputs;
pub mod integers;
mod json;
pub mod key_file;
mod kind;
pub mod lines;
pub(crate) mod points;
pub mod r1cs;
pub(crate) mod sections;
pub mod snarkjs;
pub mod text;
pub mod wtns;
pub mod zkey;

pub use kind::FileKind;
