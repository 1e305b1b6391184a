//! Keeps web pages from a daemon that did not invite them, and answers those that it did as CORS has it.

use http::{
    HeaderValue, Request, Response, StatusCode,
    header::{
        ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
        ACCESS_CONTROL_EXPOSE_HEADERS, ACCESS_CONTROL_MAX_AGE, HOST, ORIGIN, VARY,
    },
    uri::Authority,
};
use proverd_client::transport::is_loopback_host;
use proverd_proto::v1::ErrorReason;
use tonic::body::Body;

use crate::problem::{Problem, Result};

/// Which requests may have come from a web page.
pub struct BrowserRules {
    /// The origins of `--allow-origin`, as browsers write them.
    pub invited_origins: Vec<String>,
    /// Whether nothing but loopback guards the daemon. A page can then point a name of its own at it.
    pub needs_loopback_host: bool,
}

impl BrowserRules {
    /// Refuses a request from a page that was not invited. Returns the origin of one that was.
    pub fn check<B>(&self, request: &Request<B>) -> Result<Option<HeaderValue>> {
        if self.needs_loopback_host && !names_only_loopback(request) {
            return Err(Problem::new(
                ErrorReason::PermissionDenied,
                "this daemon has no authentication, so it answers only to localhost and loopback addresses; \
                 behind a proxy, serve with --auth tokens",
            ));
        }
        let Some(origin) = request.headers().get(ORIGIN) else { return Ok(None) };
        if !self.invited_origins.iter().any(|invited| origin == invited) {
            let message = "a web page may call this daemon only if --allow-origin names the page's origin";
            return Err(Problem::new(ErrorReason::PermissionDenied, message));
        }
        Ok(Some(origin.clone()))
    }
}

/// HTTP/1 names the host in a header, and HTTP/2 in the request's target.
fn names_only_loopback<B>(request: &Request<B>) -> bool {
    let is_loopback = |authority: &Authority| is_loopback_host(&authority.host().to_ascii_lowercase());
    let mut headers = request.headers().get_all(HOST).iter();
    request.uri().authority().is_none_or(is_loopback)
        && headers.all(|host| Authority::try_from(host.as_bytes()).is_ok_and(|host| is_loopback(&host)))
}

/// Returns the answer to an invited page that asks what it may send.
pub fn preflight_answer() -> Response<Body> {
    let mut response = Response::new(Body::empty());
    *response.status_mut() = StatusCode::NO_CONTENT;
    for (name, value) in [
        (ACCESS_CONTROL_ALLOW_METHODS, "GET, POST"),
        (
            ACCESS_CONTROL_ALLOW_HEADERS,
            "authorization, content-type, idempotency-key, traceparent, tracestate",
        ),
        (ACCESS_CONTROL_MAX_AGE, "600"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Lets the invited page at `origin` read the response.
pub fn let_origin_read(response: &mut Response<Body>, origin: HeaderValue) {
    let headers = response.headers_mut();
    headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    headers.insert(ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("retry-after"));
    headers.insert(VARY, HeaderValue::from_static("origin"));
}
