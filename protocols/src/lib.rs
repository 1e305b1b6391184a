//! Proof systems and the files that they read and write.
//!
//! Everything here is synchronous. Heavy arithmetic goes to an engine as programs; the rest runs
//! on the cores of a [`Host`].
//!
//! The modules for circuits are stacked, and each uses only those before it:
//!
//! 1. [`groth16`] and [`plonk`] prove and verify with checked values, and read no file. Each describes
//!    itself as a [`ProofSystem`], and [`System`] lists them. `fflonk` only verifies, and `zkvm` has the checks
//!    that the contracts of SP1 and RISC Zero make around a proof.
//! 2. [`formats`] turns files into those values. Its module `readers` has the table from a format and a
//!    system to a [`Verifier`] and a [`Prover`].
//! 3. [`KeyHeader`], [`Key`], [`open_verifier`] and [`open_prover`] open a key of any kind through that
//!    table.
//!
//! This crate is a part of `proverd`; its Rust interface is not stable.
#![doc(hidden)]

pub mod bls;
pub mod claim;
mod constraints;
pub mod demo;
mod error;
mod fflonk;
pub mod formats;
mod gnark_hashes;
pub mod groth16;
mod host;
pub mod ibe;
pub mod ipe;
mod key_header;
mod key_info;
mod key_kind;
mod key_sizes;
mod key_sources;
mod keys;
pub mod kzg;
pub mod limits;
pub mod operators;
pub mod plonk;
mod points;
mod proof_data;
mod proof_system;
mod prover;
mod proving;
mod random;
mod receipt;
pub mod secret_mul;
mod source;
mod system;
mod verifier;
mod weakness;
mod zkvm;

pub use claim::Claim;
pub use constraints::Constraint;
pub use error::{Error, Reason, Refusal, Result};
pub use gnark_hashes::{CommitmentHash, NamedHashes, TranscriptHash};
pub use host::{Host, Phase};
pub use key_header::KeyHeader;
pub use key_info::KeyInfo;
pub use key_kind::KeyKind;
pub use key_sizes::KeySizes;
pub use key_sources::{Format, KeySources};
pub use keys::{Key, open_prover, open_verifier};
pub use kzg::SetupInfo;
pub use proof_data::{BinaryProof, ProofData, ProofEncoding, ProofJson};
pub use proof_system::{CalldataLayout, ProofArguments, ProofSystem, Proving};
pub use prover::{Committed, Proved, Prover};
pub use receipt::{PublicValues, Receipt, TrustedValues, Word, Zkvm};
pub use source::{FileSource, Source};
pub use system::System;
pub use verifier::Verifier;
pub use weakness::Weakness;
