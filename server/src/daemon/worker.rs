//! `proverd worker`: this machine's device, for the pools of daemons elsewhere. It stores nothing.

use std::{net::SocketAddr, path::PathBuf, sync::Arc};

use clap::Args;
use futures::{Stream, StreamExt};
use proverd_algebra::lanes::Isa;
use proverd_cpu::Cpu;
use proverd_engine::{Cores, Device};
use proverd_proto::v1::{
    ErrorReason,
    engine_server::{self, EngineServer},
};
use proverd_remote::Worker;
use sha2::{Digest, Sha256};
use tonic::{Request, transport::server::TcpIncoming};

use super::{
    auth::bearer_token,
    bind,
    config::{address, invalid, path},
    countermeasures::Hardening,
    devices::WORKER_TOKEN_VARIABLE,
    http,
    logging::Logging,
    rpc_metrics::RpcMetrics,
};
use crate::{
    problem::{Problem, Result},
    tls::{self, ServerTls},
    workshop::Machine,
};

#[derive(Args, Clone)]
pub struct WorkerConfig {
    /// The address for gRPC
    #[arg(long, env = "PROVERD_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:50052", value_parser = address)]
    listen: SocketAddr,

    /// The address for /metrics, /healthz and /readyz [default: none]
    #[arg(long, env = "PROVERD_HTTP", value_name = "ADDRESS", value_parser = address)]
    http: Option<SocketAddr>,

    /// The token that callers must show, unless PROVERD_WORKER_TOKEN holds it
    #[arg(long, env = "PROVERD_WORKER_TOKEN_FILE", value_name = "FILE", value_parser = path)]
    worker_token_file: Option<PathBuf>,

    #[command(flatten)]
    pub hardening: Hardening,

    #[command(flatten)]
    pub logging: Logging,

    #[command(flatten)]
    tls: ServerTls,

    #[command(flatten)]
    machine: Machine,
}

/// Serves the device, or else the CPU. It ends at once on a stop signal, since its callers do the work again elsewhere.
pub async fn run(
    config: &WorkerConfig,
    allow_plaintext: bool,
    device: Option<Arc<dyn Device>>,
    mut stop_signals: impl Stream<Item = ()> + Unpin,
) -> Result<()> {
    let token = tls::token(config.worker_token_file.as_deref(), WORKER_TOKEN_VARIABLE)?;
    match &token {
        None if config.tls.tls_client_ca.is_none() => {
            return Err(invalid(format!(
                "a worker serves only callers that it knows; give {WORKER_TOKEN_VARIABLE}, --worker-token-file or --tls-client-ca"
            )));
        }
        Some(token) => {
            tls::check_token_length("a worker's token", token)?;
            config.tls.check_for_tokens(config.listen, allow_plaintext)?;
        }
        None => {}
    }
    // Hashes are compared, so that the time taken says nothing of the token.
    let expected = token.map(Sha256::digest);
    let authenticate = move |request: Request<()>| match expected.is_none()
        || bearer_token(request.metadata().as_ref()).map(Sha256::digest) == expected
    {
        true => Ok(request),
        false => Err(Problem::new(ErrorReason::Unauthenticated, "this worker needs its token").into()),
    };
    let fault = |error: &dyn std::fmt::Display| Problem::new(ErrorReason::DeviceFault, error);
    let cores = Cores::new(config.machine.threads()).map_err(|error| fault(&error))?;
    let isa = config.machine.cpu_arithmetic.unwrap_or_else(Isa::best);
    let device = device.unwrap_or_else(|| Arc::new(Cpu::new(cores, isa)));
    let (server, (listener, address)) = (config.tls.server()?, bind("--listen", config.listen).await?);
    let (registry, mut http_address) = (http::registry(), None);
    if let Some(address) = config.http {
        let (listener, address) = bind("--http", address).await?;
        tokio::spawn(axum::serve(listener, http::worker_routes(registry.clone())).into_future());
        http_address = Some(address.to_string());
    }
    let mut server = server.layer(RpcMetrics::new(&registry, &[engine_server::SERVICE_NAME]));
    tracing::info!(version = env!("CARGO_PKG_VERSION"), grpc = %address, http = http_address, device = device.info().description, "serving");
    let engine =
        EngineServer::with_interceptor(Worker::new(device, config.machine.memory_budget()), authenticate);
    let routes = server.add_service(tonic_health::server::health_reporter().1).add_service(engine);
    tokio::select! {
        ended = routes.serve_with_incoming(TcpIncoming::from(listener).with_nodelay(Some(true))) => ended.map_err(|error| fault(&error)),
        _ = stop_signals.next() => Ok(()),
    }
}
