//! What all calls to one daemon share.

use std::{sync::Arc, time::Duration};

use proverd_runtime::{Catalog, Runtime};
use proverd_scheduler::{Directory, Queue, Store, Uploads};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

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
    /// What finds and opens circuits.
    pub catalog: Catalog,
    /// The largest file that may be uploaded.
    pub max_upload_bytes: u64,
    /// How long a job or a validation stays with a replica that has gone silent.
    pub lease: Duration,
    /// Set when the daemon stops starting proofs.
    pub draining: CancellationToken,
    /// Set when it stops waiting for them.
    pub stopping: CancellationToken,
    /// What a drain waits for: calls that prove or compute, and the workers.
    pub under_way: TaskTracker,
}
