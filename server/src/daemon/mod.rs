//! The daemon's life: check the settings, open the state, serve, drain.

mod authentication;
mod connections;
mod deadline;
mod descriptors;
mod grpc;
mod grpc_port;
mod http;
mod json;
mod listener;
mod message_budget;
mod methods;
mod open_calls;
mod replies;
mod rpc_metrics;
mod state;
mod trimming;
pub mod worker;

use std::{fmt::Debug, future::pending, net::SocketAddr, sync::Arc, time::Duration};

use bytesize::ByteSize;
use futures::{Stream, StreamExt};
use prometheus::Registry;
use proverd_proto::v1::ErrorReason;
use proverd_scheduler::as_upkeep;
use tokio::{
    select,
    task::JoinError,
    time::{sleep, timeout},
};
use tokio_util::task::AbortOnDropHandle;

use self::{
    authentication::Authentication,
    grpc_port::{GrpcPort, Versions},
    http::NameReaders,
    json::BrowserRules,
    listener::Listener,
};
use crate::{
    auth::Access,
    config::{DeclaredCircuit, ServeConfig},
    disk::Disk,
    problem::{Problem, Result},
    service::{Service, State},
    status::StatusPage,
    traces::Exporter,
};

/// The time after the drain for jobs to be handed back, and for last replies to be sent.
const CLOSING_TIME: Duration = Duration::from_secs(2);

/// A daemon that has opened its state and its ports, and answers calls once it is [run](Self::run).
pub struct Daemon {
    /// The address of the gRPC port.
    pub address: SocketAddr,
    state: Arc<State>,
    disk: Arc<Disk>,
    authentication: Authentication,
    browser_rules: BrowserRules,
    name_readers: NameReaders,
    registry: Registry,
    status_page: Arc<StatusPage>,
    traces: Option<Exporter>,
    grpc_port: GrpcPort,
    http_listener: Listener,
    declared_circuits: Vec<DeclaredCircuit>,
    drain_timeout: Duration,
    memory_budget: u64,
}

impl Daemon {
    /// Checks the settings, and opens the state and the ports.
    ///
    /// Everything that can go wrong with the settings goes wrong here, before any call is served.
    pub async fn open(config: &ServeConfig) -> Result<Self> {
        config.check()?;
        let data_dir = config.storage.data_dir()?;
        let registry = http::registry();
        let state = Arc::new(state::open(config, &data_dir, &registry).await?);
        let disk = Arc::new(Disk::new(data_dir.clone(), &registry));

        let memory_budget = config.computing.runtime_settings().machine.memory_budget();
        let max_age = config.max_connection_age;
        let grpc_port =
            GrpcPort::open(config.listen, Versions::Http1And2, &config.tls, max_age, memory_budget).await?;
        let address = grpc_port.address();
        let http_listener = Listener::for_http(config.http).await?;
        if !address.ip().is_loopback() && !config.tls.is_on() {
            tracing::warn!(
                "TLS is off beyond loopback, as was allowed, so the network must keep the calls secret"
            );
        }
        tracing::info!(
            version = env!("CARGO_PKG_VERSION"),
            grpc = %address,
            http = %http_listener.address(),
            data_dir = %data_dir.display(),
            cpu = state.runtime.pool.devices().first().map(|cpu| &*cpu.info.description),
            memory_budget = %ByteSize(memory_budget),
            "serving"
        );

        let authentication = match config.access() {
            Access::Tokens => Authentication::Tokens(state.directory.clone()),
            Access::Open | Access::Certificates => Authentication::None,
        };
        let browser_rules = BrowserRules {
            invited_origins: config.allow_origin.clone(),
            needs_loopback_host: address.ip().is_loopback() && config.access() == Access::Open,
        };
        let status_page = Arc::new(StatusPage::new(state.clone(), disk.clone(), config.access()));
        let traces = config.collector()?.map(Exporter::start).transpose()?;
        Ok(Self {
            address,
            state,
            disk,
            authentication,
            browser_rules,
            name_readers: NameReaders { access: config.access(), token: config.metrics_token()? },
            registry,
            status_page,
            traces,
            grpc_port,
            http_listener,
            declared_circuits: config.circuit.clone(),
            drain_timeout: config.drain_timeout,
            memory_budget,
        })
    }

    /// Serves until the first stop signal, then drains until the timeout or the second.
    ///
    /// It also drains, and then fails, if a declared circuit is refused.
    pub async fn run(self, mut stop_signals: impl Stream<Item = ()> + Unpin) -> Result<()> {
        let Self { state, registry, status_page, .. } = self;

        let probes = http::daemon_routes(state.clone(), self.disk, registry.clone(), self.name_readers);
        let routes = probes.merge(status_page.clone().routes());
        let http = tokio::spawn(self.http_listener.serve_http(routes));

        let grpc =
            grpc::serve(self.grpc_port, self.authentication, self.browser_rules, state.clone(), registry);
        let mut grpc = tokio::spawn(grpc);

        let upkeep = as_upkeep(upkeep(state.clone(), status_page, self.memory_budget));
        let _upkeep = AbortOnDropHandle::new(tokio::spawn(upkeep));

        let executor = Service(state.clone());
        let jobs = state.queue.clone().run(executor, state.draining.clone(), state.stopping.clone());
        let mut jobs = tokio::spawn(state.under_way.track_future(jobs));

        let ended = select! {
            _ = stop_signals.next() => Ok(()),
            refusal = register_declared(&state, &self.declared_circuits) => Err(refusal),
            ended = &mut grpc => return Err(stopped_early("the gRPC server", ended)),
            ended = &mut jobs => return Err(stopped_early("the job queue", ended)),
        };

        drain(&state, self.drain_timeout, stop_signals).await;
        state.stopping.cancel();
        let tasks_ended = async {
            let _ = jobs.await;
            let _ = grpc.await;
        };
        let _ = timeout(CLOSING_TIME, tasks_ended).await;
        http.abort();
        let _ = timeout(CLOSING_TIME, close(&state, self.traces)).await;
        tracing::info!("stopped");
        ended
    }
}

/// Makes the daemon ready once it has these circuits. It returns only if one is refused.
async fn register_declared(state: &Arc<State>, circuits: &[DeclaredCircuit]) -> Problem {
    if let Err(refusal) = Service(state.clone()).register_declared(circuits).await {
        return refusal;
    }
    state.started.cancel();
    pending().await
}

/// Does the work that no call asks for: validations that were left over, trimming the heap, and keeping tokens,
/// tenants, the health of the database and the devices, and the status page's history current.
async fn upkeep(state: Arc<State>, status_page: Arc<StatusPage>, memory_budget: u64) {
    let validations = Service(state.clone()).resume_validations();
    let validations = state.draining.run_until_cancelled(validations);
    tokio::join!(
        validations,
        state.directory.follow(),
        state.store.follow_health(),
        state.runtime.pool.watch_for_absences(),
        trimming::keep_within(memory_budget),
        status_page.keep_history()
    );
}

/// Starts no more proofs, and waits for those under way until the time is up or a stop signal comes.
async fn drain(state: &State, time: Duration, mut stop_signals: impl Stream<Item = ()> + Unpin) {
    tracing::info!("draining");
    state.draining.cancel();
    state.under_way.close();
    select! {
        () = state.under_way.wait() => {}
        () = sleep(time) => tracing::warn!("the drain timed out; running jobs go back to the queue"),
        Some(()) = stop_signals.next() => tracing::warn!("stopping at once; running jobs go back to the queue"),
    }
}

/// Closes the database while the last spans are sent.
async fn close(state: &State, traces: Option<Exporter>) {
    let flush_traces = async {
        if let Some(traces) = traces {
            traces.flush(CLOSING_TIME).await;
        }
    };
    tokio::join!(state.store.close(), flush_traces);
}

/// Describes the end of a task that should have run for as long as the daemon.
fn stopped_early(task: &str, ended: Result<impl Debug, JoinError>) -> Problem {
    let message = format!("{task} stopped: {ended:?}");
    match ended {
        Ok(_) => Problem::new(ErrorReason::DeviceFault, message),
        Err(_) => Problem::internal(message),
    }
}
