//! What all calls to one daemon share.

use std::{sync::Arc, time::Duration};

use proverd_runtime::{Catalog, RequestMemory, Runtime};
use proverd_scheduler::{CircuitRecord, Directory, Queue, SharedTasks, Store, TenantName, Uploads};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{journal::Journal, problem::Problem};

/// What two calls of `ReplaceCircuit` must have in common to share a validation.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ReplacementKey {
    pub(super) tenant: TenantName,
    /// The encoded request.
    pub(super) request: Vec<u8>,
    /// The encoded files that the circuit is to have, with those that it keeps.
    pub(super) files: Vec<u8>,
}

/// The daemon's storage, queue and runtime, and the signals of its shutdown.
pub struct State {
    /// The database.
    pub store: Store,
    /// The stored files.
    pub uploads: Uploads,
    /// The tenants and their tokens.
    pub directory: Arc<Directory>,
    /// The durable jobs.
    pub queue: Arc<Queue>,
    /// What does the work.
    pub runtime: Arc<Runtime>,
    /// The record of how proofs ended.
    pub(crate) journal: Arc<Journal>,
    /// What finds and opens circuits.
    pub catalog: Catalog,
    /// The validations of `ReplaceCircuit`, which outlive their calls.
    pub replacements: SharedTasks<ReplacementKey, CircuitRecord, Problem>,
    /// The places of validations, which tenants share as they do memory. A place is one unit of it.
    pub validation_places: RequestMemory,
    /// The largest file that may be uploaded.
    pub max_upload_bytes: u64,
    /// How long a job or a validation stays with a replica that has gone silent.
    pub lease: Duration,
    /// Set once the circuits of the config file are ready.
    pub started: CancellationToken,
    /// Set when the daemon stops starting proofs.
    pub draining: CancellationToken,
    /// Set when it stops waiting for them.
    pub stopping: CancellationToken,
    /// What a drain waits for: calls that prove or compute, and the workers.
    pub under_way: TaskTracker,
}
