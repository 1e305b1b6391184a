//! Proof systems and the files that they read and write.
//!
//! Everything here is synchronous. Heavy arithmetic goes to an engine as programs; the rest runs
//! on the cores of a [`Host`].
//!
//! This crate is a part of `proverd`; its Rust interface is not stable.
#![doc(hidden)]

pub mod bls;
pub mod claim;
pub mod demo;
mod error;
pub mod formats;
mod gnark_hashes;
pub mod groth16;
mod host;
pub mod ibe;
pub mod ipe;
mod key_info;
mod keys;
pub mod kzg;
pub mod limits;
pub mod operators;
pub mod plonk;
mod proof_data;
mod proving;
mod rehearsal;
pub mod secret_mul;
mod source;
mod weakness;

pub use claim::Claim;
pub use error::{Error, Reason, Refusal, Result};
pub use gnark_hashes::{CommitmentHash, NamedHashes, TranscriptHash};
pub use host::{Host, Phase};
pub use key_info::{KeyInfo, System};
pub use keys::{Format, KeySources, Proved, Prover, Verifier, open_prover, open_verifier};
pub use proof_data::{BinaryProof, ProofData, ProofEncoding, ProofJson};
pub use rehearsal::rehearse;
pub use source::{FileSource, Source};
pub use weakness::Weakness;
