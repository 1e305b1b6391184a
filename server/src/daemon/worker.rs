//! `proverd worker`: this machine's device, for the pools of daemons elsewhere. It stores nothing.

use std::{fmt::Display, net::SocketAddr, sync::Arc};

use futures::{Stream, StreamExt};
use prometheus::Registry;
use proverd_cpu::Cpu;
use proverd_engine::{Cores, Device};
use proverd_proto::v1::{
    ErrorReason,
    engine_server::{self, EngineServer},
};
use proverd_remote::Worker;
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;
use tonic::{
    Request, Status,
    service::{Interceptor, Routes},
};
use tower::Layer;

use super::{
    deadline::WithDeadlines,
    grpc_port::{GrpcPort, Versions},
    http,
    listener::{Handler, Listener},
    rpc_metrics::RpcMetrics,
};
use crate::{
    auth::bearer_token,
    config::WorkerConfig,
    problem::{Problem, Result},
};

/// Serves the device, or else the CPU.
///
/// It ends at once on a stop signal, since its callers do the work again elsewhere.
pub async fn run(
    config: &WorkerConfig,
    allow_plaintext: bool,
    device: Option<Arc<dyn Device>>,
    mut stop_signals: impl Stream<Item = ()> + Unpin,
) -> Result<()> {
    let token_check = TokenCheck::new(config.token(allow_plaintext)?);
    let machine = config.machine.runtime_machine();
    let cores = Cores::new(machine.threads()).map_err(fault)?;
    let device = device.unwrap_or_else(|| Arc::new(Cpu::new(cores, machine.isa())));

    let port =
        GrpcPort::open(config.listen, Versions::Http2, &config.tls, None, machine.memory_budget()).await?;
    let registry = http::registry();
    let http_address = match config.http {
        Some(address) => Some(start_http(address, registry.clone()).await?),
        None => None,
    };
    let metrics = RpcMetrics::new(&registry, &[engine_server::SERVICE_NAME]);
    tracing::info!(
        version = env!("CARGO_PKG_VERSION"),
        grpc = %port.address(),
        http = http_address.map(|address| address.to_string()),
        device = device.info().description,
        "serving"
    );

    let worker = Worker::new(device, machine.memory_budget());
    let (_, health) = tonic_health::server::health_reporter();
    let routes = Routes::new(health).add_service(EngineServer::with_interceptor(worker, token_check));
    let handler = Handler::new(metrics.layer(WithDeadlines(routes.prepare())));
    let never = CancellationToken::new();
    tokio::select! {
        () = port.serve(handler, &never) => {}
        _ = stop_signals.next() => {}
    }
    Ok(())
}

/// Serves metrics and probes in the background, and returns the address that was bound.
async fn start_http(address: SocketAddr, registry: Registry) -> Result<SocketAddr> {
    let listener = Listener::for_http(address).await?;
    let bound = listener.address();
    tokio::spawn(listener.serve_http(http::worker_routes(registry)));
    Ok(bound)
}

fn fault(error: impl Display) -> Problem {
    Problem::new(ErrorReason::DeviceFault, error)
}

/// Refuses a call that lacks the worker's token, if the worker has one.
#[derive(Clone)]
struct TokenCheck {
    /// Hashes are compared, so that the time taken says nothing of the token.
    expected_hash: Option<[u8; 32]>,
}

impl TokenCheck {
    fn new(token: Option<String>) -> Self {
        Self { expected_hash: token.as_deref().map(hash) }
    }
}

impl Interceptor for TokenCheck {
    fn call(&mut self, request: Request<()>) -> Result<Request<()>, Status> {
        let Some(expected) = self.expected_hash else { return Ok(request) };
        let shown = bearer_token(request.metadata().as_ref()).map(hash);
        if shown != Some(expected) {
            return Err(Problem::new(ErrorReason::Unauthenticated, "this worker needs its token").into());
        }
        Ok(request)
    }
}

fn hash(token: &str) -> [u8; 32] {
    Sha256::digest(token).into()
}
