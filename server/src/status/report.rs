//! What the page is sent. It serves the page alone, and changes with it.

use std::time::{Duration, UNIX_EPOCH};

use proverd_runtime::{CheckOutcome, Interval};
use proverd_scheduler::{DeviceStatus, ProgramEnd};
use serde_json::{Value, json};

use super::{
    explanations::explain,
    history::{self, History},
    viewer::Viewer,
};
use crate::{
    auth::Access,
    disk::Disk,
    health::Health,
    journal::{Outcome, Proof},
    service::State,
};

/// The replica's status, as one viewer may see it.
pub struct Report<'a> {
    pub state: &'a State,
    pub disk: &'a Disk,
    pub history: &'a History,
    pub access: Access,
    pub viewer: Viewer,
}

impl Report<'_> {
    /// Returns the body of `/status.json`, with the viewer's circuits if they could be listed.
    pub fn to_json(&self, circuits: Option<Value>) -> Value {
        let runtime = &self.state.runtime;
        let waiting = runtime.metrics.waiting();
        let devices = runtime.pool.devices();
        let devices: Value =
            devices.iter().enumerate().map(|(index, device)| self.device(index, device)).collect();
        let journal = &self.state.journal;
        let proofs: Value = journal.recent.newest_first().iter().map(|proof| self.proof(proof)).collect();
        let failures = journal.failures.newest_first().into_iter();
        let failures: Value = failures
            .map(|failure| json!({ "latest": self.proof(&failure.latest), "count": failure.count }))
            .collect();
        let proof_counts = Outcome::ALL.map(|outcome| json!([outcome.name(), journal.count(outcome)]));
        let check_counts =
            CheckOutcome::ALL.map(|outcome| json!([outcome.name(), runtime.outcomes.count(outcome)]));
        json!({
            "version": env!("CARGO_PKG_VERSION"),
            "state": Health::of(self.state, self.disk).name(),
            "takesTokens": self.access == Access::Tokens,
            "tenant": self.viewer.tenant.as_deref(),
            "stepSeconds": history::STEP.as_secs(),
            "steps": history::STEPS,
            "proofRates": self.history.rates(|sample| sample.proofs as f64),
            "verdictRates": self.history.rates(|sample| sample.verdicts as f64),
            "proofCounts": proof_counts,
            "checkCounts": check_counts,
            "queue": {
                "jobsQueued": waiting.jobs_queued,
                "jobsHeld": waiting.jobs_held,
                "jobsRunning": waiting.jobs_running,
                "forAdmission": waiting.for_admission,
                "checks": waiting.checks,
                "backlogSeconds": waiting.backlog_seconds,
            },
            "devices": devices,
            "circuits": circuits,
            "failures": failures,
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

    fn proof(&self, proof: &Proof) -> Value {
        let subject = &proof.subject;
        let ending = proof.ending();
        let record = proof.record();
        let queued = proof.queued();
        let asked_at = proof.asked_at.duration_since(UNIX_EPOCH).unwrap_or_default();

        let is_own = self.viewer.tenant.as_ref() == Some(&subject.tenant);
        let reason = ending.and_then(|ending| ending.reason);
        let names = is_own.then(|| {
            json!({
                "circuit": subject.circuit.as_deref().unwrap_or_default(),
                "job": subject.job.as_deref().unwrap_or_default(),
                "reason": reason.map(|reason| reason.short_name()),
                "explanation": reason.map(explain),
            })
        });
        let after_queue = |name: &str, interval: &Interval| {
            stretch(name, queued + interval.from, queued + record.end_of(interval))
        };
        let in_queue = subject.job.is_some().then(|| stretch("queued", Duration::ZERO, queued));
        let phases = record.phases.iter().map(|phase| after_queue(phase.phase.name(), &phase.interval));
        let runs = record.runs.iter().map(|run| {
            json!({
                "device": run.device.as_str(),
                "outcome": run.outcome.map(ProgramEnd::name),
                "stretch": after_queue(&run.operators, &run.interval),
            })
        });
        json!({
            "startedAt": asked_at.as_millis() as u64,
            "seconds": (queued + record.took).as_secs_f64(),
            "outcome": ending.map_or("running", |ending| ending.outcome.name()),
            "isJob": subject.job.is_some(),
            "names": names,
            "phases": in_queue.into_iter().chain(phases).collect::<Value>(),
            "runs": runs.collect::<Value>(),
        })
    }
}

/// Describes one bar of a proof's chart. Its times count from when the proof was asked for.
fn stretch(name: &str, from: Duration, to: Duration) -> Value {
    json!({ "name": name, "from": from.as_secs_f64(), "to": to.as_secs_f64() })
}
