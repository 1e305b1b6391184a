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

/// The longest header that is read. W3C Trace Context asks that this much of `tracestate` be passed on.
const MAX_HEADER_LEN: usize = 512;
const EXPORT_TIMEOUT: Duration = Duration::from_secs(10);

static TRACER: OnceLock<SdkTracer> = OnceLock::new();

/// The sender of this process's spans to a collector.
pub struct Exporter(SdkTracerProvider);

impl Exporter {
    /// Turns tracing on, without waiting for the collector. Until this is called, spans cost nothing.
    pub fn start(collector: Endpoint) -> Result<Self> {
        let channel = collector.timeout(EXPORT_TIMEOUT).connect_lazy();
        let exporter = SpanExporter::builder().with_tonic().with_channel(channel).build();
        let exporter = exporter.map_err(|error| Problem::bad_config(format!("--otlp-endpoint: {error}")))?;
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

    /// Sends the spans that are left, for at most this long, and stops.
    pub async fn flush(self, within: Duration) {
        let _ = tokio::task::spawn_blocking(move || self.0.shutdown_with_timeout(within)).await;
    }
}

/// The span that further ones belong to, if there is one.
#[derive(Clone, Default)]
pub struct Parent(Option<SpanContext>);

impl Parent {
    /// Reads the parent that a request's W3C headers name.
    pub fn of_caller(headers: &HeaderMap) -> Self {
        let mut usable = HashMap::new();
        for name in ["traceparent", "tracestate"] {
            if let Some(value) = headers.get(name)
                && let Ok(text) = value.to_str()
                && text.len() <= MAX_HEADER_LEN
            {
                usable.insert(name.into(), text.into());
            }
        }
        Self::from_stored(&usable)
    }

    /// Reads a parent from what [`Self::stored`] gave.
    pub fn from_stored(headers: &HashMap<String, String>) -> Self {
        let context = TraceContextPropagator::new().extract_with_context(&Context::new(), headers);
        let span = context.span().span_context().clone();
        Self(span.is_valid().then_some(span))
    }

    /// Returns it as W3C headers, which a job can keep.
    pub fn stored(&self) -> HashMap<String, String> {
        let mut headers = HashMap::new();
        TraceContextPropagator::new().inject_context(&self.context(), &mut headers);
        headers
    }

    fn context(&self) -> Context {
        match &self.0 {
            Some(span) => Context::new().with_remote_span_context(span.clone()),
            None => Context::new(),
        }
    }
}

/// Returns whether spans are sent anywhere.
pub fn are_on() -> bool {
    TRACER.get().is_some()
}

/// A span of a trace, which ends when it is dropped at the latest. The default one records nothing.
#[derive(Default)]
pub struct Span(Option<opentelemetry_sdk::trace::Span>);

impl Span {
    /// Starts a span at a time, which may be in the past. It records nothing if tracing is off.
    pub fn start(
        name: impl Into<Cow<'static, str>>,
        kind: SpanKind,
        parent: &Parent,
        at: SystemTime,
    ) -> Self {
        let Some(tracer) = TRACER.get() else { return Self::default() };
        let builder = SpanBuilder::from_name(name).with_kind(kind).with_start_time(at);
        Self(Some(builder.start_with_context(tracer, &parent.context())))
    }

    /// Returns this span as the parent of further ones.
    pub fn as_parent(&self) -> Parent {
        Parent(self.0.as_ref().map(|span| span.span_context().clone()))
    }

    /// Sets an attribute. An empty value is left out.
    pub fn set(&mut self, key: &'static str, value: &str) {
        if let Some(span) = &mut self.0
            && span.is_recording()
            && !value.is_empty()
        {
            span.set_attribute(KeyValue::new(key, value.to_owned()));
        }
    }

    /// Marks the span as failed, with the kind of error but no message.
    pub fn fail(&mut self, kind: &str) {
        self.set("error.type", kind);
        if let Some(span) = &mut self.0 {
            span.set_status(Status::error(""));
        }
    }

    /// Ends the span at a time, which may be in the past.
    pub fn end(self, at: SystemTime) {
        if let Some(mut span) = self.0 {
            span.end_with_timestamp(at);
        }
    }
}
