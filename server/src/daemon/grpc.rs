//! The gRPC port: the services, health and reflection.

use std::{io, sync::Arc};

use futures::{Stream, TryStreamExt, stream};
use prometheus::Registry;
use proverd_proto::v1::{
    circuits_server, devices_server, jobs_server, pairings_server, prover_server, verifier_server,
};
use tokio::net::{TcpListener, TcpStream};
use tonic::transport::Server;
use tonic_health::{ServingStatus, server::HealthReporter};

use super::{authentication::Authentication, message_budget::MessageBudget, rpc_metrics::RpcMetrics};
use crate::service::{Service, State};

/// The services of the API that a daemon has.
const SERVED: [&str; 6] = [
    circuits_server::SERVICE_NAME,
    devices_server::SERVICE_NAME,
    jobs_server::SERVICE_NAME,
    pairings_server::SERVICE_NAME,
    prover_server::SERVICE_NAME,
    verifier_server::SERVICE_NAME,
];

type BoxError = Box<dyn std::error::Error + Send + Sync>;

fn reflection() -> tonic_reflection::server::Builder<'static> {
    let mut builder = tonic_reflection::server::Builder::configure()
        .register_encoded_file_descriptor_set(proverd_proto::DESCRIPTORS)
        .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET);
    for name in SERVED {
        builder = builder.with_service_name(name);
    }
    builder.with_service_name("grpc.health.v1.Health")
}

/// Accepts connections. It only borrows the listener, so that a second server can take over from the first.
fn connections(listener: &TcpListener) -> impl Stream<Item = io::Result<TcpStream>> {
    let accepted = stream::poll_fn(|context| listener.poll_accept(context).map(Some));
    accepted.map_ok(|(connection, _peer)| {
        let _ = connection.set_nodelay(true);
        connection
    })
}

/// Sets the health of each service, and of the whole server, whose name is empty.
async fn report_health(health: &HealthReporter, status: ServingStatus) {
    for name in SERVED.into_iter().chain([""]) {
        health.set_service_status(name, status).await;
    }
}

/// Serves the port. It returns once the daemon is stopping and its calls have ended.
pub async fn serve(
    server: Server,
    listener: TcpListener,
    authentication: Authentication,
    state: Arc<State>,
    registry: Registry,
) -> Result<(), BoxError> {
    let (health, health_service) = tonic_health::server::health_reporter();
    report_health(&health, ServingStatus::Serving).await;
    let service = Service(state.clone());
    let routes = server
        .layer(RpcMetrics::new(&registry, &SERVED))
        .layer(authentication)
        .layer(MessageBudget(state.runtime.message_memory.clone()))
        .add_service(health_service)
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?)
        .add_service(circuits_server::CircuitsServer::new(service.clone()))
        .add_service(devices_server::DevicesServer::new(service.clone()))
        .add_service(jobs_server::JobsServer::new(service.clone()))
        .add_service(pairings_server::PairingsServer::new(service.clone()))
        .add_service(prover_server::ProverServer::new(service.clone()))
        .add_service(verifier_server::VerifierServer::new(service));
    // When the drain begins, open connections are told to go away, so that clients take their next
    // calls to another replica. New ones are still served, for clients that have nowhere else to go.
    let drain_begins = async {
        state.draining.cancelled().await;
        report_health(&health, ServingStatus::NotServing).await;
    };
    let before_drain = routes.clone().serve_with_incoming_shutdown(connections(&listener), drain_begins);
    let during_drain = async {
        state.draining.cancelled().await;
        routes.serve_with_incoming_shutdown(connections(&listener), state.stopping.cancelled()).await
    };
    tokio::try_join!(biased; before_drain, during_drain)?;
    Ok(())
}
