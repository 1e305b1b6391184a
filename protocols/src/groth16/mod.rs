//! Groth16 (Groth, "On the Size of Pairing-based Non-interactive Arguments", 2016), with the
//! quadratic arithmetic programs of snarkjs and arkworks. It takes checked values, and reads no file.

mod blind;
mod commitments;
mod diagnose;
mod key;
mod matrices;
mod proof;
mod prove;
pub(crate) mod setup;
mod system;
mod verify;
mod weakness;

pub(crate) use self::{
    commitments::CommitmentKeys,
    diagnose::check_constraints,
    key::{Domains, KeyExtras, ProvingKey},
    matrices::{MATRIX_A, MATRIX_B, Matrices, MatricesBuilder},
    system::Groth16,
    verify::VerifyingKey,
};
pub use self::{commitments::Commitments, proof::Proof};
