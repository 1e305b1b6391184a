//! What the page is sent. It serves the page alone, and changes with it.

use std::time::UNIX_EPOCH;

use proverd_scheduler::DeviceStatus;
use serde_json::{Value, json};

use super::{Access, Status, history, viewer::Viewer};
use crate::workshop::{Stretch, Timeline};

fn device(status: &Status, index: usize, device: &DeviceStatus, viewer: &Viewer) -> Value {
    json!({
        "name": device.name,
        "state": device.state.name(),
        "programs": device.active_programs,
        "load": status.history.rates(|sample| sample.busy_seconds[index]),
        "description": viewer.is_operator.then_some(&device.info.description),
        "fault": device.fault.as_ref().filter(|_| viewer.is_operator),
    })
}

fn proof(timeline: &Timeline, viewer: &Viewer) -> Value {
    let (record, origin) = (timeline.record(), &timeline.origin);
    let stretch = |stretch: &Stretch| json!({ "name": stretch.name, "from": stretch.from.as_secs_f64(), "to": record.end_of(stretch).as_secs_f64() });
    let runs = record
        .runs
        .iter()
        .map(|run| json!({ "device": run.device, "outcome": run.outcome, "stretch": stretch(&run.stretch) }));
    let is_own = viewer.tenant.as_deref() == Some(&timeline.tenant);
    json!({
        "startedAt": timeline.started_at.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64,
        "seconds": record.took.as_secs_f64(),
        "outcome": record.outcome.unwrap_or("running"),
        "isJob": !origin.job_id.is_empty(),
        "names": is_own.then(|| json!({ "circuit": origin.circuit_name, "job": origin.job_id, "reason": record.reason })),
        "phases": Vec::from_iter(record.phases.iter().map(stretch)),
        "runs": Vec::from_iter(runs),
    })
}

pub fn write(status: &Status, viewer: &Viewer) -> Value {
    let workshop = &status.api.workshop;
    let (waiting, devices) = (workshop.metrics.waiting(), workshop.pool.devices());
    let state = match (status.api.draining.is_cancelled(), workshop.metrics.is_database_up()) {
        (true, _) => "draining",
        (_, false) => "database down",
        _ if status.api.disk.measure() => "disk full",
        _ => "serving",
    };
    json!({
        "version": env!("CARGO_PKG_VERSION"),
        "state": state,
        "takesTokens": status.access == Access::Tokens,
        "tenant": viewer.tenant,
        "stepSeconds": history::STEP.as_secs(),
        "steps": history::STEPS,
        "proofRates": status.history.rates(|sample| sample.proofs as f64),
        "verdictRates": status.history.rates(|sample| sample.verdicts as f64),
        "queue": {
            "jobsQueued": waiting.jobs_queued,
            "jobsRunning": waiting.jobs_running,
            "forAdmission": waiting.for_admission,
            "checks": waiting.checks,
            "backlogSeconds": waiting.backlog_seconds,
        },
        "devices": Vec::from_iter(devices.iter().enumerate().map(|(index, one)| device(status, index, one, viewer))),
        "proofs": Vec::from_iter(workshop.recent.newest_first().iter().map(|timeline| proof(timeline, viewer))),
    })
}
