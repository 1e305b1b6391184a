//! Groth16 (Groth, "On the Size of Pairing-based Non-interactive Arguments", 2016), with the
//! quadratic arithmetic programs of snarkjs, arkworks and gnark. It takes checked values, and reads no file.

mod blind;
mod commitments;
mod committing;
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
    committing::CommitmentBases,
    diagnose::check_constraints,
    key::{Domains, KeyExtras, ProvingKey},
    matrices::{MATRIX_A, MATRIX_B, Matrices, MatricesBuilder, RowsBuilder},
    system::Groth16,
    verify::VerifyingKey,
};
pub use self::{commitments::Commitments, proof::Proof};
