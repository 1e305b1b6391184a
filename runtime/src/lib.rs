//! Open circuits, and proving, verifying and computing with them.
//!
//! This is all that the daemon and an in-process command share. It knows no flag and no API message,
//! and it is given its devices.
//!
//! - A [`Runtime`] owns the threads, the memory budget and the pool of devices, and does the work.
//! - A [`Circuit`] is a key that it has opened, either [standalone](Circuit::standalone) or through a
//!   [`Catalog`] of stored files.
//! - An [`Error`] is a refusal or a fault, with a stable [`Reason`]. A false proof is neither: it is a
//!   [`Verdict`].
//!
//! Witness generators are compiled in a child process of the running program. So a program that uses them
//! must call [`proverd_circom::compile_and_exit_if_asked`] at the start of its `main`.
//!
//! This crate is a part of `proverd`; its Rust interface is not stable.
#![doc(hidden)]

mod cache_key;
mod catalog;
mod checks;
mod circuit;
mod circuit_files;
mod cost;
mod digest;
mod door;
mod error;
mod input;
mod machine;
mod names;
mod outcomes;
mod phase;
mod reason;
mod request_memory;
mod runtime;
mod settings;
mod stored;
mod timeline;
mod witness;
mod work;

pub use cache_key::CacheKey;
pub use catalog::{
    Artifact, Binding, Catalog, DecodeRegistration, Registration, no_such_circuit, no_such_key,
};
pub use checks::{PendingVerdict, Verdict, check_batch_size};
pub use circuit::{Circuit, GeneratorFile, OpenKey, Warning};
pub use circuit_files::{CircuitFiles, CircuitRef};
pub use digest::parse_digest;
pub use error::{Error, Result};
pub use input::Input;
pub use machine::Machine;
pub use names::{parse_circuit_name, parse_name_and_key, parse_tenant_name};
pub use outcomes::{CheckOutcome, OutcomeMetrics};
pub use phase::Phase;
pub use reason::Reason;
pub use request_memory::{Account, Purpose, RequestMemory, Reservation};
pub use runtime::Runtime;
pub use settings::Settings;
pub use stored::{FileLabel, FileRole, StoredFile};
pub use timeline::{Interval, Listener, PhaseRecord, Record, RunRecord, Timeline};
pub use witness::{Witness, WitnessForm};
pub use work::{
    blobs::{Cell, OpenBlobRequest, RecoverBlobRequest},
    computing::{ComputeOutput, ComputeRequest, MAX_INLINE_RESULT_BYTES, Requester},
    encrypting::Recipient,
    generating::GeneratorArithmetic,
    openings::{Opening, OpeningClaim, Openings},
    proving::ProveOptions,
    signatures::{HashToCurveRequest, Signatures, SignedMessages},
    verifying::VerifyRequest,
};
