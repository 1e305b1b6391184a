//! The Prover service: proofs within one call, whose witnesses stay in memory.

use std::{future::ready, sync::Arc};

use futures::{FutureExt, StreamExt, stream};
use proverd_proto::v1::{
    self, prover_server::Prover, stream_prove_request::Part, stream_prove_response::Event,
    witness::Source as WitnessSource,
};
use proverd_runtime::{Circuit, Listener, ProveOptions, Reservation, Witness, WitnessForm};
use proverd_scheduler::as_tenant;
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Request, Response, Status, Streaming};
use tracing::Instrument;

use super::{
    context::{Context, Service},
    heartbeat,
    plain_body::{PlainBody, inputs_text},
    rpc::{Reply, ReplyStream, detached, next_chunk, next_chunk_holding, reply},
};
use crate::{
    convert::{self, calls},
    journal::{Ending, Entry},
    problem::{Problem, Result},
};

/// The size of one value in a `.wtns` file.
const WTNS_BYTES_PER_WIRE: usize = 32;
/// Room for the headers of a `.wtns` file.
const WTNS_HEADER_BYTES: usize = 128;

/// A request that has passed every check that needs no witness.
struct Accepted {
    circuit: Circuit,
    options: ProveOptions,
    /// The memory for the witness, or for the inputs while they are larger.
    memory: Reservation,
}

impl Accepted {
    /// Refuses a witness of `bytes` that is too large, and reserves more memory if it needs more.
    fn make_room(&mut self, form: WitnessForm, bytes: usize) -> Result<()> {
        self.circuit.check_witness_size(form, bytes as u64)?;
        if form == WitnessForm::Inputs {
            // Their buffer grows by doubling.
            self.memory.grow_to(2 * bytes as u64)?;
        }
        Ok(())
    }
}

/// The whole of a witness, as it came.
struct Received {
    form: WitnessForm,
    bytes: Vec<u8>,
}

fn take_witness(request: &mut v1::ProveRequest) -> Result<Received> {
    match request.witness.take().and_then(|witness| witness.source) {
        None => Err(Problem::missing("witness")),
        Some(WitnessSource::Wtns(bytes)) => Ok(Received { form: WitnessForm::Wtns, bytes: bytes.into() }),
        Some(WitnessSource::InputJson(text)) => {
            Ok(Received { form: WitnessForm::Inputs, bytes: text.into() })
        }
        Some(WitnessSource::WtnsUploadId(_) | WitnessSource::InputJsonUploadId(_)) => {
            Err(Problem::bad_request("witness", "only a job can take an upload; use StreamProve"))
        }
    }
}

impl Context {
    async fn prove_from_message(&self, mut request: v1::ProveRequest) -> Result<v1::ProveResponse> {
        let entry = self.open_entry(&request);
        let proving = async {
            let witness = take_witness(&mut request)?;
            let accepted = self.accept(request).await?;
            self.prove(accepted, witness, &entry, Listener::default()).await
        };
        let result = proving.await;
        entry.close(Ending::of(&result));
        result
    }

    async fn prove_from_stream(
        &self,
        mut stream: Streaming<v1::StreamProveRequest>,
        listener: Listener,
    ) -> Result<v1::ProveResponse, Status> {
        let request = match next_chunk(&mut stream).await?.and_then(|first| first.part) {
            Some(Part::Request(request)) if request.witness.is_none() => request,
            _ => {
                let rule = "the first message must be the request, with no witness";
                return Err(Problem::bad_request("request", rule).into());
            }
        };
        let entry = self.open_entry(&request);
        let proving = async {
            let accepted = self.accept(request).await?;
            let (accepted, witness) = self.receive_witness(stream, accepted).await?;
            self.prove(accepted, witness, &entry, listener).await
        };
        let result = proving.await;
        entry.close(Ending::of(&result));
        Ok(result?)
    }

    /// Proves the witness or the inputs that are the body of a JSON call.
    pub(super) async fn prove_from_body(
        &self,
        request: v1::ProveRequest,
        form: WitnessForm,
        body: PlainBody,
    ) -> Result<v1::ProveResponse> {
        let _under_way = self.under_way.token();
        let entry = self.open_entry(&request);
        let proving = async {
            let mut accepted = self.accept(request).await?;
            let check_size = |bytes| Ok(accepted.circuit.check_witness_size(form, bytes)?);
            let mut bytes = body.read(&mut accepted.memory, check_size).await?;
            if form == WitnessForm::Inputs {
                bytes = inputs_text(bytes)?.into_bytes();
            }
            self.prove(accepted, Received { form, bytes }, &entry, Listener::default()).await
        };
        let result = proving.await;
        entry.close(Ending::of(&result));
        result
    }

    fn open_entry(&self, request: &v1::ProveRequest) -> Entry {
        self.journal.open(self.subject(request.circuit.as_ref()), self.trace.clone())
    }

    /// Makes every check that needs no witness, and reserves the memory for one.
    async fn accept(&self, request: v1::ProveRequest) -> Result<Accepted> {
        if self.draining.is_cancelled() {
            return Err(Problem::draining());
        }
        let options = convert::prove_options(&request)?;
        let circuit = self.open_circuit(request.circuit).await?;
        self.runtime.check_provable(&circuit, &options)?;
        let witness_bytes = circuit.key.header.require_proving()?.max_witness_bytes();
        let memory = self.runtime.witness_memory.reserve(&self.tenant, witness_bytes)?;
        Ok(Accepted { circuit, options, memory })
    }

    /// Joins the chunks of a witness, until the client closes its side of the stream.
    async fn receive_witness(
        &self,
        mut stream: Streaming<v1::StreamProveRequest>,
        mut accepted: Accepted,
    ) -> Result<(Accepted, Received)> {
        let wires = accepted.circuit.key.header.require_proving()?.wires as usize;
        let mut known_form = None;
        let mut bytes = Vec::new();
        while let Some(message) = next_chunk_holding(&mut stream, &accepted.memory).await? {
            let (form, chunk) = match message.part {
                Some(Part::WtnsChunk(chunk)) if known_form != Some(WitnessForm::Inputs) => {
                    (WitnessForm::Wtns, chunk)
                }
                Some(Part::InputJsonChunk(chunk)) if known_form != Some(WitnessForm::Wtns) => {
                    (WitnessForm::Inputs, chunk)
                }
                _ => {
                    let rule = "every message after the first must be a chunk, and all of one kind";
                    return Err(Problem::bad_request("part", rule));
                }
            };
            if known_form.is_none() && form == WitnessForm::Wtns {
                bytes.reserve_exact(WTNS_BYTES_PER_WIRE * wires + WTNS_HEADER_BYTES);
            }
            known_form = Some(form);
            accepted.make_room(form, bytes.len() + chunk.len())?;
            bytes.extend_from_slice(&chunk);
        }
        let form = known_form.unwrap_or(WitnessForm::Wtns);
        Ok((accepted, Received { form, bytes }))
    }

    /// Proves a witness that has been received, unless the daemon stops first.
    async fn prove(
        &self,
        mut accepted: Accepted,
        witness: Received,
        entry: &Entry,
        listener: Listener,
    ) -> Result<v1::ProveResponse> {
        let Received { form, bytes } = witness;
        accepted.make_room(form, bytes.len())?;
        let Accepted { circuit, options, memory } = accepted;
        if form == WitnessForm::Wtns {
            circuit.key.header.check_witness_header(&bytes)?;
        }
        let witness = Witness::in_memory(form, Arc::new(bytes), Some(memory));
        let timeline = entry.start_timeline(&circuit, listener);
        let proof = calls::prove(&self.runtime, &circuit, witness, &options, timeline);
        let ended = self.stopping.run_until_cancelled(proof.instrument(tracing::info_span!("prove"))).await;
        ended.unwrap_or_else(|| Err(Problem::draining()))
    }
}

#[tonic::async_trait]
impl Prover for Service {
    async fn prove(&self, request: Request<v1::ProveRequest>) -> Reply<v1::ProveResponse> {
        let context = self.for_caller(&request)?;
        let _under_way = context.under_way.token();
        reply(context.prove_from_message(request.into_inner()).await)
    }

    type CommitStream = ReplyStream<v1::CommitResponse>;

    async fn commit(&self, request: Request<Streaming<v1::CommitRequest>>) -> Reply<Self::CommitStream> {
        let context = self.for_caller(&request)?;
        Ok(Response::new(context.commit(request.into_inner())))
    }

    type StreamProveStream = ReplyStream<v1::StreamProveResponse>;

    async fn stream_prove(
        &self,
        request: Request<Streaming<v1::StreamProveRequest>>,
    ) -> Reply<Self::StreamProveStream> {
        let context = self.for_caller(&request)?;
        let incoming = request.into_inner();
        let under_way = context.under_way.token();

        // `None` ends the response. The channel stays open after that, since the proof's timeline keeps the
        // listener. A send fails only if the client has gone.
        let (events, received) = mpsc::unbounded_channel::<Option<Result<Event, Status>>>();
        let phases = events.clone();
        let listener = convert::phase_listener(move |phase| {
            let _ = phases.send(Some(Ok(Event::Phase(phase.into()))));
        });
        let proof = detached(async move {
            let result = as_tenant(&context.tenant, context.prove_from_stream(incoming, listener)).await;
            drop(under_way);
            result
        });
        let send_result = async move {
            let result = proof.await.unwrap_or_else(|panic| Err(panic.into()));
            let _ = events.send(Some(result.map(Event::Result)));
            let _ = events.send(None);
        };

        // The proof is a part of the response stream, so a disconnect drops it, which cancels it.
        let driver = send_result.into_stream().filter_map(|()| ready(None));
        let events = stream::select(UnboundedReceiverStream::new(received), driver);
        let until_end = events.scan((), |(), event| ready(event));
        let responses = until_end.map(|event| Ok(v1::StreamProveResponse { event: Some(event?) }));
        Ok(Response::new(heartbeat::stream_prove(responses)))
    }
}
