//! Runs stored jobs for the queue, and says what each failure means for its job.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use opentelemetry::trace::SpanKind;
use proverd_engine::DeviceKind;
use proverd_proto::v1::{ErrorReason, job::Outcome};
use proverd_runtime::{FileLabel, FileRole, Requester, StoredFile, Witness, WitnessForm};
use proverd_scheduler::{
    AttemptError, Executor, FailureReason, Job, JobPhase, NewJob, Queue, Success, TenantName, now,
};

use super::{
    computing::Finished,
    context::{Context, Service},
    job_spec::{JobSpec, encode_result},
};
use crate::{
    convert::{self, calls},
    journal::{Ending, Entry, Journal, Subject},
    problem::{Problem, Result},
    traces::{self, Span},
};

impl Context {
    async fn run_job(&self, job: &Job) -> Result<Success> {
        let spec: JobSpec = convert::decode_record(&job.given.spec)?;
        let submitted_by = traces::Parent::from_stored(&spec.trace);
        let mut span = Span::start("job", SpanKind::Consumer, &submitted_by, SystemTime::now());
        span.set("proverd.job.id", &job.given.id);
        let ended = match spec.task {
            Some(task) => self.compute(Requester::Job { priority: job.given.priority }, task).await,
            None => self.run_proof(job, spec, span.as_parent()).await,
        };
        if let Err(problem) = &ended {
            span.fail(problem.reason_name());
        }
        let Finished { outcome, upload_id } = ended?;
        Ok(Success { result: encode_result(outcome), upload: upload_id })
    }

    async fn run_proof(&self, job: &Job, spec: JobSpec, trace: traces::Parent) -> Result<Finished> {
        let entry = self.journal.open(subject_of(&self.journal, &job.given, &spec), trace);
        let result = self.prove_job(job, spec, &entry).await;
        // A job that is put off before its work is queued has only waited some more.
        let has_only_waited = !entry.has_started()
            && result.as_ref().is_err_and(|problem| is_put_off(problem, self.store.is_shared()));
        if !has_only_waited {
            entry.close(Ending::of(&result));
        }
        result
    }

    async fn prove_job(&self, job: &Job, spec: JobSpec, entry: &Entry) -> Result<Finished> {
        let request = spec.prove.unwrap_or_default();
        let mut options = convert::prove_options(&request)?;
        options.job_priority = Some(job.given.priority);
        let circuit = self.open_circuit(request.circuit).await?;
        self.runtime.check_provable(&circuit, &options)?;
        let form = if spec.has_inputs { WitnessForm::Inputs } else { WitnessForm::Wtns };
        let witness = self.fetch_witness(job, form).await?;

        let queue = self.queue.clone();
        let job_id = job.given.id.clone();
        let listener = convert::phase_listener(move |phase| queue.set_phase(&job_id, JobPhase(phase.into())));
        let timeline = entry.start_timeline(&circuit, listener);
        let response = calls::prove(&self.runtime, &circuit, witness, &options, timeline).await?;
        Ok(Finished { outcome: Outcome::Prove(response), upload_id: None })
    }

    /// Finds a job's witness, and unseals it into memory.
    async fn fetch_witness(&self, job: &Job, form: WitnessForm) -> Result<Witness> {
        let upload_id = job.given.witness_upload.clone().unwrap_or_default();
        let upload = self.uploads.get(&self.tenant, &upload_id).await?;
        let sealed = StoredFile::open(&self.uploads, &upload, FileLabel::of(FileRole::Witness))?;
        Ok(self.runtime.fetch_witness(form, &sealed).await?)
    }
}

/// Describes a job's proof, for the journal.
fn subject_of(journal: &Journal, job: &NewJob, spec: &JobSpec) -> Subject {
    let circuit = (!spec.circuit_name.is_empty()).then(|| spec.circuit_name.as_str().into());
    if let Some(name) = &circuit {
        journal.usage.admit(&job.tenant, name);
    }
    let queued = Duration::from_millis((now() - job.created_at).max(0) as u64);
    Subject { tenant: job.tenant.clone(), circuit, job: Some(job.id.clone()), queued }
}

/// Has the journal told of the proofs that the queue ends by itself. An attempt records every other ending.
pub(crate) fn record_endings_by_queue(queue: &Queue, journal: Arc<Journal>) {
    use FailureReason::{AttemptsExhausted, DeadlineExceeded, OverQuota};

    queue.on_no_result(move |job, failure| {
        let ending = match failure {
            None => Ending::CANCELLED,
            Some(failure) if matches!(failure.reason, AttemptsExhausted | DeadlineExceeded | OverQuota) => {
                Ending::of_problem(&failure.clone().into())
            }
            Some(_) => return,
        };
        if let Ok(spec) = convert::decode_record::<JobSpec>(&job.spec)
            && spec.prove.is_some()
        {
            journal.add(subject_of(&journal, job, &spec), ending);
        }
    });
}

/// Whether a problem only means that its job must wait.
fn is_put_off(problem: &Problem, has_replicas: bool) -> bool {
    match problem.reason {
        ErrorReason::Overloaded | ErrorReason::NoSuchDevice => true,
        // The replica that accepted it has the memory.
        ErrorReason::OverMemoryBudget => has_replicas,
        // Only the operator can end an outage, and failing the job would erase its witness.
        _ => problem.is_outage,
    }
}

/// Decides whether a problem puts its job off, ends it, or costs it an attempt.
fn attempt_error(problem: Problem, has_replicas: bool) -> AttemptError {
    match problem.reason {
        // Another attempt would meet the same bug.
        ErrorReason::Internal => {
            problem.log_if_fault();
            AttemptError::Refused(problem.into())
        }
        _ if is_put_off(&problem, has_replicas) => AttemptError::NotNow(problem.to_string()),
        _ if problem.is_refusal() => AttemptError::Refused(problem.into()),
        _ => AttemptError::Fault(problem.message),
    }
}

impl Executor for Service {
    fn is_warm(&self, tenant: &TenantName, spec: &[u8]) -> bool {
        let Ok(spec) = convert::decode_record::<JobSpec>(spec) else { return true };
        let Some(files) = spec.circuit_files() else { return true };
        convert::cache_key(tenant, files.clone()).is_ok_and(|key| self.0.runtime.is_resident(&key))
    }

    fn devices(&self) -> Vec<(DeviceKind, bool)> {
        self.0.runtime.pool.kinds()
    }

    async fn execute(&self, job: &Job) -> Result<Success, AttemptError> {
        let context = self.for_tenant(&job.given.tenant);
        let has_replicas = context.store.is_shared();
        context.run_job(job).await.map_err(|problem| attempt_error(problem, has_replicas))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_whose_worker_panics_fails_as_internal() {
        let AttemptError::Refused(failure) = attempt_error(proverd_runtime::Error::panicked().into(), false)
        else {
            panic!("the job should have ended");
        };
        assert_eq!(failure.reason, proverd_scheduler::FailureReason::Internal);
        assert!(!Problem::from(failure).is_retryable());
    }

    #[test]
    fn a_device_fault_only_costs_an_attempt() {
        let fault = Problem::new(ErrorReason::DeviceFault, "it hung");
        assert!(matches!(attempt_error(fault, false), AttemptError::Fault(_)));
    }
}
