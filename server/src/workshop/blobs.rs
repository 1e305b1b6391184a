//! KZG: commitments and proofs are admitted as proofs are, and verifications go through the coalescer.

use std::sync::Arc;

use futures::future::join_all;
use proverd_engine::{Cancelled, DeviceKind};
use proverd_proto::v1::{self, ErrorReason, kzg_opening};
use proverd_protocols::{
    Claim, Host, Reason, Refusal,
    kzg::{self, Committer, Opening, Setup, Statement},
};
use proverd_scheduler::{Sender, Ticket};

use super::{
    Circuit, Workshop, check_count,
    checks::{Check, proof_response, redeem},
    verify_result,
};
use crate::{
    convert,
    problem::{Problem, Result},
};

/// Hashing and evaluating a blob takes about as long as an ordinary proof's share of a batch.
const BLOB_COST: usize = 2;

impl Circuit {
    fn setup(&self) -> Result<Arc<Setup>> {
        self.key.verifier.clone().as_setup().ok_or_else(|| {
            let system = self.key.info.system.name();
            let message = format!("the setup should be a KZG setup, but it is the {system} key of a circuit");
            Problem::new(ErrorReason::ProtocolMismatch, message).in_field("setup")
        })
    }
}

fn claim(setup: &Setup, item: &v1::KzgOpening) -> Result<Claim, Refusal> {
    let statement = match &item.claim {
        Some(kzg_opening::Claim::Evaluation(at)) => Statement::Evaluation { z: &at.z, y: &at.y },
        Some(kzg_opening::Claim::Blob(blob)) => Statement::Blob(blob),
        None => {
            let message = "an opening needs a blob or an evaluation".into();
            return Err(Refusal { reason: Reason::Malformed, input: "claim", message });
        }
    };
    setup.claim_of(Opening { commitment: &item.commitment, statement, proof: &item.proof })
}

impl Workshop {
    /// Waits for admission, and for the Lagrange points to be in memory.
    async fn with_committer<R: Send + 'static>(
        &self,
        circuit: &Circuit,
        pin: Option<DeviceKind>,
        work: impl FnOnce(&Host, &Committer, &mut Ticket) -> proverd_protocols::Result<R> + Send + 'static,
    ) -> Result<R> {
        let (setup, host) = (circuit.setup()?, self.host(self.cores.clone(), pin)?);
        let mut ticket = self.admission.admit(self.demand(circuit, None)).await?;
        Self::blocking(host, move |host| {
            let committer = ticket.key(&host.cancel, || Committer::load(host, setup).map(Arc::new))?;
            work(host, &committer, &mut ticket)
        })
        .await
    }

    pub(super) async fn validate_setup(&self, circuit: &Circuit) -> Result<()> {
        self.with_committer(circuit, None, |host, committer, _| committer.validate(host)).await
    }

    pub async fn commit_to_blob(
        &self,
        circuit: &Circuit,
        request: v1::CommitToBlobRequest,
    ) -> Result<v1::CommitToBlobResponse> {
        let pin = convert::pin(request.device_kind)?;
        let commit = move |host: &Host, committer: &Committer, ticket: &mut Ticket| {
            committer.commit(host, &request.blob).inspect(|_| ticket.complete())
        };
        let (commitment, ran) = self.with_committer(circuit, pin, commit).await?;
        Ok(v1::CommitToBlobResponse {
            versioned_hash: kzg::versioned_hash(&commitment).to_vec().into(),
            commitment: commitment.into(),
            key_sha256: circuit.key_sha256.clone(),
            ran: convert::ran(&ran),
        })
    }

    pub async fn open_blob(
        &self,
        circuit: &Circuit,
        request: v1::OpenBlobRequest,
    ) -> Result<v1::OpenBlobResponse> {
        let pin = convert::pin(request.device_kind)?;
        let open = move |host: &Host, committer: &Committer, ticket: &mut Ticket| {
            let (z, commitment) = (request.z.as_deref(), request.commitment.as_deref());
            committer.open(host, &request.blob, z, commitment).inspect(|_| ticket.complete())
        };
        let opened = self.with_committer(circuit, pin, open).await?;
        Ok(v1::OpenBlobResponse {
            proof: opened.proof.into(),
            evaluation: Some(v1::KzgEvaluation { z: opened.z.into(), y: opened.y.into() }),
            versioned_hash: kzg::versioned_hash(&opened.commitment).to_vec().into(),
            commitment: opened.commitment.into(),
            key_sha256: circuit.key_sha256.clone(),
            ran: convert::ran(&opened.ran),
        })
    }

    pub async fn verify_openings(
        &self,
        sender: Sender,
        circuit: &Circuit,
        request: v1::VerifyOpeningsRequest,
    ) -> Result<v1::VerifyOpeningsResponse> {
        check_count("items", request.items.len())?;
        let setup = circuit.setup()?;
        self.check_verifiable(circuit).map_err(|problem| problem.in_field("setup"))?;
        let items = Arc::new(request.items);
        let checks = items.iter().enumerate().map(|(index, item)| {
            let cost = if matches!(item.claim, Some(kzg_opening::Claim::Blob(_))) { BLOB_COST } else { 1 };
            // The message is counted as memory only while its call lasts, so the queue must not keep it.
            let (setup, items) = (setup.clone(), Arc::downgrade(&items));
            Check::new("opening", cost, move |_| {
                Ok(claim(&setup, &items.upgrade().ok_or(Cancelled)?[index])?)
            })
        });
        let receipts = self.submit(sender, convert::pin(request.device_kind)?, checks.collect()).await?;
        let answers = join_all(receipts.into_iter().map(redeem)).await.into_iter();
        let results =
            answers.map(|answer| verify_result(answer.map(|checked| proof_response(circuit, &checked))));
        Ok(v1::VerifyOpeningsResponse { results: results.collect() })
    }
}
