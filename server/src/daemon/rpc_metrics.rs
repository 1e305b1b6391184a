//! Counts, times and traces every call, streams included, by its method and its final status.

use std::{
    collections::HashSet,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
    time::{Instant, SystemTime},
};

use futures::future::BoxFuture;
use http::{HeaderMap, Request, Response};
use http_body::Frame;
use opentelemetry::trace::SpanKind;
use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, Opts, Registry, exponential_buckets};
use proverd_scheduler::register;
use tonic::{Code, body::Body};
use tower::{Layer, Service};

use super::methods;
use crate::traces::{self, Span};

/// The codes that mean a fault of the daemon, and not of its caller.
const FAULTS: [Code; 3] = [Code::Unavailable, Code::Internal, Code::Unknown];

/// The codes whose counters exist from the start. A counter must be scraped at 0, or `rate` misses its
/// first event.
const COUNTED_FROM_ZERO: [Code; 3] = [Code::Ok, Code::Unavailable, Code::ResourceExhausted];
/// The label of every path that is not a served method, which bounds the labels.
const OTHER_METHOD: &str = "other";

/// Lists the methods of these services, as in `proverd.v1.Prover/Prove`.
fn methods_of(services: &[&str]) -> HashSet<String> {
    let served = methods::all().into_iter().filter(|method| services.contains(&method.service.as_str()));
    served.map(|method| method.name).collect()
}

fn code_label(code: Code) -> String {
    format!("{code:?}")
}

/// The layer that records each call in the metrics, and gives it a span.
#[derive(Clone)]
pub struct RpcMetrics {
    methods: Arc<HashSet<String>>,
    calls: IntCounterVec,
    seconds: HistogramVec,
}

impl RpcMetrics {
    /// Registers the metrics for the methods of these services.
    pub fn new(registry: &Registry, services: &[&str]) -> Self {
        let calls = IntCounterVec::new(
            Opts::new(
                "proverd_rpcs_total",
                "Calls that have ended. A JSON call counts under its gRPC method.",
            ),
            &["method", "code"],
        );
        // From half a millisecond to over four minutes.
        let seconds = exponential_buckets(0.0005, 3.0, 13).and_then(|buckets| {
            let options =
                HistogramOpts::new("proverd_rpc_seconds", "Time from the start of a call to its end.");
            HistogramVec::new(options.buckets(buckets), &["method"])
        });
        let calls = register(registry, calls);
        let seconds = register(registry, seconds);
        let methods = methods_of(services);
        for method in &methods {
            for code in COUNTED_FROM_ZERO {
                calls.with_label_values(&[method, &code_label(code)]);
            }
        }
        Self { methods: Arc::new(methods), calls, seconds }
    }
}

impl<S> Layer<S> for RpcMetrics {
    type Service = Metered<S>;

    fn layer(&self, inner: S) -> Metered<S> {
        Metered { inner, metrics: self.clone() }
    }
}

/// A call under way, which is recorded when it is dropped. One that never gets a status was cancelled.
struct Call {
    metrics: RpcMetrics,
    method: String,
    start: Instant,
    code: Code,
    span: Span,
}

impl Call {
    fn read_status(&mut self, headers: &HeaderMap) {
        if let Some(status) = headers.get("grpc-status") {
            self.code = Code::from_bytes(status.as_bytes());
        }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        let code = code_label(self.code);
        self.span.set("proverd.code", &code);
        if FAULTS.contains(&self.code) {
            self.span.fail(&code);
        }
        self.metrics.calls.with_label_values(&[&self.method, &code]).inc();
        self.metrics.seconds.with_label_values(&[&self.method]).observe(self.start.elapsed().as_secs_f64());
    }
}

/// Starts a call's span, and makes it the parent of those that the call's handler starts.
fn start_span(method: &str, request: &mut Request<Body>) -> Span {
    let caller = traces::Parent::of_caller(request.headers());
    let mut span = Span::start(method.to_owned(), SpanKind::Server, &caller, SystemTime::now());
    span.set("rpc.system.name", "grpc");
    span.set("rpc.method", method);
    request.extensions_mut().insert(span.as_parent());
    span
}

/// A service behind [`RpcMetrics`].
#[derive(Clone)]
pub struct Metered<S> {
    inner: S,
    metrics: RpcMetrics,
}

impl<S: Service<Request<Body>, Response = Response<Body>, Future: Send + 'static>> Service<Request<Body>>
    for Metered<S>
{
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Self::Response, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        let method = self.metrics.methods.get(request.uri().path().trim_start_matches('/'));
        let span = match method {
            Some(method) if traces::are_on() => start_span(method, &mut request),
            _ => Span::default(),
        };
        let mut call = Call {
            metrics: self.metrics.clone(),
            method: method.map_or(OTHER_METHOD, String::as_str).into(),
            start: Instant::now(),
            code: Code::Cancelled,
            span,
        };
        let response = self.inner.call(request);
        Box::pin(async move {
            let response = response.await?;
            call.read_status(response.headers());
            Ok(response.map(|body| Body::new(MeteredBody { body, call })))
        })
    }
}

/// A response's body, which keeps its call open and reads the final status from its trailers.
struct MeteredBody {
    body: Body,
    call: Call,
}

impl http_body::Body for MeteredBody {
    type Data = bytes::Bytes;
    type Error = tonic::Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Self::Data>, Self::Error>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        if let Some(Ok(frame)) = &frame
            && let Some(trailers) = frame.trailers_ref()
        {
            self.call.read_status(trailers);
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }
}
