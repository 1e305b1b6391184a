#![doc = include_str!("../README.md")]
//!
//! # The calls underneath
//!
//! The methods of [`Client`] take the API's own messages, in [`v1`], and report progress. They repeat a call only
//! while the daemon is overloaded, or if a proxy cuts it off.
//!
//! | To | Call |
//! |---|---|
//! | Register a circuit | [`Client::upload_artifact`] for each file, then [`Client::add_circuit`] |
//! | Prove while you wait | [`Client::prove`] |
//! | Prove in a job that outlasts restarts | [`Client::submit_proof`], [`Client::wait_for_job`], [`proof_of`] |
//! | Verify | [`Client::verify`], [`Client::verify_batch`] |
//! | Make any other call | [`Client::retry`] around a generated client, such as [`Client::pairings`] |
//!
//! The client never sends a token where it could be read on a network, unless
//! [`ClientBuilder::allow_plaintext`] says that it may. It needs a Tokio runtime, and its futures are `Send`.

#![warn(missing_docs)]

mod builder;
mod chunks;
mod circuit;
mod circuits;
mod client;
mod error;
mod jobs;
mod prove;
mod proxy;
mod retry;
mod source;
pub mod transport;
mod upload;
mod verify;

pub use builder::{ClientBuilder, DEFAULT_SERVER};
pub use chunks::{Progress, Stage};
pub use circuit::{Circuit, Job, Key, Proof, Receipt, Verdict, Verifiable, Witness};
pub use client::{Channel, Client};
pub use error::{ConnectError, Error, Result};
pub use jobs::{JobEvent, JobOptions, proof_of};
pub use prove::WitnessFormat;
pub use proverd_proto::v1;
pub use source::{FileSource, UploadSource};
pub use transport::TlsFiles;
pub use upload::{MAX_INLINE_BYTES, StoredCopy};
pub use verify::verdict_of;
