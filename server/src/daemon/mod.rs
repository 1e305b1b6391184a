//! The daemon's life: check the settings, open the state, serve, drain.

mod config;
mod grpc;
mod http;
pub mod logging;
mod message_budget;
mod rpc_metrics;

use std::{
    fs::DirBuilder, net::SocketAddr, os::unix::fs::DirBuilderExt, path::Path, sync::Arc, time::Duration,
};

use futures::{Stream, StreamExt};
use prometheus::Registry;
use proverd_proto::v1::ErrorReason;
use proverd_scheduler::{Metrics, Objects, Queue, QueueConfig, Store, Uploads, WitnessKey};
use tokio::{net::TcpListener, select, time::timeout};

pub use self::config::Config;
use self::config::WITNESS_KEY_VARIABLE;
use crate::{
    catalog::Catalog,
    problem::{Problem, Result},
    service::{Api, State},
    workshop::Workshop,
};

/// After the drain: the time for jobs to be handed back, and for last replies to be sent.
const CLOSING_TIME: Duration = Duration::from_secs(2);

pub struct Daemon {
    pub address: SocketAddr,
    api: Api,
    registry: Registry,
    grpc: TcpListener,
    http: TcpListener,
    drain_timeout: Duration,
}

async fn bind(flag: &str, address: SocketAddr) -> Result<(TcpListener, SocketAddr)> {
    let bound = TcpListener::bind(address)
        .await
        .and_then(|listener| listener.local_addr().map(|local| (listener, local)));
    bound.map_err(|error| Problem::bad_request("config", format!("{flag} {address} cannot be used: {error}")))
}

fn witness_key(config: &Config, data_dir: &Path) -> Result<WitnessKey> {
    let named = |name: &dyn std::fmt::Display, error: &dyn std::fmt::Display| {
        Problem::bad_request("config", format!("{name}: {error}"))
    };
    match (std::env::var_os(WITNESS_KEY_VARIABLE), &config.witness_key_file) {
        (Some(key), _) => key.to_string_lossy().parse().map_err(|error| named(&WITNESS_KEY_VARIABLE, &error)),
        (None, Some(path)) if !path.exists() => Err(named(&path.display(), &"there is no such file")),
        (None, path) => Ok(WitnessKey::from_file(path.as_deref().unwrap_or(&data_dir.join("witness.key")))?),
    }
}

impl Daemon {
    /// Everything that can go wrong with the settings goes wrong here, before any call is served.
    pub async fn open(config: &Config) -> Result<Self> {
        config.check()?;
        let data_dir = config.data_dir()?;
        DirBuilder::new().recursive(true).mode(0o700).create(&data_dir).map_err(|error| {
            Problem::bad_request("config", format!("the data directory {}: {error}", data_dir.display()))
        })?;
        let store = match &config.database_url {
            Some(url) => Store::open_url(url).await?,
            None => Store::open_file(&data_dir.join("proverd.db")).await?,
        };
        let objects = match &config.artifacts {
            Some(url) => Objects::at_url(url)?,
            None => Objects::in_directory(&data_dir.join("artifacts"))?,
        };
        let uploads =
            Uploads::new(store.clone(), objects, witness_key(config, &data_dir)?, config.artifact_retention)
                .await?;

        let registry = Registry::new();
        #[cfg(target_os = "linux")]
        let _ = registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()));
        let metrics = Metrics::new(&registry);
        let workshop = Arc::new(Workshop::new(&config.settings, &registry, &metrics)?);
        let queue = QueueConfig {
            workers: config.settings.concurrent_proofs.get(),
            max_queued: config.max_queued_jobs,
            retention: config.job_retention,
            ..QueueConfig::default()
        };
        let api = Api(Arc::new(State {
            queue: Queue::new(store.clone(), uploads.clone(), queue, metrics),
            catalog: Catalog::new(store.clone(), uploads.clone(), workshop.clone()),
            store,
            uploads,
            workshop,
            max_upload_bytes: config.max_upload.as_u64().min(1 << 42),
            draining: Default::default(),
            stopping: Default::default(),
            under_way: Default::default(),
        }));
        let ((grpc, address), (http, http_address)) =
            (bind("--listen", config.listen).await?, bind("--http", config.http).await?);
        api.resume_validations().await?;
        tracing::info!(
            version = env!("CARGO_PKG_VERSION"),
            grpc = %address,
            http = %http_address,
            data_dir = %data_dir.display(),
            cpu = api.workshop.pool.devices().first().map(|cpu| &*cpu.info.description),
            memory_budget = %bytesize::ByteSize(config.settings.memory_budget()),
            "serving"
        );
        Ok(Self { address, api, registry, grpc, http, drain_timeout: config.drain_timeout })
    }

    /// Serves until the first stop signal, then drains until the timeout or the second.
    pub async fn run(self, mut stop_signals: impl Stream<Item = ()> + Unpin) -> Result<()> {
        let Self { api, registry, .. } = self;
        let http =
            tokio::spawn(axum::serve(self.http, http::router(api.clone(), registry.clone())).into_future());
        let mut grpc = tokio::spawn(grpc::serve(self.grpc, api.clone(), registry));
        let jobs = api.queue.clone().run(api.clone(), api.draining.clone(), api.stopping.clone());
        let mut jobs = tokio::spawn(api.under_way.track_future(jobs));
        let fault = |part: &str, cause: &dyn std::fmt::Debug| {
            Problem::new(ErrorReason::DeviceFault, format!("{part} stopped: {cause:?}"))
        };
        select! {
            _ = stop_signals.next() => {}
            ended = &mut grpc => return Err(fault("the gRPC server", &ended)),
            ended = &mut jobs => return Err(fault("the job queue", &ended)),
        }

        tracing::info!("draining");
        api.draining.cancel();
        api.under_way.close();
        select! {
            () = api.under_way.wait() => {}
            () = tokio::time::sleep(self.drain_timeout) => tracing::warn!("the drain timed out; running jobs go back to the queue"),
            Some(()) = stop_signals.next() => tracing::warn!("stopping at once; running jobs go back to the queue"),
        }
        api.stopping.cancel();
        let _ = timeout(CLOSING_TIME, async { (jobs.await, grpc.await) }).await;
        http.abort();
        let _ = timeout(CLOSING_TIME, api.store.close()).await;
        tracing::info!("stopped");
        Ok(())
    }
}
