//! The daemon's life: check the settings, open the state, serve, drain.

mod auth;
mod config;
pub mod countermeasures;
pub mod devices;
mod disk;
mod grpc;
mod http;
pub mod logging;
mod message_budget;
mod rpc_metrics;
mod storage;
pub mod worker;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use futures::{Stream, StreamExt, future::OptionFuture};
use prometheus::Registry;
use proverd_proto::v1::ErrorReason;
use proverd_scheduler::{Directory, Metrics, Objects, Opener, Queue, QueueConfig, Uploads};
use tokio::{net::TcpListener, select, time::timeout};
use tokio_util::task::AbortOnDropHandle;
use tonic::transport::Server;

use self::{auth::Tokens, config::Auth};
pub use self::{
    auth::{Caller, bearer_token, is_operator},
    config::{Config, at_least_a_second, path},
    disk::Disk,
    storage::Storage,
};
use crate::{
    catalog::Catalog,
    problem::{Problem, Result},
    service::{Service, State},
    status::Status,
    traces::Exporter,
    workshop::Workshop,
};

/// After the drain: the time for jobs to be handed back, and for last replies to be sent.
const CLOSING_TIME: Duration = Duration::from_secs(2);

pub struct Daemon {
    pub address: SocketAddr,
    api: Arc<State>,
    server: Server,
    tokens: Tokens,
    registry: Registry,
    status: Arc<Status>,
    traces: Option<Exporter>,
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

async fn objects(config: &Config, data_dir: &std::path::Path) -> Result<Objects> {
    let mut objects = match &config.artifacts {
        Some(url) => Objects::at_url(url)?,
        None => Objects::in_directory(&data_dir.join("artifacts"))?,
    };
    if !objects.is_local() {
        objects = objects.cached(&data_dir.join("cache"), config.artifact_cache.as_u64())?;
    }
    objects.ping().await?;
    Ok(objects)
}

impl Daemon {
    /// Everything that can go wrong with the settings goes wrong here, before any call is served.
    pub async fn open(config: &Config) -> Result<Self> {
        config.check()?;
        let (data_dir, store) = (config.storage.data_dir()?, config.storage.open(Opener::Daemon).await?);
        let (objects, directory) =
            (objects(config, &data_dir).await?, Directory::open(store.clone(), config.admin_token()?).await?);
        let keys = config.storage.witness_keys()?;
        let uploads =
            Uploads::new(store.clone(), objects, directory.clone(), keys, config.artifact_retention).await?;

        let registry = http::registry();
        let metrics = Metrics::new(&registry);
        let workshop = Arc::new(Workshop::new(
            &config.settings,
            config.devices.recruits(config.allow_plaintext)?,
            config.devices.patience.watchdog(),
            &registry,
            &metrics,
        )?);
        let queue = QueueConfig {
            workers: config.settings.concurrent_proofs(),
            max_queued: config.max_queued_jobs,
            retention: config.job_retention,
            lease: config.job_lease,
            max_attempts: config.job_attempts,
            ..QueueConfig::default()
        };
        let tokens = Tokens((config.auth == Auth::Tokens).then(|| directory.clone()));
        let api = Arc::new(State {
            queue: Queue::new(store.clone(), uploads.clone(), directory.clone(), queue, metrics),
            catalog: Catalog::new(store.clone(), uploads.clone(), directory.clone(), workshop.clone()),
            directory,
            disk: Disk::new(data_dir.clone(), &registry),
            lease: config.job_lease,
            store,
            uploads,
            workshop,
            max_upload_bytes: config.max_upload.as_u64().min(1 << 42),
            draining: Default::default(),
            stopping: Default::default(),
            under_way: Default::default(),
        });
        let ((grpc, address), (http, http_address)) =
            (bind("--listen", config.listen).await?, bind("--http", config.http).await?);
        if !address.ip().is_loopback() && config.tls.tls_cert.is_none() {
            tracing::warn!(
                "TLS is off beyond loopback, as was allowed, so the network must keep the calls secret"
            );
        }
        tracing::info!(
            version = env!("CARGO_PKG_VERSION"),
            grpc = %address,
            http = %http_address,
            data_dir = %data_dir.display(),
            cpu = api.workshop.pool.devices().first().map(|cpu| &*cpu.info.description),
            memory_budget = %bytesize::ByteSize(config.settings.machine.memory_budget()),
            "serving"
        );
        let server =
            config.max_connection_age.into_iter().fold(config.tls.server()?, Server::max_connection_age);
        Ok(Self {
            address,
            status: Status::new(api.clone(), config.access()),
            traces: config.collector()?.map(Exporter::start).transpose()?,
            api,
            server,
            tokens,
            registry,
            grpc,
            http,
            drain_timeout: config.drain_timeout,
        })
    }

    /// Serves until the first stop signal, then drains until the timeout or the second.
    pub async fn run(self, mut stop_signals: impl Stream<Item = ()> + Unpin) -> Result<()> {
        let Self { api, registry, .. } = self;
        let routes = http::daemon_routes(api.clone(), registry.clone()).merge(self.status.clone().routes());
        let http = tokio::spawn(
            axum::serve(self.http, routes.into_make_service_with_connect_info::<SocketAddr>()).into_future(),
        );
        let mut grpc = tokio::spawn(grpc::serve(self.server, self.grpc, self.tokens, api.clone(), registry));
        let (service, directory) = (Service(api.clone()), api.directory.clone());
        let validations =
            api.draining.clone().run_until_cancelled_owned(service.clone().resume_validations());
        let _upkeep = AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::join!(validations, directory.follow(), self.status.keep_history())
        }));
        let jobs = api.queue.clone().run(service, api.draining.clone(), api.stopping.clone());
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
        let traces = OptionFuture::from(self.traces.map(|traces| traces.flush(CLOSING_TIME)));
        let _ = timeout(CLOSING_TIME, async { tokio::join!(api.store.close(), traces) }).await;
        tracing::info!("stopped");
        Ok(())
    }
}
