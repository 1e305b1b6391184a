//! OpenTelemetry traces. They are apart from the logs, so that a span holds only what is named here.

use std::{
    borrow::Cow,
    collections::HashMap,
    sync::OnceLock,
    time::{Duration, SystemTime},
};

use http::HeaderMap;
use opentelemetry::{
    Context, KeyValue,
    propagation::TextMapPropagator,
    trace::{Span as _, SpanBuilder, SpanContext, SpanKind, Status, TraceContextExt, TracerProvider},
};
use opentelemetry_otlp::{SpanExporter, WithTonicConfig};
use opentelemetry_sdk::{
    Resource,
    propagation::TraceContextPropagator,
    trace::{SdkTracer, SdkTracerProvider},
};
use tonic::transport::Endpoint;

use crate::problem::{Problem, Result};

/// W3C Trace Context asks that this much of `tracestate` be passed on.
const MAX_HEADER_LEN: usize = 512;
const EXPORT_TIMEOUT: Duration = Duration::from_secs(10);

static TRACER: OnceLock<SdkTracer> = OnceLock::new();

pub struct Exporter(SdkTracerProvider);

impl Exporter {
    /// Until this is called, spans cost nothing. It does not wait for the collector.
    pub fn start(collector: Endpoint) -> Result<Self> {
        let channel = collector.timeout(EXPORT_TIMEOUT).connect_lazy();
        let exporter = SpanExporter::builder().with_tonic().with_channel(channel).build();
        let exporter =
            exporter.map_err(|error| Problem::bad_request("config", format!("--otlp-endpoint: {error}")))?;
        let mut resource =
            Resource::builder().with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
        if std::env::var_os("OTEL_SERVICE_NAME").is_none() {
            resource = resource.with_service_name("proverd");
        }
        let provider = SdkTracerProvider::builder()
            .with_resource(resource.build())
            .with_batch_exporter(exporter)
            .build();
        TRACER.get_or_init(|| provider.tracer("proverd"));
        Ok(Self(provider))
    }

    pub async fn flush(self, within: Duration) {
        let _ = tokio::task::spawn_blocking(move || self.0.shutdown_with_timeout(within)).await;
    }
}

/// The span that further ones belong to, if there is one.
#[derive(Clone, Default)]
pub struct Parent(Option<SpanContext>);

impl Parent {
    pub fn of_caller(headers: &HeaderMap) -> Self {
        let header = |name: &str| {
            let value = headers.get(name)?.to_str().ok().filter(|value| value.len() <= MAX_HEADER_LEN)?;
            Some((name.into(), value.into()))
        };
        Self::from_stored(&["traceparent", "tracestate"].into_iter().filter_map(header).collect())
    }

    pub fn from_stored(headers: &HashMap<String, String>) -> Self {
        let context = TraceContextPropagator::new().extract_with_context(&Context::new(), headers);
        Self(Some(context.span().span_context().clone()).filter(SpanContext::is_valid))
    }

    /// As W3C headers.
    pub fn stored(&self) -> HashMap<String, String> {
        let mut headers = HashMap::new();
        TraceContextPropagator::new().inject_context(&self.context(), &mut headers);
        headers
    }

    fn context(&self) -> Context {
        self.0.clone().map_or_else(Context::new, |span| Context::new().with_remote_span_context(span))
    }
}

pub fn are_on() -> bool {
    TRACER.get().is_some()
}

/// It ends when it is dropped, at the latest.
#[derive(Default)]
pub struct Span(Option<opentelemetry_sdk::trace::Span>);

impl Span {
    pub fn start(
        name: impl Into<Cow<'static, str>>,
        kind: SpanKind,
        parent: &Parent,
        at: SystemTime,
    ) -> Self {
        Self(TRACER.get().map(|tracer| {
            SpanBuilder::from_name(name)
                .with_kind(kind)
                .with_start_time(at)
                .start_with_context(tracer, &parent.context())
        }))
    }

    pub fn as_parent(&self) -> Parent {
        Parent(self.0.as_ref().map(|span| span.span_context().clone()))
    }

    /// An empty value is left out.
    pub fn set(&mut self, key: &'static str, value: &str) {
        if let Some(span) = self.0.as_mut().filter(|span| span.is_recording() && !value.is_empty()) {
            span.set_attribute(KeyValue::new(key, value.to_owned()));
        }
    }

    pub fn fail(&mut self, kind: &str) {
        self.set("error.type", kind);
        self.0.iter_mut().for_each(|span| span.set_status(Status::error("")));
    }

    pub fn end(self, at: SystemTime) {
        self.0.into_iter().for_each(|mut span| span.end_with_timestamp(at));
    }
}
