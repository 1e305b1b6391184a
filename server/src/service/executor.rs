//! What a stored job means.

use std::{collections::HashMap, sync::Arc, time::SystemTime};

use opentelemetry::trace::SpanKind;
use prost::Message;
use proverd_engine::DeviceKind;
use proverd_proto::v1::{self, ErrorReason, circuit_ref::Reference, job::Outcome};
use proverd_protocols::Source;
use proverd_scheduler::{Executor, Job, Setback, Success};

use super::{Api, Service};
use crate::{
    catalog::cache_key,
    problem::Result,
    stored::{self, Label},
    traces::{self, Span},
    workshop::{Caller, Form, Origin, ProveOptions, Task, Witness},
};

/// The stored form of a job's work. Its field numbers are a part of the storage format.
#[derive(Clone, PartialEq, Message)]
pub(super) struct Spec {
    /// With its circuit given by digests, and with no witness.
    #[prost(message, optional, tag = "1")]
    pub prove: Option<v1::ProveRequest>,
    #[prost(string, tag = "2")]
    pub circuit_name: String,
    /// In place of a proof, and with its input given by its digest.
    #[prost(oneof = "Task", tags = "3, 4, 5")]
    pub task: Option<Task>,
    /// The W3C headers of the call that submitted it, if that was traced.
    #[prost(map = "string, string", tag = "6")]
    pub trace: HashMap<String, String>,
    /// Whether its witness upload holds an `input.json`.
    #[prost(bool, tag = "7")]
    pub has_inputs: bool,
}

/// The stored form of a result: a job with only its outcome.
pub(super) fn stored_outcome(result: &[u8]) -> Result<Option<Outcome>> {
    Ok(v1::Job::decode(result)?.outcome)
}

impl Api {
    async fn run_proof(
        &self,
        job: &Job,
        request: v1::ProveRequest,
        form: Form,
        origin: Origin,
    ) -> Result<v1::ProveResponse> {
        let (given, queue) = (&job.given, self.queue.clone());
        let options = ProveOptions { origin, ..ProveOptions::of(&request, Some(given.priority))? };
        let (_, circuit) = self.catalog.resolve(&given.tenant, request.circuit).await?;
        let sealed =
            self.uploads.get(&given.tenant, given.witness_upload.as_deref().unwrap_or_default()).await?;
        let sealed = stored::source(&self.uploads, &sealed, Label::of("witness"))?;
        // Read in one go, so that each part is decrypted once.
        let (size, read) =
            (sealed.size(), Box::new(move || Ok(Arc::new(sealed.head(u64::MAX)?) as Arc<dyn Source>)));
        let witness = Witness { form, size, read, memory: None };
        let id = given.id.clone();
        self.workshop
            .prove(&circuit, witness, &options, Box::new(move |phase| queue.set_phase(&id, phase.into())))
            .await
    }

    async fn run_job(&self, job: &Job) -> Result<Success> {
        let spec = Spec::decode(&job.given.spec[..])?;
        let mut span = Span::start(
            "job",
            SpanKind::Consumer,
            &traces::Parent::from_stored(&spec.trace),
            SystemTime::now(),
        );
        span.set("proverd.job.id", &job.given.id);
        let origin =
            Origin { circuit_name: spec.circuit_name, job_id: job.given.id.clone(), trace: span.as_parent() };
        let ended = match spec.task {
            Some(task) => self.compute(Caller::Job { priority: job.given.priority }, task).await,
            None => self
                .run_proof(
                    job,
                    spec.prove.unwrap_or_default(),
                    if spec.has_inputs { Form::Inputs } else { Form::Wtns },
                    origin,
                )
                .await
                .map(|proof| (Outcome::Prove(proof), None)),
        };
        let (outcome, upload) = ended.inspect_err(|problem| span.fail(problem.reason_name()))?;
        Ok(Success {
            result: v1::Job { outcome: Some(outcome), ..Default::default() }.encode_to_vec(),
            upload,
        })
    }
}

impl Executor for Service {
    fn is_warm(&self, tenant: &str, spec: &[u8]) -> bool {
        match Spec::decode(spec).ok().and_then(|spec| spec.prove?.circuit?.reference) {
            Some(Reference::Files(files)) => {
                self.0.workshop.admission.is_resident(&cache_key(tenant, &files))
            }
            _ => true,
        }
    }

    fn devices(&self) -> Vec<(DeviceKind, bool)> {
        self.0.workshop.pool.kinds()
    }

    async fn execute(&self, job: &Job) -> Result<Success, Setback> {
        self.for_tenant(&job.given.tenant).run_job(job).await.map_err(|problem| match problem.reason {
            ErrorReason::Overloaded | ErrorReason::NoSuchDevice => Setback::NotNow(problem.message),
            // The replica that accepted it has the memory.
            ErrorReason::OverMemoryBudget if self.0.store.is_shared() => Setback::NotNow(problem.message),
            // Only the operator can end it, and failing the job would erase its witness.
            _ if problem.is_outage => Setback::NotNow(problem.to_string()),
            _ if problem.is_refusal() => Setback::Refused(problem.into()),
            _ => Setback::Fault(problem.message),
        })
    }
}
