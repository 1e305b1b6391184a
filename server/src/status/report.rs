//! What the page is sent. It serves the page alone, and changes with it.

use std::time::UNIX_EPOCH;

use proverd_runtime::{Interval, Record, Timeline};
use proverd_scheduler::{DeviceStatus, ProgramEnd};
use serde_json::{Value, json};

use super::{
    history::{self, History},
    viewer::Viewer,
};
use crate::{auth::Access, disk::Disk, health::Health, service::State};

/// The replica's status, as one viewer may see it.
pub struct Report<'a> {
    pub state: &'a State,
    pub disk: &'a Disk,
    pub history: &'a History,
    pub access: Access,
    pub viewer: Viewer,
}

impl Report<'_> {
    /// Returns the body of `/status.json`.
    pub fn to_json(&self) -> Value {
        let runtime = &self.state.runtime;
        let waiting = runtime.metrics.waiting();
        let devices = runtime.pool.devices();
        let devices: Value =
            devices.iter().enumerate().map(|(index, device)| self.device(index, device)).collect();
        let proofs: Value =
            runtime.recent_proofs.newest_first().iter().map(|proof| self.proof(proof)).collect();
        json!({
            "version": env!("CARGO_PKG_VERSION"),
            "state": Health::of(self.state, self.disk).name(),
            "takesTokens": self.access == Access::Tokens,
            "tenant": self.viewer.tenant.as_deref(),
            "stepSeconds": history::STEP.as_secs(),
            "steps": history::STEPS,
            "proofRates": self.history.rates(|sample| sample.proofs as f64),
            "verdictRates": self.history.rates(|sample| sample.verdicts as f64),
            "queue": {
                "jobsQueued": waiting.jobs_queued,
                "jobsRunning": waiting.jobs_running,
                "forAdmission": waiting.for_admission,
                "checks": waiting.checks,
                "backlogSeconds": waiting.backlog_seconds,
            },
            "devices": devices,
            "proofs": proofs,
        })
    }

    /// `index` is the device's place in the pool.
    fn device(&self, index: usize, device: &DeviceStatus) -> Value {
        let for_operator = self.viewer.is_operator.then_some(device);
        json!({
            "name": device.name.as_str(),
            "state": device.state.name(),
            "programs": device.active_programs,
            "load": self.history.rates(|sample| sample.busy_seconds[index]),
            "description": for_operator.map(|device| &device.info.description),
            "fault": for_operator.and_then(|device| device.fault.as_ref()),
        })
    }

    fn proof(&self, timeline: &Timeline) -> Value {
        let record = timeline.record();
        let origin = &timeline.origin;
        let started_at = timeline.started_at.duration_since(UNIX_EPOCH).unwrap_or_default();

        let is_own = self.viewer.tenant.as_ref() == Some(&timeline.tenant);
        let names = is_own.then(|| {
            json!({
                "circuit": origin.circuit_name.as_deref().unwrap_or_default(),
                "job": origin.job_id.as_deref().unwrap_or_default(),
                "reason": record.reason.map(|reason| reason.name()),
            })
        });
        let phases = record.phases.iter().map(|phase| stretch(&record, phase.phase.name(), &phase.interval));
        let runs = record.runs.iter().map(|run| {
            json!({
                "device": run.device.as_str(),
                "outcome": run.outcome.map(ProgramEnd::name),
                "stretch": stretch(&record, &run.operators, &run.interval),
            })
        });
        json!({
            "startedAt": started_at.as_millis() as u64,
            "seconds": record.took.as_secs_f64(),
            "outcome": record.outcome.map_or("running", |outcome| outcome.name()),
            "isJob": origin.job_id.is_some(),
            "names": names,
            "phases": phases.collect::<Value>(),
            "runs": runs.collect::<Value>(),
        })
    }
}

/// Describes one bar of a proof's chart. Its times are in seconds from the start of the proof.
fn stretch(record: &Record, name: &str, interval: &Interval) -> Value {
    json!({ "name": name, "from": interval.from.as_secs_f64(), "to": record.end_of(interval).as_secs_f64() })
}
