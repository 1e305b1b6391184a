//! The files of circom and snarkjs. Each reader turns outside bytes into checked values or a refusal.

pub mod calldata;
mod json;
mod kind;
pub mod r1cs;
mod sections;
pub mod snarkjs;
pub mod text;
pub mod wtns;
pub mod zkey;

pub use kind::FileKind;
