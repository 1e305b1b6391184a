//! A client for the proverd daemon, which makes and verifies zero-knowledge proofs.
//!
//! ```no_run
//! use proverd_client::{Client, FileSource, WitnessFormat, v1};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! // The address and the token come from PROVERD_SERVER and PROVERD_TOKEN.
//! let client = Client::builder().connect().await?;
//!
//! let name = v1::circuit_ref::Reference::Name("transfer".into());
//! let circuit = Some(v1::CircuitRef { reference: Some(name) });
//!
//! let request = v1::ProveRequest { circuit: circuit.clone(), ..Default::default() };
//! let inputs = FileSource::open("input.json")?;
//! let on_phase = |phase| println!("{phase:?}");
//! let proved = client.prove(request, WitnessFormat::InputJson, inputs, |_| (), on_phase).await?;
//!
//! let request = v1::VerifyRequest { circuit, proof: proved.proof, ..Default::default() };
//! assert_eq!(client.verify(request).await?.verdict(), v1::Verdict::Valid);
//! # Ok(())
//! # }
//! ```
//!
//! | To | Call |
//! |---|---|
//! | Register a circuit | [`Client::upload_artifact`] for each file, then [`Client::add_circuit`] |
//! | Prove while you wait | [`Client::prove`] |
//! | Prove in a job that outlasts restarts | [`Client::submit_proof`], [`Client::wait_for_job`], [`proof_of`] |
//! | Verify | [`Client::verify`], [`Client::verify_batch`] |
//! | Make any other call | [`Client::retry`] around a generated client, such as [`Client::pairings`] |
//!
//! Requests and responses are the API's own messages, in [`v1`]. A false proof is not an error: it gets
//! the verdict `Invalid`. An [`Error`] is a refused request or a fault, and has a stable reason.
//!
//! The client never sends a token where it could be read on a network, unless
//! [`ClientBuilder::allow_plaintext`] says that it may. It needs a Tokio runtime, and its futures are `Send`.

#![warn(missing_docs)]

mod builder;
mod chunks;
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
pub use client::{Channel, Client};
pub use error::{ConnectError, Error, Result};
pub use jobs::{JobEvent, JobOptions, proof_of};
pub use prove::WitnessFormat;
pub use proverd_proto::v1;
pub use source::{FileSource, UploadSource};
pub use transport::TlsFiles;
pub use upload::{MAX_INLINE_BYTES, StoredCopy};
pub use verify::verdict_of;
