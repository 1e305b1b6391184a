//! The gRPC port: the services, health and reflection.

use std::{io, sync::Arc};

use futures::{Stream, TryStreamExt, stream};
use prometheus::Registry;
use proverd_proto::v1::{
    circuits_server, devices_server, jobs_server, pairings_server, prover_server, verifier_server,
};
use tokio::net::{TcpListener, TcpStream};
use tonic::transport::Server;
use tonic_health::ServingStatus;

use super::{auth::Tokens, message_budget::MessageBudget, rpc_metrics::RpcMetrics};
use crate::service::{Service, State};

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
    let builder = tonic_reflection::server::Builder::configure()
        .register_encoded_file_descriptor_set(proverd_proto::DESCRIPTORS)
        .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET);
    SERVED
        .into_iter()
        .chain(["grpc.health.v1.Health"])
        .fold(builder, |builder, name| builder.with_service_name(name))
}

fn connections(listener: &TcpListener) -> impl Stream<Item = io::Result<TcpStream>> {
    stream::poll_fn(|context| listener.poll_accept(context).map(Some))
        .map_ok(|(connection, _)| connection)
        .inspect_ok(|connection| drop(connection.set_nodelay(true)))
}

/// Returns once the daemon is stopping and its calls have ended.
pub async fn serve(
    server: Server,
    listener: TcpListener,
    tokens: Tokens,
    api: Arc<State>,
    registry: Registry,
) -> Result<(), BoxError> {
    let (health, health_service) = tonic_health::server::health_reporter();
    let report = async |status| {
        for name in SERVED.into_iter().chain([""]) {
            health.set_service_status(name, status).await;
        }
    };
    report(ServingStatus::Serving).await;
    let routes = server
        .layer(RpcMetrics::new(&registry, &SERVED))
        .layer(tokens)
        .layer(MessageBudget(api.workshop.messages.clone()))
        .add_service(health_service)
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?)
        .add_service(circuits_server::CircuitsServer::new(Service(api.clone())))
        .add_service(devices_server::DevicesServer::new(Service(api.clone())))
        .add_service(jobs_server::JobsServer::new(Service(api.clone())))
        .add_service(pairings_server::PairingsServer::new(Service(api.clone())))
        .add_service(prover_server::ProverServer::new(Service(api.clone())))
        .add_service(verifier_server::VerifierServer::new(Service(api.clone())));
    // When the drain begins, open connections are told to go away, so that clients take their next
    // calls to another replica. New ones are still served, for clients that have nowhere else to go.
    let drain = async {
        api.draining.cancelled().await;
        report(ServingStatus::NotServing).await;
    };
    let before = routes.clone().serve_with_incoming_shutdown(connections(&listener), drain);
    let during = async {
        api.draining.cancelled().await;
        routes.serve_with_incoming_shutdown(connections(&listener), api.stopping.cancelled()).await
    };
    tokio::try_join!(biased; before, during)?;
    Ok(())
}
