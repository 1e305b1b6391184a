//! The status page of one replica. It reads only what is in memory, so it works while the database does not.

mod history;
mod report;
mod viewer;

use std::{net::SocketAddr, sync::Arc};

use axum::{
    Router,
    extract::{self, ConnectInfo},
    middleware::map_response,
    response::{IntoResponse, Response},
    routing::get,
};
use http::{HeaderMap, HeaderValue, StatusCode, header};

use self::history::History;
pub use self::viewer::Access;
use crate::service::State;

/// The last two make the browser refuse any string as markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

const FILES: [(&str, &str, &str); 4] = [
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/status.js", "text/javascript; charset=utf-8", include_str!("page/status.js")),
    ("/status.css", "text/css; charset=utf-8", include_str!("page/status.css")),
    ("/icon.svg", "image/svg+xml", include_str!("page/icon.svg")),
];

pub struct Status {
    api: Arc<State>,
    access: Access,
    history: History,
}

impl Status {
    pub fn new(api: Arc<State>, access: Access) -> Arc<Self> {
        Arc::new(Self { api, access, history: History::default() })
    }

    /// Never returns.
    pub async fn keep_history(self: Arc<Self>) {
        self.history.follow(&self.api.workshop).await
    }

    pub fn routes(self: Arc<Self>) -> Router {
        let files = FILES.into_iter().fold(Router::new(), |routes, (path, kind, text)| {
            routes.route(path, get(async move || ([(header::CONTENT_TYPE, kind)], text)))
        });
        files.route("/status.json", get(report).with_state(self)).layer(map_response(with_policy))
    }
}

async fn with_policy(mut response: Response) -> Response {
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

async fn report(
    extract::State(status): extract::State<Arc<Status>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
) -> Response {
    match status.access.viewer(&status.api.directory, peer, &headers).await {
        Some(viewer) => {
            ([(header::CONTENT_TYPE, "application/json")], report::write(&status, &viewer).to_string())
                .into_response()
        }
        None => {
            (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], "the token is not known\n")
                .into_response()
        }
    }
}
