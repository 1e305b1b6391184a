//! Exports the timeline of a proof as OpenTelemetry spans.

use std::time::Duration;

use opentelemetry::trace::SpanKind;
use proverd_runtime::{Listener, ProofOutcome, Reason, Record, Timeline};
use proverd_scheduler::ProgramEnd;

use crate::traces::{self, Parent, Span};

/// Has the proof exported under `parent` when it ends, if traces are on.
pub(super) fn traced(listener: Listener, parent: Parent) -> Listener {
    if !traces::are_on() {
        return listener;
    }
    listener.on_end(move |timeline, record| export(&parent, timeline, record))
}

/// Writes one span for the proof, and under it one for each phase and each program.
fn export(parent: &Parent, timeline: &Timeline, record: &Record) {
    let time = |since_start: Duration| timeline.started_at + since_start;

    let mut proof = Span::start("prove", SpanKind::Internal, parent, timeline.started_at);
    proof.set("proverd.tenant", &timeline.tenant);
    proof.set("proverd.circuit", timeline.origin.circuit_name.as_deref().unwrap_or_default());
    proof.set("proverd.outcome", record.outcome.map_or("", ProofOutcome::name));
    if let Some(reason) = record.reason {
        proof.fail(reason.name());
    }

    let parent = proof.as_parent();
    for phase in &record.phases {
        let span = Span::start(phase.phase.name(), SpanKind::Internal, &parent, time(phase.interval.from));
        span.end(time(record.end_of(&phase.interval)));
    }
    for run in &record.runs {
        let mut span =
            Span::start(run.operators.clone(), SpanKind::Internal, &parent, time(run.interval.from));
        span.set("proverd.device", &run.device);
        span.set("proverd.outcome", run.outcome.unwrap_or(ProgramEnd::Cancelled).name());
        if run.outcome == Some(ProgramEnd::Fault) {
            span.fail(Reason::DeviceFault.name());
        }
        span.end(time(record.end_of(&run.interval)));
    }
    proof.end(time(record.took));
}
