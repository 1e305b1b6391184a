//! The opening of all that the services share: the database, the files, the devices and the queue.

use std::{path::Path, sync::Arc};

use prometheus::Registry;
use proverd_runtime::{Catalog, RequestMemory, Runtime};
use proverd_scheduler::{Directory, Metrics, Objects, Opener, Queue, QueueConfig, Uploads};
use tokio_util::sync::CancellationToken;

use crate::{
    config::ServeConfig,
    convert,
    journal::Journal,
    problem::Result,
    service::{State, record_endings_by_queue},
};

/// The most validations that callers may have under way. Each outlives its call, and renews a lease.
const MAX_VALIDATIONS: u64 = 256;
/// The largest upload, whatever `--max-upload` says.
const MAX_UPLOAD_BYTES: u64 = 1 << 42;

/// Opens the state, and registers its metrics.
pub async fn open(config: &ServeConfig, data_dir: &Path, registry: &Registry) -> Result<State> {
    let store = config.storage.open(Opener::Daemon).await?;
    let objects = open_objects(config, data_dir).await?;
    let directory = Directory::open(store.clone(), config.admin_token()?).await?;
    let witness_keys = config.storage.witness_keys()?;
    let uploads =
        Uploads::new(store.clone(), objects, directory.clone(), witness_keys, config.artifact_retention)
            .await?;

    let metrics = Metrics::new(registry);
    let settings = config.computing.runtime_settings();
    let devices = config.devices.specs(config.allow_plaintext)?;
    let watchdog = config.devices.timeouts.watchdog();
    let runtime = Arc::new(Runtime::new(&settings, devices, watchdog, registry, &metrics)?);

    let queue_config = QueueConfig {
        workers: settings.concurrent_proofs(),
        max_queued: config.max_queued_jobs,
        retention: config.job_retention,
        lease: config.job_lease,
        max_attempts: config.job_attempts,
        ..QueueConfig::default()
    };
    let queue = Queue::new(store.clone(), uploads.clone(), directory.clone(), queue_config, metrics);
    let journal = Journal::new(registry);
    record_endings_by_queue(&queue, journal.clone());
    let catalog = Catalog::new(
        store.clone(),
        uploads.clone(),
        directory.clone(),
        runtime.clone(),
        convert::registration,
    );
    let started = CancellationToken::new();
    if config.circuit.is_empty() {
        started.cancel();
    }
    Ok(State {
        store,
        uploads,
        directory,
        queue,
        runtime,
        journal,
        catalog,
        replacements: Default::default(),
        validation_places: RequestMemory::new(MAX_VALIDATIONS),
        max_upload_bytes: config.max_upload.as_u64().min(MAX_UPLOAD_BYTES),
        lease: config.job_lease,
        started,
        draining: Default::default(),
        stopping: Default::default(),
        under_way: Default::default(),
    })
}

/// Opens the place for keys and sealed witnesses, and makes sure that it answers.
async fn open_objects(config: &ServeConfig, data_dir: &Path) -> Result<Objects> {
    let mut objects = match &config.artifacts {
        Some(url) => Objects::at_url(url)?,
        None => Objects::in_directory(&data_dir.join("artifacts"))?,
    };
    if !objects.is_local() {
        objects = objects.cached(&data_dir.join("cache"), config.artifact_cache.as_u64())?;
    }
    Ok(objects.checked().await?)
}
