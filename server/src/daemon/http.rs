//! The HTTP port's metrics and probes.

use std::sync::Arc;

use axum::{Router, routing::get};
use http::{StatusCode, header::CONTENT_TYPE};
use prometheus::{IntGauge, IntGaugeVec, Opts, Registry, TEXT_FORMAT, TextEncoder};
use proverd_scheduler::register;

use crate::{disk::Disk, health::Health, service::State};

/// Returns a new registry, with the metrics that every process has.
pub fn registry() -> Registry {
    let registry = Registry::new();
    #[cfg(target_os = "linux")]
    let _ = registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()));
    let build =
        Opts::new("proverd_build_info", "Always 1.").const_label("version", env!("CARGO_PKG_VERSION"));
    register(&registry, IntGauge::with_opts(build)).set(1);
    registry
}

/// Returns `/metrics` and `/healthz`. `before_scrape` updates the metrics that are measured on demand.
fn common_routes(registry: Registry, before_scrape: impl Fn() + Clone + Send + Sync + 'static) -> Router {
    let metrics = async move || {
        before_scrape();
        match TextEncoder::new().encode_to_string(&registry.gather()) {
            Ok(text) => Ok(([(CONTENT_TYPE, TEXT_FORMAT)], text)),
            Err(error) => Err((StatusCode::INTERNAL_SERVER_ERROR, error.to_string())),
        }
    };
    Router::new().route("/metrics", get(metrics)).route("/healthz", get(async || "alive\n"))
}

/// Returns a daemon's `/metrics`, `/healthz` and `/readyz`.
pub fn daemon_routes(state: Arc<State>, disk: Arc<Disk>, registry: Registry) -> Router {
    let health =
        Opts::new("proverd_health", "1 for the state that the status page shows, and 0 for the others.");
    let health_gauges = register(&registry, IntGaugeVec::new(health, &["state"]));
    let measure = {
        let state = state.clone();
        let disk = disk.clone();
        move || {
            state.runtime.pool.update_metrics();
            state.runtime.metrics.set_database_up(state.store.health().is_up());
            disk.update_metrics();
            let present = Health::of(&state, &disk);
            for health in Health::ALL {
                health_gauges.with_label_values(&[health.name()]).set((health == present).into());
            }
        }
    };
    let readiness = async move || readiness(Health::of(&state, &disk));
    common_routes(registry, measure).route("/readyz", get(readiness))
}

/// Returns a worker's `/metrics`, `/healthz` and `/readyz`.
pub fn worker_routes(registry: Registry) -> Router {
    common_routes(registry, || ()).route("/readyz", get(async || "ready\n"))
}

fn readiness(health: Health) -> (StatusCode, String) {
    match health {
        Health::Serving => (StatusCode::OK, "ready\n".into()),
        _ if health.is_ready() => (StatusCode::OK, format!("ready, {}\n", health.name())),
        _ => (StatusCode::SERVICE_UNAVAILABLE, format!("{}\n", health.name())),
    }
}
