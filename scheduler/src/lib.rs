//! Durable jobs, stored files, admission by memory, the gathering of checks into batches, and the
//! pool of devices.
//!
//! The scheduler knows costs, leases and bytes. What a job means is up to its [`Executor`].
//!
//! This crate is a part of `proverd`; its Rust interface is not stable.
#![doc(hidden)]

mod admission;
mod backlog;
mod clock;
mod coalescer;
mod directory;
mod error;
mod guarded_bytes;
mod ids;
mod keyed_limits;
mod metrics;
mod pool;
mod queue;
mod shared_tasks;
mod shares;
mod stage;
mod store;
mod uploads;

pub use admission::{Admission, Demand, KeyDemand, Parked, Slot, Ticket};
pub use clock::{Millis, now};
pub use coalescer::{Checker, Coalescer, Receipt, Sender};
pub use directory::{Directory, Holder, issue_token};
pub use error::{Error, Result};
pub use guarded_bytes::guarded_bytes;
pub use ids::{
    BindingId, CircuitName, DeviceName, Digest, JobId, KeyName, RequestId, TenantName, TokenId, UploadId,
};
pub use metrics::{Metrics, ProgramEnd, Waiting, register};
pub use pool::{DeviceSpec, DeviceState, DeviceStatus, Observer, Pool, Watchdog, placement};
pub use queue::{AttemptError, Executor, Plan, Queue, QueueConfig, Submission, WitnessInput};
pub use shared_tasks::SharedTasks;
pub use stage::Stage;
pub use store::{
    CircuitRecord, CircuitState, DatabaseHealth, Ending, Failure, FailureReason, Job, JobPhase, JobState,
    Needs, NewJob, Opener, Role, Store, Success, Tenant, Token, TokenHash, Upload, Usage, as_lookup,
    as_tenant, as_upkeep, is_postgres,
};
pub use uploads::{
    LocalFile, Objects, OutsideFile, PART_BYTES, UploadReader, UploadWriter, Uploads, WitnessKeys,
    fail_unreadable_jobs, reseal,
};
