//! Verifying proofs, alone or many at a time. Either way they are checked in batches.

use std::sync::Arc;

use proverd_engine::DeviceKind;
use proverd_protocols::ProofData;
use proverd_scheduler::Sender;

use crate::{
    checks::{BYTES_PER_COST, Check, PendingVerdict, Verdict},
    circuit::Circuit,
    error::Result,
    outcomes::CheckKind,
    runtime::Runtime,
};

/// As [`BYTES_PER_COST`], for a proof of gnark's or bellman's, whose bytes are all points to be decompressed.
const GNARK_BYTES_PER_COST: usize = 200;

/// One of many proofs to be verified.
pub struct VerifyRequest {
    /// The circuit whose key it is verified under.
    pub circuit: Arc<Circuit>,
    /// The proof and its public signals, not yet parsed.
    pub proof: ProofData,
    /// The kind of device that is to do the work, if it matters.
    pub pin: Option<DeviceKind>,
}

/// Returns a proof's share of a batch's time.
fn cost_of(proof: &ProofData) -> usize {
    let [proof_bytes, public_bytes] = proof.files().map(<[u8]>::len);
    let mut cost = 1 + (proof_bytes + public_bytes) / BYTES_PER_COST;
    if matches!(proof, ProofData::Gnark(_) | ProofData::Bellman(_)) {
        cost += proof_bytes / GNARK_BYTES_PER_COST;
    }
    cost
}

impl Runtime {
    /// Verifies one proof. It is refused as overloaded if there is no room in the queue.
    pub async fn verify(
        &self,
        sender: Sender,
        circuit: &Circuit,
        proof: ProofData,
        pin: Option<DeviceKind>,
    ) -> Result<Verdict> {
        let check = self.proof_check(circuit, proof)?;
        self.check(sender, pin, check).await
    }

    /// Waits until all the proofs are queued, and returns for each its verdict to come, or its refusal.
    pub async fn verify_all(
        &self,
        sender: Sender,
        requests: Vec<VerifyRequest>,
    ) -> Vec<Result<PendingVerdict>> {
        let mut verdicts = Vec::with_capacity(requests.len());
        let mut requests = requests.into_iter().peekable();
        // Neighbours with the same pin are queued together, so that they can share a batch.
        while let Some(pin) = requests.peek().map(|request| request.pin) {
            let neighbours = std::iter::from_fn(|| requests.next_if(|request| request.pin == pin)).collect();
            let queued = self.queue_proofs(sender, pin, neighbours).await;
            verdicts.extend(queued);
        }
        verdicts
    }

    async fn queue_proofs(
        &self,
        sender: Sender,
        pin: Option<DeviceKind>,
        requests: Vec<VerifyRequest>,
    ) -> Vec<Result<PendingVerdict>> {
        let mut checks = Vec::with_capacity(requests.len());
        let mut refusals = Vec::with_capacity(requests.len());
        for request in requests {
            match self.proof_check(&request.circuit, request.proof) {
                Ok(check) => {
                    checks.push(check);
                    refusals.push(None);
                }
                Err(refusal) => refusals.push(Some(refusal)),
            }
        }

        let mut queued = self.queue_checks(sender, pin, checks).await.map(Vec::into_iter);

        let mut verdicts = Vec::with_capacity(refusals.len());
        for refusal in refusals {
            verdicts.push(match (refusal, &mut queued) {
                (Some(refusal), _) => Err(refusal),
                (None, Err(error)) => Err(error.clone()),
                (None, Ok(pending)) => Ok(pending.next().expect("each check has a verdict to come")),
            });
        }
        verdicts
    }

    fn proof_check(&self, circuit: &Circuit, proof: ProofData) -> Result<Check> {
        self.check_verifiable(circuit)?;
        let cost = cost_of(&proof);
        let for_claim = Arc::new((circuit.key.verifying.clone(), proof));
        let for_reconsidering = for_claim.clone();
        let check = Check::new(CheckKind::Proof, cost, move |_| {
            let (key, proof) = &*for_claim;
            Ok(key.verifier()?.claim(proof)?)
        });
        Ok(check.reconsidered_by(move |host| {
            let (key, proof) = &*for_reconsidering;
            key.verifier()?.reconsider(host, proof)
        }))
    }
}
