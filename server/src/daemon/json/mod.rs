//! JSON over HTTP, on the gRPC port.
//!
//! A JSON call passes through the same layers as a gRPC call, under the path of the method that does the same work.
//! [`Entrance`] stands outside those layers: it gives the call that path, and turns its status into HTTP's.
//! [`dispatch`] stands inside them, and hands the call to its handler.

mod browsers;
mod early_answer;
mod reply;
mod route;

use std::{convert::Infallible, sync::Arc};

use http::{Method, Request, Response, Uri, Version, header::CONTENT_TYPE};
use tonic::{Status, body::Body};
use tower::{ServiceExt, service_fn};

pub use self::browsers::BrowserRules;
use super::listener::Handler;
use crate::service::{JsonCall, Service};

/// What every request to the daemon's gRPC port meets first.
pub struct Entrance {
    /// The layers, and within them [`dispatch`].
    pub layers: Handler,
    /// Which web pages may call.
    pub browser_rules: BrowserRules,
}

impl Entrance {
    /// Returns the handler of the port.
    pub fn into_handler(self) -> Handler {
        let entrance = Arc::new(self);
        Handler::new(service_fn(move |request| entrance.clone().answer(request)))
    }

    async fn answer(self: Arc<Self>, request: Request<Body>) -> Result<Response<Body>, Infallible> {
        if is_grpc(&request) {
            return self.layers.clone().oneshot(request).await;
        }
        let request = early_answer::allow(request);
        let invited_origin = match self.browser_rules.check(&request) {
            Ok(origin) => origin,
            Err(problem) => return Ok(reply::failure(&problem)),
        };
        let mut response = if invited_origin.is_some() && request.method() == Method::OPTIONS {
            browsers::preflight_answer()
        } else {
            self.answer_json(request).await
        };
        if let Some(origin) = invited_origin {
            browsers::let_origin_read(&mut response, origin);
        }
        Ok(response)
    }

    async fn answer_json(&self, mut request: Request<Body>) -> Response<Body> {
        let call = match route::read(&request) {
            Ok(call) => call,
            Err(route::Unrouted::WrongMethod(allowed)) => return reply::wrong_method(allowed),
            Err(route::Unrouted::Refused(problem)) => return reply::failure(&problem),
        };
        *request.uri_mut() = Uri::from_static(call.grpc_path());
        request.extensions_mut().insert(call);
        let Ok(response) = self.layers.clone().oneshot(request).await;
        reply::out_of_layers(response).await
    }
}

/// A web page cannot send this type of content to another origin without a preflight, which is not gRPC.
fn is_grpc(request: &Request<Body>) -> bool {
    let content_type = request.headers().get(CONTENT_TYPE);
    request.version() == Version::HTTP_2
        && content_type.is_some_and(|name| name.as_bytes().starts_with(b"application/grpc"))
}

/// Returns what answers a call that has passed the layers: `service` if it is JSON, and otherwise `grpc`.
pub fn dispatch(service: Service, grpc: Handler) -> Handler {
    Handler::new(service_fn(move |mut request: Request<Body>| {
        let service = service.clone();
        let grpc = grpc.clone();
        async move {
            let Some(call) = request.extensions_mut().remove::<JsonCall>() else {
                return grpc.oneshot(request).await;
            };
            // The handler reads the body from the call's inbox.
            let head = tonic::Request::from_http(request.map(drop));
            Ok(match service.answer_json(call, head).await {
                Ok(answer) => reply::into_layers(&answer),
                Err(problem) => Status::from(problem).into_http(),
            })
        }
    }))
}
