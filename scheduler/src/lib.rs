//! Durable jobs, stored files, admission by memory, the gathering of checks into batches, and the
//! pool of devices.
//!
//! The scheduler knows costs, leases and bytes. What a job means is up to its [`Executor`].
//!
//! This crate is a part of `proverd`; its Rust interface is not stable.
#![doc(hidden)]

mod admission;
mod artifacts;
mod backlog;
mod cache;
mod coalescer;
mod directory;
mod error;
mod metrics;
mod objects;
mod pool;
mod queue;
mod reader;
mod rotation;
mod sealing;
mod shares;
mod store;
mod uploads;

pub use admission::{Admission, Demand, Parked, Stage, Ticket};
pub use coalescer::{Checker, Coalescer, Receipt, Sender};
pub use directory::{Directory, TokenHash, issue_token};
pub use error::{Error, Result};
pub use metrics::{Metrics, Waiting, register};
pub use objects::Objects;
pub use pool::{DeviceSpec, DeviceState, DeviceStatus, Observer, Pool, Watchdog, placement};
pub use queue::{Executor, Plan, Queue, QueueConfig, Setback, Submission, WitnessInput};
pub use reader::UploadReader;
pub use rotation::{fail_unreadable_jobs, reseal};
pub use sealing::WitnessKeys;
pub use store::{
    CircuitRecord, CircuitState, Ending, Failure, Job, JobState, Millis, NewJob, Opener, Role, Store,
    Success, Tenant, Token, Upload, is_postgres, now,
};
pub use uploads::{PART_BYTES, UploadWriter, Uploads};
