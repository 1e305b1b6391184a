//! The Verifier service: one proof, a batch, or a stream.

use std::{
    collections::{HashMap, hash_map::Entry},
    future::ready,
    sync::Arc,
};

use futures::{
    FutureExt, StreamExt,
    future::{BoxFuture, join_all},
};
use proverd_proto::v1::{self, verifier_server::Verifier};
use proverd_runtime::{CheckOutcome, Circuit, check_batch_size};
use proverd_scheduler::{Sender, as_tenant};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::task::AbortOnDropHandle;
use tonic::{Request, Response, Status, Streaming};

use super::{
    context::{Context, Service},
    inbox::Inbox,
    rpc::{Reply, ReplyStream, catch_panic, reply},
};
use crate::{
    convert::{self, calls, verify_result},
    journal::Counts,
    problem::{Problem, Result},
};

/// How many answers a stream's work may run ahead of its reader.
const STREAM_WINDOW: usize = 2048;

/// The next message of a response stream, to come.
type Answer = BoxFuture<'static, Result<v1::VerifyResult, Status>>;

fn outcome_of(response: &Result<v1::VerifyResponse>) -> CheckOutcome {
    match response {
        Ok(response) if response.verdict() == v1::Verdict::Valid => CheckOutcome::Valid,
        Ok(_) => CheckOutcome::Invalid,
        Err(problem) if problem.is_refusal() => CheckOutcome::Refused,
        Err(_) => CheckOutcome::Fault,
    }
}

impl Context {
    /// Opens the circuits of a message's proofs, queues the proofs, and returns their answers to come.
    async fn queue_proofs(
        &self,
        sender: Sender,
        requests: Vec<v1::VerifyRequest>,
    ) -> Result<Vec<BoxFuture<'static, Result<v1::VerifyResponse>>>> {
        check_batch_size("requests", requests.len())?;
        let mut with_circuits = Vec::with_capacity(requests.len());
        let mut counts = Vec::with_capacity(requests.len());
        // Each circuit is opened once, so that storage which hangs is not waited out again for each item.
        let mut circuits = HashMap::<Option<v1::CircuitRef>, (Result<Arc<Circuit>>, Arc<Counts>)>::new();
        for mut request in requests {
            let (circuit, of_circuit) = match circuits.entry(request.circuit.take()) {
                Entry::Occupied(known) => known.get().clone(),
                Entry::Vacant(new) => {
                    let opened = self.open_circuit(new.key().clone()).await;
                    self.check_not_reclaimed()?;
                    // An item's problem never becomes a status, which is where the others are logged.
                    let opened = opened.inspect_err(Problem::log_if_fault).map(Arc::new);
                    let of_circuit = self.counts_for(new.key().as_ref());
                    new.insert((opened, of_circuit)).clone()
                }
            };
            with_circuits.push((circuit, request));
            counts.push(of_circuit);
        }
        let answers = calls::verify_all(&self.runtime, sender, with_circuits).await;
        let counted = answers.into_iter().zip(counts).map(|(answer, counts)| {
            answer.inspect(move |response| counts.add_check(outcome_of(response))).boxed()
        });
        Ok(counted.collect())
    }

    /// Verifies one proof under a circuit. `read_request` gives it, once the circuit is open.
    pub(super) async fn verify_one(
        &self,
        reference: Option<v1::CircuitRef>,
        read_request: impl FnOnce(&Circuit) -> Result<v1::VerifyRequest>,
    ) -> Result<v1::VerifyResponse> {
        let verifying = async {
            let circuit = self.open_circuit(reference.clone()).await?;
            let request = read_request(&circuit)?;
            calls::verify(&self.runtime, self.sender(), &circuit, request).await
        };
        let response = verifying.await;
        self.counts_for(reference.as_ref()).add_check(outcome_of(&response));
        response
    }

    fn counts_for(&self, circuit: Option<&v1::CircuitRef>) -> Arc<Counts> {
        self.journal.usage.counts_for(&self.tenant, convert::circuit_name(circuit).as_ref())
    }

    /// Queues the proofs of a stream as they come, and hands their answers on, until either side ends.
    async fn feed(&self, sender: Sender, inbox: Inbox, answers: &mpsc::Sender<Answer>) -> Result<(), Status> {
        let count_items = |message: &v1::StreamVerifyRequest| message.requests.len();
        while let Some((message, memory)) = inbox.next_message(count_items).await? {
            let memory = Arc::new(memory);
            for response in self.queue_proofs(sender, message.requests).await? {
                let memory = memory.clone();
                let answer = response.map(move |response| {
                    // The message is charged until its last answer is taken.
                    drop(memory);
                    Ok(verify_result(response))
                });
                let has_reader_gone = answers.send(answer.boxed()).await.is_err();
                if has_reader_gone {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

#[tonic::async_trait]
impl Verifier for Service {
    async fn verify(&self, request: Request<v1::VerifyRequest>) -> Reply<v1::VerifyResponse> {
        let context = self.for_caller(&request)?;
        let mut request = request.into_inner();
        reply(context.verify_one(request.circuit.take(), |_| Ok(request)).await)
    }

    async fn batch_verify(&self, request: Request<v1::BatchVerifyRequest>) -> Reply<v1::BatchVerifyResponse> {
        let context = self.for_caller(&request)?;
        let sender = context.sender();
        let _memory = Inbox::of(&request)?.charge_items(request.get_ref().requests.len())?;
        let answers = context.queue_proofs(sender, request.into_inner().requests).await?;
        let responses = join_all(answers).await;
        let results = responses.into_iter().map(verify_result).collect();
        Ok(Response::new(v1::BatchVerifyResponse { results }))
    }

    type StreamVerifyStream = ReplyStream<v1::VerifyResult>;

    async fn stream_verify(
        &self,
        request: Request<Streaming<v1::StreamVerifyRequest>>,
    ) -> Reply<Self::StreamVerifyStream> {
        let context = self.for_caller(&request)?;
        let sender = context.sender();
        // tonic's own stream would keep a buffer as large as the largest message, however long it is idle.
        let inbox = Inbox::of(&request)?.clone();
        let (answers, waiting) = mpsc::channel(STREAM_WINDOW);
        // It runs on a task of its own, since a response stream is not polled while its client does not read.
        let feeder = tokio::spawn(async move {
            let feeding = as_tenant(&context.tenant, context.feed(sender, inbox, &answers));
            let fed = catch_panic(feeding).await;
            if let Err(status) = fed.unwrap_or_else(|panic| Err(panic.into())) {
                // An error takes its place in line, so that the proofs before it still get their answers.
                let _ = answers.send(ready(Err(status)).boxed()).await;
            }
        });
        let feeder = AbortOnDropHandle::new(feeder);
        let results = ReceiverStream::new(waiting).then(move |answer: Answer| {
            let _lives_as_long_as_the_stream = &feeder;
            answer
        });
        Ok(Response::new(Box::pin(results)))
    }
}
