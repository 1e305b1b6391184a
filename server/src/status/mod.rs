//! The status page of one replica. All but its list of circuits is in memory, so it works while the database does not.

mod circuits;
mod explanations;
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

use self::{history::History, report::Report, viewer::Viewer};
use crate::{auth::Access, disk::Disk, service::State};

/// The page's content security policy. The last two rules make the browser refuse any string as markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

/// The path, the content type and the text of each of the page's files.
const FILES: [(&str, &str, &str); 4] = [
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/status.js", "text/javascript; charset=utf-8", include_str!("page/status.js")),
    ("/status.css", "text/css; charset=utf-8", include_str!("page/status.css")),
    ("/icon.svg", "image/svg+xml", include_str!("page/icon.svg")),
];

/// The status page, with all that it reports on.
pub struct StatusPage {
    state: Arc<State>,
    disk: Arc<Disk>,
    access: Access,
    history: History,
}

impl StatusPage {
    /// Makes the page. `access` decides which names a visitor sees.
    pub fn new(state: Arc<State>, disk: Arc<Disk>, access: Access) -> Self {
        Self { state, disk, access, history: History::default() }
    }

    /// Samples throughput and load for the page's charts. It never returns.
    pub async fn keep_history(&self) {
        self.history.follow(&self.state).await
    }

    /// Returns the routes of the page's files and of `/status.json`, which need the peer's address.
    pub fn routes(self: Arc<Self>) -> Router {
        let mut routes = Router::new();
        for (path, content_type, text) in FILES {
            routes = routes.route(path, get(async move || ([(header::CONTENT_TYPE, content_type)], text)));
        }
        routes.route("/status.json", get(status_json).with_state(self)).layer(map_response(with_policy))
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

async fn status_json(
    extract::State(page): extract::State<Arc<StatusPage>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
) -> Response {
    let Some(viewer) = Viewer::identify(page.access, &page.state.directory, peer, &headers).await else {
        let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
        return (StatusCode::UNAUTHORIZED, challenge, "the token is not known\n").into_response();
    };
    let circuits = match &viewer.tenant {
        Some(tenant) => circuits::of_tenant(&page.state, tenant).await,
        None => None,
    };
    let report =
        Report { state: &page.state, disk: &page.disk, history: &page.history, access: page.access, viewer };
    ([(header::CONTENT_TYPE, "application/json")], report.to_json(circuits).to_string()).into_response()
}
