//! The backend that is a daemon. A call that it turns away as overloaded is tried again.

use proverd_client::{Client, StoredCopy};
use proverd_proto::v1::{self, circuit_ref::Reference, job::Outcome};

use super::interface::Backend;
use crate::{
    cli::{
        files::{CircuitSources, WitnessFile},
        progress::{self, Bars},
        remote::{self, Upload},
    },
    convert::Task,
    problem::{Problem, Result},
};

#[tonic::async_trait(?Send)]
impl Backend for Client {
    async fn load_circuit(&mut self, sources: CircuitSources) -> Result<v1::CircuitRef> {
        let files = remote::upload_circuit(self, sources, StoredCopy::Keep).await?;
        Ok(v1::CircuitRef { reference: Some(Reference::Files(files)) })
    }

    async fn registered_circuit(&self, name: &str) -> Result<v1::Circuit> {
        Ok(self.get_circuit(name).await?)
    }

    async fn prove(
        &self,
        request: v1::ProveRequest,
        witness: WitnessFile,
        bars: Bars,
    ) -> Result<v1::ProveResponse> {
        let format = remote::witness_format(witness.form);
        if bars == Bars::Hidden {
            return Ok(Client::prove(self, request, format, Upload(witness.source), drop, drop).await?);
        }
        let on_upload = remote::upload_progress("witness");
        // The bar waits for the first phase, so that it does not show beside that of the upload.
        let mut bar = None;
        let on_phase = move |phase| progress::show_phase(bar.get_or_insert_with(progress::phase_bar), phase);
        Ok(Client::prove(self, request, format, Upload(witness.source), on_upload, on_phase).await?)
    }

    async fn verify(&self, request: v1::VerifyRequest) -> Result<v1::VerifyResponse> {
        Ok(Client::verify(self, request).await?)
    }

    async fn verify_batch(
        &self,
        requests: Vec<v1::VerifyRequest>,
    ) -> Result<Vec<Result<v1::VerifyResponse>>> {
        let answers = Client::verify_batch(self, requests).await?;
        Ok(answers.into_iter().map(|answer| answer.map_err(Problem::from)).collect())
    }

    async fn compute(&self, task: Task, input: Vec<u8>) -> Result<Outcome> {
        remote::compute(self, task, input).await
    }

    async fn verify_signatures(&self, request: v1::VerifySignaturesRequest) -> Result<v1::CheckResults> {
        let call = || async { self.pairings().verify_signatures(request.clone()).await };
        Ok(self.retry(call).await?)
    }

    async fn aggregate_signatures(
        &self,
        request: v1::AggregateSignaturesRequest,
    ) -> Result<v1::AggregateSignaturesResponse> {
        let call = || async { self.pairings().aggregate_signatures(request.clone()).await };
        Ok(self.retry(call).await?)
    }

    async fn hash_to_curve(&self, request: v1::HashToCurveRequest) -> Result<v1::HashToCurveResponse> {
        let call = || async { self.pairings().hash_to_curve(request.clone()).await };
        Ok(self.retry(call).await?)
    }

    async fn encrypt_to_identity(
        &self,
        request: v1::EncryptToIdentityRequest,
    ) -> Result<v1::EncryptToIdentityResponse> {
        let call = || async { self.pairings().encrypt_to_identity(request.clone()).await };
        Ok(self.retry(call).await?)
    }

    async fn commit_to_blob(&self, request: v1::CommitToBlobRequest) -> Result<v1::CommitToBlobResponse> {
        let call = || async { self.pairings().commit_to_blob(request.clone()).await };
        Ok(self.retry(call).await?)
    }

    async fn open_blob(&self, request: v1::OpenBlobRequest) -> Result<v1::OpenBlobResponse> {
        let call = || async { self.pairings().open_blob(request.clone()).await };
        Ok(self.retry(call).await?)
    }

    async fn compute_cells(&self, request: v1::ComputeCellsRequest) -> Result<v1::ComputeCellsResponse> {
        let call = || async { self.pairings().compute_cells(request.clone()).await };
        Ok(self.retry(call).await?)
    }

    async fn recover_blob(&self, request: v1::RecoverBlobRequest) -> Result<v1::RecoverBlobResponse> {
        let call = || async { self.pairings().recover_blob(request.clone()).await };
        Ok(self.retry(call).await?)
    }

    async fn verify_openings(
        &self,
        request: v1::VerifyOpeningsRequest,
    ) -> Result<v1::VerifyOpeningsResponse> {
        let call = || async { self.pairings().verify_openings(request.clone()).await };
        Ok(self.retry(call).await?)
    }
}
