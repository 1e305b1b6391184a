//! The gRPC port: the services, health, reflection and the JSON calls.

use std::sync::Arc;

use prometheus::Registry;
use proverd_proto::v1::{
    circuits_server, devices_server, jobs_server, pairings_server, prover_server, verifier_server,
};
use tonic::service::Routes;
use tonic_health::{ServingStatus, server::HealthReporter};
use tower::ServiceBuilder;

use super::{
    authentication::Authentication,
    deadline::WithDeadlines,
    grpc_port::GrpcPort,
    json::{self, BrowserRules, Entrance},
    listener::Handler,
    message_budget::MessageBudget,
    rpc_metrics::RpcMetrics,
};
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

/// Sets the health of each service, and of the whole server, whose name is empty.
async fn report_health(health: &HealthReporter, status: ServingStatus) {
    for name in SERVED.into_iter().chain([""]) {
        health.set_service_status(name, status).await;
    }
}

/// Reports the daemon as serving whenever its database works, once it has its circuits. It never returns.
async fn follow_database(state: &State, health: &HealthReporter) {
    state.started.cancelled().await;
    let mut changes = state.store.health_changes();
    loop {
        let is_up = changes.borrow_and_update().is_up();
        let status = if is_up { ServingStatus::Serving } else { ServingStatus::NotServing };
        report_health(health, status).await;
        let _ = changes.changed().await;
    }
}

/// Serves the port. It returns once the daemon is stopping and its calls have ended.
pub async fn serve(
    port: GrpcPort,
    authentication: Authentication,
    browser_rules: BrowserRules,
    state: Arc<State>,
    registry: Registry,
) -> Result<(), BoxError> {
    let (health, health_service) = tonic_health::server::health_reporter();
    let at_first =
        if state.started.is_cancelled() { ServingStatus::Serving } else { ServingStatus::NotServing };
    report_health(&health, at_first).await;
    let service = Service(state.clone());
    let routes = Routes::new(health_service)
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?)
        .add_service(circuits_server::CircuitsServer::new(service.clone()))
        .add_service(devices_server::DevicesServer::new(service.clone()))
        .add_service(jobs_server::JobsServer::new(service.clone()))
        .add_service(pairings_server::PairingsServer::new(service.clone()))
        .add_service(prover_server::ProverServer::new(service.clone()))
        .add_service(verifier_server::VerifierServer::new(service.clone()));
    let layered = ServiceBuilder::new()
        .layer(RpcMetrics::new(&registry, &SERVED))
        .layer_fn(WithDeadlines)
        .layer(authentication)
        .layer(MessageBudget::new(state.runtime.message_memory.clone()))
        .service(json::dispatch(service, Handler::new(routes.prepare())));
    let handler = Entrance { layers: Handler::new(layered), browser_rules }.into_handler();

    // When the drain begins, open connections are told to go away, so that clients take their next
    // calls to another replica. New ones are still served, for clients that have nowhere else to go.
    let before_drain = port.serve(handler.clone(), &state.draining);
    let during_drain = async {
        state.draining.run_until_cancelled(follow_database(&state, &health)).await;
        report_health(&health, ServingStatus::NotServing).await;
        port.serve(handler, &state.stopping).await;
    };
    tokio::join!(biased; during_drain, before_drain);
    Ok(())
}
