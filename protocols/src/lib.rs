//! Proof systems and the files that they read and write.
//!
//! Everything here is synchronous. Heavy arithmetic goes to an engine as programs; the rest runs
//! on the cores of a [`Host`].
//!
//! This crate is a part of `proverd`; its Rust interface is not stable.
#![doc(hidden)]

pub mod demo;
mod error;
pub mod formats;
pub mod groth16;
mod host;
mod keys;
pub mod limits;
mod source;

pub use error::{Error, Reason, Refusal, Result};
pub use host::{Host, Phase};
pub use keys::{
    KeyInfo, KeySources, ProofJson, Proved, Prover, Verdict, Verifier, Warning, open_prover, open_verifier,
};
pub use source::{FileSource, Source};
