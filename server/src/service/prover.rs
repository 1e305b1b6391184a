use std::sync::Arc;

use futures::{FutureExt, StreamExt, stream};
use proverd_proto::v1::{
    self, ErrorReason, prover_server::Prover, stream_prove_request::Part, stream_prove_response::Event,
    witness::Source as WitnessSource,
};
use proverd_protocols::{KeyInfo, Source};
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Request, Response, Status, Streaming};
use tracing::Instrument;

use super::{Api, Replies, Reply, Service, detached, next_chunk, reply};
use crate::{
    problem::{Problem, Result},
    workshop::{Circuit, OnPhase, ProveOptions, Reservation},
};

pub(super) fn needs_generator() -> Problem {
    Problem::unsupported("witness", "generating witnesses; send a .wtns file")
}

pub(super) fn check_witness_size(key: &KeyInfo, bytes: u64) -> Result<()> {
    if bytes > key.max_witness_bytes() {
        let message =
            format!("the witness file is too large for this circuit, which needs {} values", key.wires);
        return Err(Problem::new(ErrorReason::WitnessLengthMismatch, message).in_field("witness"));
    }
    Ok(())
}

/// A request that has passed every check that needs no witness.
struct Accepted {
    circuit: Circuit,
    options: ProveOptions,
    memory: Reservation,
}

impl Api {
    async fn accept(&self, request: v1::ProveRequest) -> Result<Accepted> {
        if self.draining.is_cancelled() {
            return Err(Problem::draining());
        }
        let mut options = ProveOptions::of(&request, None)?;
        options.origin.trace = self.trace.clone();
        let (_, circuit) = self.catalog.resolve(&self.tenant, request.circuit).await?;
        self.workshop.check_provable(&circuit, &options)?;
        let memory = self.workshop.intake.reserve(&self.tenant, circuit.key.info.max_witness_bytes())?;
        Ok(Accepted { circuit, options, memory })
    }

    async fn prove_now(
        &self,
        accepted: Accepted,
        witness: Vec<u8>,
        on_phase: OnPhase,
    ) -> Result<v1::ProveResponse> {
        let Accepted { circuit, options, memory } = accepted;
        check_witness_size(&circuit.key.info, witness.len() as u64)?;
        circuit.key.info.check_witness_header(&witness)?;
        // Once admitted, the witness counts as the proof's memory.
        let witness = move || {
            drop(memory);
            Ok(Arc::new(witness) as Arc<dyn Source>)
        };
        let proof = self
            .workshop
            .prove(&circuit, witness, &options, on_phase)
            .instrument(tracing::info_span!("prove"));
        self.stopping.run_until_cancelled(proof).await.unwrap_or_else(|| Err(Problem::draining()))
    }
}

async fn receive_witness(
    stream: &mut Streaming<v1::StreamProveRequest>,
    key: &KeyInfo,
) -> Result<Vec<u8>, Status> {
    let mut witness = Vec::with_capacity(32 * key.wires as usize + 128);
    while let Some(message) = next_chunk(stream).await? {
        match message.part {
            Some(Part::WtnsChunk(chunk)) => {
                check_witness_size(key, (witness.len() + chunk.len()) as u64)?;
                witness.extend_from_slice(&chunk);
            }
            Some(Part::InputJsonChunk(_)) => return Err(needs_generator().into()),
            _ => {
                return Err(
                    Problem::bad_request("part", "every message after the first must be a chunk").into()
                );
            }
        }
    }
    Ok(witness)
}

#[tonic::async_trait]
impl Prover for Service {
    async fn prove(&self, request: Request<v1::ProveRequest>) -> Reply<v1::ProveResponse> {
        let api = self.for_caller(&request)?;
        let (mut request, _under_way) = (request.into_inner(), api.under_way.token());
        reply(async {
            let witness = match request.witness.take().and_then(|witness| witness.source) {
                None => return Err(Problem::missing("witness")),
                Some(WitnessSource::Wtns(bytes)) => bytes.into(),
                Some(WitnessSource::InputJson(_)) => return Err(needs_generator()),
                Some(_) => {
                    return Err(Problem::bad_request(
                        "witness",
                        "only a job can take an upload; use StreamProve",
                    ));
                }
            };
            api.prove_now(api.accept(request).await?, witness, Box::new(|_| ())).await
        })
        .await
    }

    type StreamProveStream = Replies<v1::StreamProveResponse>;

    async fn stream_prove(
        &self,
        request: Request<Streaming<v1::StreamProveRequest>>,
    ) -> Reply<Self::StreamProveStream> {
        let api = self.for_caller(&request)?;
        let (mut incoming, api, under_way) = (request.into_inner(), api.clone(), api.under_way.token());
        let (events, received) = mpsc::unbounded_channel();
        let phases = events.clone();
        let work = async move {
            let accepted = match next_chunk(&mut incoming).await?.and_then(|first| first.part) {
                Some(Part::Request(request)) if request.witness.is_none() => api.accept(request).await?,
                _ => {
                    return Err(Problem::bad_request(
                        "request",
                        "the first message must be the request, with no witness",
                    )
                    .into());
                }
            };
            let witness = receive_witness(&mut incoming, &accepted.circuit.key.info).await?;
            let on_phase =
                Box::new(move |phase: v1::Phase| drop(phases.send(Some(Ok(Event::Phase(phase.into()))))));
            Ok::<_, Status>(Event::Result(api.prove_now(accepted, witness, on_phase).await?))
        };
        // The work is a part of the response stream, so a disconnect drops it, which cancels it.
        let work = detached(work.inspect(move |_| drop(under_way)));
        let work = work.map(move |result| {
            drop((events.send(Some(result.unwrap_or_else(|panic| Err(panic.into())))), events.send(None)))
        });
        let work = work.into_stream().filter_map(|()| async { None });
        let events = stream::select(UnboundedReceiverStream::new(received), work)
            .scan((), |(), event| async { event });
        Ok(Response::new(Box::pin(
            events.map(|event| event.map(|event| v1::StreamProveResponse { event: Some(event) })),
        )))
    }
}
