//! What a stored job means.

use std::sync::Arc;

use prost::Message;
use proverd_proto::v1;
use proverd_protocols::Source;
use proverd_scheduler::{Executor, Job, Setback};

use super::Api;
use crate::{problem::Result, stored, workshop::ProveOptions};

/// The stored form of a job's work. Its field numbers are a part of the storage format.
#[derive(Clone, PartialEq, Message)]
pub(super) struct Spec {
    /// With its circuit given by digests, and with no witness.
    #[prost(message, optional, tag = "1")]
    pub prove: Option<v1::ProveRequest>,
    #[prost(string, tag = "2")]
    pub circuit_name: String,
}

impl Api {
    async fn run_job(&self, job: &Job) -> Result<v1::ProveResponse> {
        let (given, queue) = (&job.given, self.queue.clone());
        let request = Spec::decode(&given.spec[..])?.prove.unwrap_or_default();
        let options = ProveOptions::of(&request, Some(given.priority))?;
        let (_, circuit) = self.catalog.resolve(&given.tenant, request.circuit).await?;
        let sealed =
            self.uploads.get(&given.tenant, given.witness_upload.as_deref().unwrap_or_default()).await?;
        let sealed = stored::source(&self.uploads, &sealed)?;
        // Read in one go, so that each part is decrypted once.
        let witness = move || Ok(Arc::new(sealed.head(u64::MAX)?) as Arc<dyn Source>);
        let id = given.id.clone();
        self.workshop
            .prove(&circuit, witness, &options, Box::new(move |phase| queue.set_phase(&id, phase.into())))
            .await
    }
}

impl Executor for Api {
    async fn execute(&self, job: &Job) -> Result<Vec<u8>, Setback> {
        match self.run_job(job).await {
            Ok(response) => Ok(response.encode_to_vec()),
            Err(problem) if problem.is_refusal() => Err(Setback::Refused(problem.into())),
            Err(problem) => Err(Setback::Fault(problem.message)),
        }
    }
}
