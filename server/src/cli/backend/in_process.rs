//! The backend that is this process. It answers requests with the functions that the daemon's services use.

use std::sync::Arc;

use futures::future::join_all;
use indicatif::ProgressBar;
use proverd_proto::v1::{self, job::Outcome};
use proverd_protocols::{Format, KeySources, limits::MAX_SETUP_BYTES};
use proverd_runtime::{Circuit, Input, Requester, Runtime, Timeline, Witness, WitnessForm};
use proverd_scheduler::{Digest, Sender, Tenant};

use super::interface::Backend;
use crate::{
    cli::{
        files::{CircuitSources, WitnessFile},
        local,
        options::Options,
        progress::{self, Bars},
    },
    convert::{self, Task, calls},
    problem::{Problem, Result},
};

/// A runtime for one command. It holds at most one circuit, which every request is taken to name.
pub struct InProcess {
    runtime: Runtime,
    tenant: Tenant,
    loaded: Option<Arc<Circuit>>,
}

impl InProcess {
    /// Starts a runtime with no circuit.
    pub fn new(options: &Options) -> Result<Self> {
        Ok(Self { runtime: local::runtime(options)?, tenant: Tenant::named(Tenant::DEFAULT), loaded: None })
    }

    fn circuit(&self) -> Result<&Arc<Circuit>> {
        self.loaded.as_ref().ok_or_else(|| Problem::missing("circuit"))
    }
}

/// The digest of a KZG setup. A circuit's key gets none, since it may take longer to hash than to use.
fn digest_of_setup(sources: &KeySources) -> Result<Option<Digest>> {
    if sources.format != Format::Eip4844 {
        return Ok(None);
    }
    let file = sources.key.head(MAX_SETUP_BYTES).map_err(proverd_protocols::Error::from)?;
    Ok(Some(Digest::of(&file)))
}

#[tonic::async_trait(?Send)]
impl Backend for InProcess {
    async fn load_circuit(&mut self, sources: CircuitSources) -> Result<v1::CircuitRef> {
        let key = self.runtime.open_key(sources.key.clone()).await?;
        let key_sha256 = digest_of_setup(&sources.key)?;
        let mut circuit = Circuit::standalone(key, sources.key, sources.generator);
        circuit.key_sha256 = key_sha256;
        circuit.allows_forgeable_key = sources.allows_forgeable_key;
        self.loaded = Some(Arc::new(circuit));
        Ok(v1::CircuitRef::default())
    }

    async fn registered_circuit(&self, _name: &str) -> Result<v1::Circuit> {
        Err(Problem::bad_request("circuit", "only a daemon has registered circuits"))
    }

    async fn prove(
        &self,
        request: v1::ProveRequest,
        witness: WitnessFile,
        bars: Bars,
    ) -> Result<v1::ProveResponse> {
        let circuit = self.circuit()?;
        // A witness that cannot fit is refused before the proving key is loaded.
        match witness.form {
            WitnessForm::Wtns => circuit.key.header.check_witness_header(&*witness.source)?,
            WitnessForm::Inputs => {
                circuit.require_generator()?;
            }
        }
        let bar = if bars == Bars::Shown { progress::phase_bar() } else { ProgressBar::hidden() };
        let on_phase = convert::phase_listener(move |phase| progress::show_phase(&bar, phase));
        let witness = Witness::in_memory(witness.form, witness.source, None);
        let options = convert::prove_options(&request)?;
        calls::prove(&self.runtime, circuit, witness, &options, &Timeline::start(on_phase)).await
    }

    async fn verify(&self, request: v1::VerifyRequest) -> Result<v1::VerifyResponse> {
        calls::verify(&self.runtime, Sender::LOCAL, self.circuit()?, request).await
    }

    async fn verify_batch(
        &self,
        requests: Vec<v1::VerifyRequest>,
    ) -> Result<Vec<Result<v1::VerifyResponse>>> {
        let circuit = self.circuit()?;
        let requests = requests.into_iter().map(|request| (Ok(circuit.clone()), request)).collect();
        let queued = calls::verify_all(&self.runtime, Sender::LOCAL, requests).await;
        Ok(join_all(queued).await)
    }

    async fn compute(&self, task: Task, input: Vec<u8>) -> Result<Outcome> {
        let input = Input::Bytes(input.into());
        let requester = Requester::Call(Sender::LOCAL);
        let (outcome, _ticket) = calls::compute(&self.runtime, &self.tenant, requester, &task, input).await?;
        Ok(outcome)
    }

    async fn verify_signatures(&self, request: v1::VerifySignaturesRequest) -> Result<v1::CheckResults> {
        calls::verify_signatures(&self.runtime, Sender::LOCAL, request).await
    }

    async fn aggregate_signatures(
        &self,
        request: v1::AggregateSignaturesRequest,
    ) -> Result<v1::AggregateSignaturesResponse> {
        calls::aggregate_signatures(&self.runtime, &self.tenant, request).await
    }

    async fn hash_to_curve(&self, request: v1::HashToCurveRequest) -> Result<v1::HashToCurveResponse> {
        calls::hash_to_curve(&self.runtime, &self.tenant, request).await
    }

    async fn encrypt_to_identity(
        &self,
        request: v1::EncryptToIdentityRequest,
    ) -> Result<v1::EncryptToIdentityResponse> {
        calls::encrypt_to_identity(&self.runtime, &self.tenant, request).await
    }

    async fn commit_to_blob(&self, request: v1::CommitToBlobRequest) -> Result<v1::CommitToBlobResponse> {
        calls::commit_to_blob(&self.runtime, self.circuit()?, request).await
    }

    async fn open_blob(&self, request: v1::OpenBlobRequest) -> Result<v1::OpenBlobResponse> {
        calls::open_blob(&self.runtime, self.circuit()?, request).await
    }

    async fn compute_cells(&self, request: v1::ComputeCellsRequest) -> Result<v1::ComputeCellsResponse> {
        calls::compute_cells(&self.runtime, self.circuit()?, request).await
    }

    async fn recover_blob(&self, request: v1::RecoverBlobRequest) -> Result<v1::RecoverBlobResponse> {
        calls::recover_blob(&self.runtime, self.circuit()?, request).await
    }

    async fn verify_openings(
        &self,
        request: v1::VerifyOpeningsRequest,
    ) -> Result<v1::VerifyOpeningsResponse> {
        calls::verify_openings(&self.runtime, Sender::LOCAL, self.circuit()?, request).await
    }
}
