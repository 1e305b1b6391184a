//! The calls that make and verify proofs.

use std::sync::Arc;

use futures::{FutureExt, future::BoxFuture};
use proverd_proto::v1;
use proverd_runtime::{Circuit, PendingVerdict, ProveOptions, Runtime, Timeline, VerifyRequest, Witness};
use proverd_scheduler::Sender;

use crate::{
    convert::{
        circuits::{key_sha256, warnings},
        fields::pin,
        proofs::{proof, proof_data, verify_response},
        receipts::statement,
        runs::ran,
    },
    problem::Result,
};

/// Makes a proof. Dropping the future cancels it.
pub async fn prove(
    runtime: &Runtime,
    circuit: &Circuit,
    witness: Witness,
    options: &ProveOptions,
    timeline: &Arc<Timeline>,
) -> Result<v1::ProveResponse> {
    let proved = runtime.prove(circuit, witness, options, timeline).await?;
    Ok(v1::ProveResponse {
        proof: Some(proof(proved.data)),
        key_sha256: key_sha256(circuit),
        ran: ran(&proved.ran),
        warnings: warnings(circuit),
    })
}

/// Verifies one proof.
pub async fn verify(
    runtime: &Runtime,
    sender: Sender,
    circuit: &Circuit,
    request: v1::VerifyRequest,
) -> Result<v1::VerifyResponse> {
    let pin = pin(request.device_kind)?;
    runtime.check_verifiable(circuit)?;
    let proof = proof_data(request.proof)?;
    let statement = statement(&proof);
    let verdict = runtime.verify(sender, circuit, proof, pin).await?;
    Ok(v1::VerifyResponse { statement, ..verify_response(circuit, &verdict) })
}

/// What the answer for a queued proof says beside its verdict.
struct Subject {
    circuit: Arc<Circuit>,
    statement: Option<v1::ReceiptStatement>,
}

/// Waits until all the proofs are queued, and returns their answers to come, in order.
///
/// Each comes with its circuit, or with why that could not be opened. The answers hold nothing up if they are
/// left unread.
pub async fn verify_all(
    runtime: &Runtime,
    sender: Sender,
    requests: Vec<(Result<Arc<Circuit>>, v1::VerifyRequest)>,
) -> Vec<BoxFuture<'static, Result<v1::VerifyResponse>>> {
    let mut accepted = Vec::with_capacity(requests.len());
    let mut subjects = Vec::with_capacity(requests.len());
    for (circuit, request) in requests {
        match circuit.and_then(|circuit| read_item(runtime, circuit, request)) {
            Ok(item) => {
                subjects
                    .push(Ok(Subject { circuit: item.circuit.clone(), statement: statement(&item.proof) }));
                accepted.push(item);
            }
            Err(problem) => subjects.push(Err(problem)),
        }
    }

    let mut verdicts = runtime.verify_all(sender, accepted).await.into_iter();

    let mut answers = Vec::with_capacity(subjects.len());
    for subject in subjects {
        let queued = match subject {
            Ok(subject) => match verdicts.next().expect("each accepted proof has an answer") {
                Ok(verdict) => Ok((subject, verdict)),
                Err(error) => Err(error.into()),
            },
            Err(problem) => Err(problem),
        };
        answers.push(await_answer(queued).boxed());
    }
    answers
}

fn read_item(runtime: &Runtime, circuit: Arc<Circuit>, request: v1::VerifyRequest) -> Result<VerifyRequest> {
    runtime.check_verifiable(&circuit)?;
    let proof = proof_data(request.proof)?;
    let pin = pin(request.device_kind)?;
    Ok(VerifyRequest { circuit, proof, pin })
}

async fn await_answer(queued: Result<(Subject, PendingVerdict)>) -> Result<v1::VerifyResponse> {
    let (Subject { circuit, statement }, pending) = queued?;
    let verdict = pending.wait().await?;
    Ok(v1::VerifyResponse { statement, ..verify_response(&circuit, &verdict) })
}
