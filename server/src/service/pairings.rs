//! The Pairings service: the engine's operators, and the schemes that are built on them.

use proverd_proto::v1::{self, job::Outcome, kzg_opening::Claim, pairings_server::Pairings};
use proverd_runtime::{Circuit, Requester};
use proverd_scheduler::Sender;
use tonic::{Request, Response, Status};

use super::{
    context::{Context, Service},
    inbox::Inbox,
    rpc::{Reply, reply},
};
use crate::{
    convert::{Task, calls},
    problem::{Problem, Result},
};

impl Context {
    async fn compute_in_call(&self, sender: Sender, task: Task) -> Result<Outcome> {
        let finished = self.until_stopped(self.compute(Requester::Call(sender), task)).await?;
        Ok(finished.outcome)
    }

    /// Finds and opens the KZG setup in a request's `setup` field, which its refusals then name.
    async fn open_setup(&self, setup: Option<v1::CircuitRef>) -> Result<Circuit> {
        if setup.as_ref().is_none_or(|setup| setup.reference.is_none()) {
            return Err(Problem::missing("setup"));
        }
        match self.open_circuit(setup).await {
            Err(problem) if problem.field == "circuit" || problem.field == "key" => {
                Err(problem.in_field("setup"))
            }
            opened => opened,
        }
    }
}

/// The number of cells or proofs that an opening lists.
fn listed_entries(opening: &v1::KzgOpening) -> usize {
    match &opening.claim {
        Some(Claim::Cells(list)) => list.cells.len(),
        Some(Claim::BlobWithCellProofs(blob)) => blob.proofs.len(),
        Some(Claim::Evaluation(_) | Claim::Blob(_)) | None => 0,
    }
}

fn wrong_outcome() -> Status {
    Problem::internal("a task gave another kind of outcome than its own").into()
}

#[tonic::async_trait]
impl Pairings for Service {
    async fn compute_pairing(
        &self,
        request: Request<v1::ComputePairingRequest>,
    ) -> Reply<v1::ComputePairingResponse> {
        let context = self.for_caller(&request)?;
        let sender = context.sender();
        match context.compute_in_call(sender, Task::Pairing(request.into_inner())).await? {
            Outcome::Pairing(response) => Ok(Response::new(response)),
            _ => Err(wrong_outcome()),
        }
    }

    async fn compute_msm(&self, request: Request<v1::ComputeMsmRequest>) -> Reply<v1::ComputeMsmResponse> {
        let context = self.for_caller(&request)?;
        let sender = context.sender();
        match context.compute_in_call(sender, Task::Msm(request.into_inner())).await? {
            Outcome::Msm(response) => Ok(Response::new(response)),
            _ => Err(wrong_outcome()),
        }
    }

    async fn compute_ntt(&self, request: Request<v1::ComputeNttRequest>) -> Reply<v1::ComputeNttResponse> {
        let context = self.for_caller(&request)?;
        let sender = context.sender();
        match context.compute_in_call(sender, Task::Ntt(request.into_inner())).await? {
            Outcome::Ntt(response) => Ok(Response::new(response)),
            _ => Err(wrong_outcome()),
        }
    }

    async fn hash_to_curve(
        &self,
        request: Request<v1::HashToCurveRequest>,
    ) -> Reply<v1::HashToCurveResponse> {
        let context = self.for_caller(&request)?;
        reply(calls::hash_to_curve(&context.runtime, &context.tenant_settings(), request.into_inner()).await)
    }

    async fn verify_signatures(
        &self,
        request: Request<v1::VerifySignaturesRequest>,
    ) -> Reply<v1::CheckResults> {
        let context = self.for_caller(&request)?;
        let sender = context.sender();
        let inbox = Inbox::of(&request)?;
        let items = &request.get_ref().items;
        let entries = items.iter().map(|item| item.public_keys.len() + item.messages.len()).sum();
        let _item_memory = inbox.charge_items(items.len())?;
        let _entry_memory = inbox.charge_entries(entries)?;
        reply(calls::verify_signatures(&context.runtime, sender, request.into_inner()).await)
    }

    async fn aggregate_signatures(
        &self,
        request: Request<v1::AggregateSignaturesRequest>,
    ) -> Reply<v1::AggregateSignaturesResponse> {
        let context = self.for_caller(&request)?;
        let _memory = Inbox::of(&request)?.charge_entries(request.get_ref().points.len())?;
        let tenant = context.tenant_settings();
        reply(calls::aggregate_signatures(&context.runtime, &tenant, request.into_inner()).await)
    }

    async fn encrypt_to_identity(
        &self,
        request: Request<v1::EncryptToIdentityRequest>,
    ) -> Reply<v1::EncryptToIdentityResponse> {
        let context = self.for_caller(&request)?;
        let tenant = context.tenant_settings();
        reply(calls::encrypt_to_identity(&context.runtime, &tenant, request.into_inner()).await)
    }

    async fn commit_to_blob(
        &self,
        request: Request<v1::CommitToBlobRequest>,
    ) -> Reply<v1::CommitToBlobResponse> {
        let context = self.for_caller(&request)?;
        let mut request = request.into_inner();
        let setup = context.open_setup(request.setup.take()).await?;
        let work = calls::commit_to_blob(&context.runtime, &setup, request);
        reply(context.until_stopped(work).await)
    }

    async fn open_blob(&self, request: Request<v1::OpenBlobRequest>) -> Reply<v1::OpenBlobResponse> {
        let context = self.for_caller(&request)?;
        let mut request = request.into_inner();
        let setup = context.open_setup(request.setup.take()).await?;
        let work = calls::open_blob(&context.runtime, &setup, request);
        reply(context.until_stopped(work).await)
    }

    async fn compute_cells(
        &self,
        request: Request<v1::ComputeCellsRequest>,
    ) -> Reply<v1::ComputeCellsResponse> {
        let context = self.for_caller(&request)?;
        let mut request = request.into_inner();
        let setup = context.open_setup(request.setup.take()).await?;
        let work = calls::compute_cells(&context.runtime, &setup, request);
        reply(context.until_stopped(work).await)
    }

    async fn recover_blob(&self, request: Request<v1::RecoverBlobRequest>) -> Reply<v1::RecoverBlobResponse> {
        let context = self.for_caller(&request)?;
        let _memory = Inbox::of(&request)?.charge_entries(request.get_ref().cells.len())?;
        let mut request = request.into_inner();
        let setup = context.open_setup(request.setup.take()).await?;
        let work = calls::recover_blob(&context.runtime, &setup, request);
        reply(context.until_stopped(work).await)
    }

    async fn verify_openings(
        &self,
        request: Request<v1::VerifyOpeningsRequest>,
    ) -> Reply<v1::VerifyOpeningsResponse> {
        let context = self.for_caller(&request)?;
        let sender = context.sender();
        let inbox = Inbox::of(&request)?;
        let items = &request.get_ref().items;
        let _item_memory = inbox.charge_items(items.len())?;
        let _entry_memory = inbox.charge_entries(items.iter().map(listed_entries).sum())?;
        let mut request = request.into_inner();
        let setup = context.open_setup(request.setup.take()).await?;
        reply(calls::verify_openings(&context.runtime, sender, &setup, request).await)
    }
}
