//! The HTTP port's metrics and probes.

use std::sync::Arc;

use axum::{Router, extract::State, routing::get};
use http::{StatusCode, header::CONTENT_TYPE};
use prometheus::{IntGauge, Opts, Registry, TEXT_FORMAT, TextEncoder};
use proverd_scheduler::register;

type Api = Arc<crate::service::State>;

/// With the metrics that every process has.
pub fn registry() -> Registry {
    let registry = Registry::new();
    #[cfg(target_os = "linux")]
    let _ = registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()));
    let build =
        Opts::new("proverd_build_info", "Always 1.").const_label("version", env!("CARGO_PKG_VERSION"));
    register(&registry, IntGauge::with_opts(build)).set(1);
    registry
}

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

pub fn daemon_routes(api: Api, registry: Registry) -> Router {
    let measured = api.clone();
    let measure = move || {
        measured.workshop.pool.update_metrics();
        measured.disk.measure();
    };
    common_routes(registry, measure).route("/readyz", get(readiness).with_state(api))
}

pub fn worker_routes(registry: Registry) -> Router {
    common_routes(registry, || ()).route("/readyz", get(async || "ready\n"))
}

async fn readiness(State(api): State<Api>) -> (StatusCode, &'static str) {
    if api.draining.is_cancelled() {
        (StatusCode::SERVICE_UNAVAILABLE, "draining\n")
    } else if api.store.ping().await.is_err() {
        (StatusCode::SERVICE_UNAVAILABLE, "the database does not answer\n")
    } else {
        (StatusCode::OK, "ready\n")
    }
}
