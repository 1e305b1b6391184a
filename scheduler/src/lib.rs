//! Durable jobs, stored files, admission by memory, the gathering of checks into batches, and the
//! pool of devices.
//!
//! The scheduler knows costs, leases and bytes. What a job means is up to its [`Executor`].
//!
//! This crate is a part of `proverd`; its Rust interface is not stable.
#![doc(hidden)]

mod admission;
mod coalescer;
mod error;
mod metrics;
mod objects;
mod pool;
mod queue;
mod sealing;
mod store;
mod uploads;

pub use admission::{Admission, Demand, Ticket};
pub use coalescer::{Checker, Coalescer, Receipt, Sender};
pub use error::{Error, Result};
pub use metrics::{Metrics, register};
pub use objects::Objects;
pub use pool::{DeviceStatus, Pool};
pub use queue::{Executor, Plan, Queue, QueueConfig, Setback, Submission, WitnessInput};
pub use sealing::WitnessKey;
pub use store::{
    CircuitRecord, CircuitState, Ending, Failure, Job, JobState, Millis, NewJob, Store, Success, Upload, now,
};
pub use uploads::{PART_BYTES, UploadReader, UploadWriter, Uploads};
