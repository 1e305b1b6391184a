//! Exports the timeline of a proof as OpenTelemetry spans.

use std::time::Duration;

use opentelemetry::trace::SpanKind;
use proverd_proto::v1::ErrorReason;
use proverd_scheduler::ProgramEnd;

use super::{
    ending::{Ending, Outcome},
    proof::Proof,
};
use crate::traces::{Parent, Span};

/// Writes one span for a proof that was queued, and under it one for each phase and each program.
pub(super) fn export(parent: &Parent, ended: &Proof, ending: Ending) {
    let Some(timeline) = ended.timeline.get() else { return };
    let record = timeline.record();
    let time = |since_start: Duration| timeline.started_at + since_start;

    let mut proof = Span::start("prove", SpanKind::Internal, parent, timeline.started_at);
    proof.set("proverd.tenant", &ended.subject.tenant);
    proof.set("proverd.circuit", ended.subject.circuit.as_deref().unwrap_or_default());
    proof.set("proverd.outcome", ending.outcome.name());
    if let Some(reason) = ending.reason
        && ending.outcome != Outcome::Cancelled
    {
        proof.fail(reason.short_name());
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
            span.fail(ErrorReason::DeviceFault.short_name());
        }
        span.end(time(record.end_of(&run.interval)));
    }
    proof.end(time(record.took));
}
