//! The HTTP port's metrics and probes.

use std::{net::SocketAddr, sync::Arc};

use axum::{Router, extract::ConnectInfo, routing::get};
use http::{HeaderMap, StatusCode, header::CONTENT_TYPE};
use prometheus::{IntGauge, IntGaugeVec, Opts, Registry, TEXT_FORMAT, TextEncoder, proto::MetricFamily};
use proverd_scheduler::{TokenHash, register};

use crate::{
    auth::{Access, bearer_token, is_local},
    disk::Disk,
    health::Health,
    service::State,
};

/// Which scrapers are shown the names of tenants and circuits.
#[derive(Clone)]
pub struct NameReaders {
    /// How the daemon knows its callers. If it is open, a scraper on its own host is one of them.
    pub access: Access,
    /// The hash of the metrics token.
    pub token: Option<TokenHash>,
}

impl NameReaders {
    fn include(&self, peer: SocketAddr, headers: &HeaderMap) -> bool {
        let has_token = self.token.is_some() && bearer_token(headers).map(TokenHash::of) == self.token;
        has_token || (self.access == Access::Open && is_local(peer, headers))
    }
}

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

/// Returns `/metrics` and `/healthz`. `gather` gives the metrics for a scraper's address and headers.
fn common_routes(
    gather: impl Fn(SocketAddr, &HeaderMap) -> Vec<MetricFamily> + Clone + Send + Sync + 'static,
) -> Router {
    let metrics =
        async move |ConnectInfo(peer): ConnectInfo<SocketAddr>, headers: HeaderMap| match TextEncoder::new()
            .encode_to_string(&gather(peer, &headers))
        {
            Ok(text) => Ok(([(CONTENT_TYPE, TEXT_FORMAT)], text)),
            Err(error) => Err((StatusCode::INTERNAL_SERVER_ERROR, error.to_string())),
        };
    Router::new().route("/metrics", get(metrics)).route("/healthz", get(async || "alive\n"))
}

/// Returns a daemon's `/metrics`, `/healthz` and `/readyz`.
pub fn daemon_routes(
    state: Arc<State>,
    disk: Arc<Disk>,
    registry: Registry,
    name_readers: NameReaders,
) -> Router {
    let health =
        Opts::new("proverd_health", "1 for the state that the status page shows, and 0 for the others.");
    let health_gauges = register(&registry, IntGaugeVec::new(health, &["state"]));
    let gather = {
        let state = state.clone();
        let disk = disk.clone();
        move |peer, headers: &HeaderMap| {
            state.runtime.pool.update_metrics();
            state.runtime.metrics.set_database_up(state.store.health().is_up());
            disk.update_metrics();
            let present = Health::of(&state, &disk);
            for health in Health::ALL {
                health_gauges.with_label_values(&[health.name()]).set((health == present).into());
            }
            let mut families = registry.gather();
            if name_readers.include(peer, headers) {
                families.extend(state.journal.usage.gather());
            }
            families
        }
    };
    let readiness = async move || readiness(Health::of(&state, &disk));
    common_routes(gather).route("/readyz", get(readiness))
}

/// Returns a worker's `/metrics`, `/healthz` and `/readyz`.
pub fn worker_routes(registry: Registry) -> Router {
    common_routes(move |_, _| registry.gather()).route("/readyz", get(async || "ready\n"))
}

fn readiness(health: Health) -> (StatusCode, String) {
    match health {
        Health::Serving => (StatusCode::OK, "ready\n".into()),
        _ if health.is_ready() => (StatusCode::OK, format!("ready, {}\n", health.name())),
        _ => (StatusCode::SERVICE_UNAVAILABLE, format!("{}\n", health.name())),
    }
}
