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
use prost::Message;
use proverd_scheduler::register;
use tonic::{Code, body::Body};
use tower::{Layer, Service};

use crate::traces::{self, Span};

/// The codes that mean a fault of the daemon, and not of its caller.
const FAULTS: [Code; 3] = [Code::Unavailable, Code::Internal, Code::Unknown];

fn methods_of(services: &[&str]) -> HashSet<String> {
    let files =
        prost_types::FileDescriptorSet::decode(proverd_proto::DESCRIPTORS).expect("the build made them").file;
    let all = files
        .iter()
        .flat_map(|file| &file.service)
        .map(|service| (format!("proverd.v1.{}", service.name()), service));
    all.filter(|(name, _)| services.contains(&&**name))
        .flat_map(|(name, service)| {
            service.method.iter().map(move |method| format!("{name}/{}", method.name()))
        })
        .collect()
}

#[derive(Clone)]
pub struct RpcMetrics {
    /// Any other path is counted as "other", which bounds the labels.
    methods: Arc<HashSet<String>>,
    calls: IntCounterVec,
    seconds: HistogramVec,
}

impl RpcMetrics {
    pub fn new(registry: &Registry, services: &[&str]) -> Self {
        let calls = IntCounterVec::new(
            Opts::new("proverd_rpcs_total", "gRPC calls that have ended."),
            &["method", "code"],
        );
        let seconds = exponential_buckets(0.0005, 3.0, 13).and_then(|buckets| {
            let options =
                HistogramOpts::new("proverd_rpc_seconds", "Time from the start of a gRPC call to its end.");
            HistogramVec::new(options.buckets(buckets), &["method"])
        });
        let (methods, calls) = (methods_of(services), register(registry, calls));
        // A counter must be scraped at 0, or `rate` misses its first event.
        for method in &methods {
            for code in [Code::Ok, Code::Unavailable, Code::ResourceExhausted] {
                calls.with_label_values(&[method, &format!("{code:?}")]);
            }
        }
        Self { methods: Arc::new(methods), calls, seconds: register(registry, seconds) }
    }
}

impl<S> Layer<S> for RpcMetrics {
    type Service = Metered<S>;

    fn layer(&self, inner: S) -> Metered<S> {
        Metered(inner, self.clone())
    }
}

/// Recorded when dropped. A call that never gets a status was cancelled.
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
        let code = format!("{:?}", self.code);
        self.span.set("proverd.code", &code);
        if FAULTS.contains(&self.code) {
            self.span.fail(&code);
        }
        self.metrics.calls.with_label_values(&[&self.method, &code]).inc();
        self.metrics.seconds.with_label_values(&[&self.method]).observe(self.start.elapsed().as_secs_f64());
    }
}

#[derive(Clone)]
pub struct Metered<S>(S, RpcMetrics);

impl<S: Service<Request<Body>, Response = Response<Body>, Future: Send + 'static>> Service<Request<Body>>
    for Metered<S>
{
    type Response = Response<MeteredBody>;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Self::Response, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        let method =
            self.1.methods.get(request.uri().path().trim_start_matches('/')).map_or("other", String::as_str);
        let mut span = Span::default();
        if traces::are_on() && method != "other" {
            let caller = traces::Parent::of_caller(request.headers());
            span = Span::start(method.to_owned(), SpanKind::Server, &caller, SystemTime::now());
            span.set("rpc.system.name", "grpc");
            span.set("rpc.method", method);
            request.extensions_mut().insert(span.as_parent());
        }
        let mut call = Call {
            metrics: self.1.clone(),
            method: method.into(),
            start: Instant::now(),
            code: Code::Cancelled,
            span,
        };
        let response = self.0.call(request);
        Box::pin(async move {
            let response = response.await?;
            call.read_status(response.headers());
            Ok(response.map(|body| MeteredBody(body, call)))
        })
    }
}

pub struct MeteredBody(Body, Call);

impl http_body::Body for MeteredBody {
    type Data = bytes::Bytes;
    type Error = tonic::Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Self::Data>, Self::Error>>> {
        let frame = ready!(Pin::new(&mut self.0).poll_frame(context));
        if let Some(trailers) = frame.as_ref().and_then(|frame| frame.as_ref().ok()?.trailers_ref()) {
            self.1.read_status(trailers);
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_end_stream()
    }
}
