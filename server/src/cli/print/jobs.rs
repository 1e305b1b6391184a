//! Descriptions of durable jobs.

use proverd_proto::v1::{self, job::Outcome};
use serde_json::{Value, json};

use super::{
    fields::{if_not_empty, record, table, time},
    runs::{clocks, ran},
    streams::line,
};
use crate::{
    cli::{options::Options, progress::phase_name},
    convert::json::{Fields, job_state_name},
    problem::Result,
};

/// What ran for a job that has succeeded.
fn runs_of(job: &v1::Job) -> Option<&[v1::OperatorRun]> {
    match job.outcome.as_ref()? {
        Outcome::Prove(response) => Some(&response.ran),
        Outcome::Pairing(response) => Some(&response.ran),
        Outcome::Msm(response) => Some(&response.ran),
        Outcome::Ntt(response) => Some(&response.ran),
        Outcome::Problem(_) => None,
    }
}

fn job_fields(job: &v1::Job) -> Fields {
    let problem = match &job.outcome {
        Some(Outcome::Problem(problem)) => problem.clone(),
        _ => v1::Problem::default(),
    };
    let runs = runs_of(job);
    vec![
        ("id", json!(job.id)),
        ("state", json!(job_state_name(job.state()))),
        ("phase", json!(phase_name(job.phase()))),
        ("reason", if_not_empty(&problem.reason)),
        ("message", if_not_empty(&problem.message)),
        ("circuit", if_not_empty(&job.circuit_name)),
        ("key_sha256", if_not_empty(&job.key_sha256)),
        ("request_id", if_not_empty(&job.request_id)),
        ("priority", json!(job.priority)),
        ("attempts", json!(job.attempts)),
        ("deadline", time(job.deadline)),
        ("created", time(job.create_time)),
        ("started", time(job.start_time)),
        ("ended", time(job.end_time)),
        ("ran", runs.map_or(Value::Null, ran)),
        ("clock", runs.map_or(Value::Null, clocks)),
    ]
}

/// Prints all that is known of a job.
pub fn job(options: &Options, job: &v1::Job) -> Result<()> {
    record(options, job_fields(job))
}

/// Prints a table of jobs.
pub fn jobs(options: &Options, jobs: &[v1::Job]) -> Result<()> {
    table(options, &["id", "state", "circuit", "priority", "created", "reason"], jobs.iter().map(job_fields))
}

/// Prints the id of a job that `--detach` submitted, or in JSON the whole job.
pub fn submitted_job(options: &Options, submitted: &v1::Job) -> Result<()> {
    if options.json { job(options, submitted) } else { line(&submitted.id) }
}
