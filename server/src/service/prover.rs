use std::sync::Arc;

use futures::{FutureExt, StreamExt, stream};
use proverd_proto::v1::{
    self, prover_server::Prover, stream_prove_request::Part, stream_prove_response::Event,
    witness::Source as WitnessSource,
};
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Request, Response, Status, Streaming};
use tracing::Instrument;

use super::{Api, Replies, Reply, Service, detached, next_chunk, reply};
use crate::{
    problem::{Problem, Result},
    workshop::{Circuit, Form, OnPhase, ProveOptions, Reservation, Witness},
};

/// A request that has passed every check that needs no witness.
struct Accepted {
    circuit: Circuit,
    options: ProveOptions,
    /// For the witness, or for the inputs while they are larger.
    memory: (u64, Reservation),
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
        let bytes = circuit.key.info.max_witness_bytes();
        Ok(Accepted { circuit, options, memory: (bytes, self.workshop.intake.reserve(&self.tenant, bytes)?) })
    }

    fn make_room(&self, mut accepted: Accepted, form: Form, bytes: usize) -> Result<Accepted> {
        let bytes = bytes as u64;
        accepted.circuit.check_witness_size(form, bytes)?;
        if bytes > accepted.memory.0 {
            drop(accepted.memory);
            accepted.memory = (2 * bytes, self.workshop.intake.reserve(&self.tenant, 2 * bytes)?);
        }
        Ok(accepted)
    }

    async fn prove_now(
        &self,
        accepted: Accepted,
        (form, bytes): (Form, Vec<u8>),
        on_phase: OnPhase,
    ) -> Result<v1::ProveResponse> {
        let Accepted { circuit, options, memory } = self.make_room(accepted, form, bytes.len())?;
        if form == Form::Wtns {
            circuit.key.info.check_witness_header(&bytes)?;
        }
        let witness = Witness::in_memory(form, Arc::new(bytes), Some(memory.1));
        let proof = self
            .workshop
            .prove(&circuit, witness, &options, on_phase)
            .instrument(tracing::info_span!("prove"));
        self.stopping.run_until_cancelled(proof).await.unwrap_or_else(|| Err(Problem::draining()))
    }

    async fn receive_witness(
        &self,
        stream: &mut Streaming<v1::StreamProveRequest>,
        mut accepted: Accepted,
    ) -> Result<(Accepted, (Form, Vec<u8>)), Status> {
        let (mut first_form, mut bytes) = (None, Vec::new());
        while let Some(message) = next_chunk(stream).await? {
            let (form, chunk) = match message.part {
                Some(Part::WtnsChunk(chunk)) if first_form != Some(Form::Inputs) => (Form::Wtns, chunk),
                Some(Part::InputJsonChunk(chunk)) if first_form != Some(Form::Wtns) => (Form::Inputs, chunk),
                _ => {
                    let rule = "every message after the first must be a chunk, and all of one kind";
                    return Err(Problem::bad_request("part", rule).into());
                }
            };
            if first_form.replace(form).is_none() && form == Form::Wtns {
                bytes.reserve_exact(32 * accepted.circuit.key.info.wires as usize + 128);
            }
            accepted = self.make_room(accepted, form, bytes.len() + chunk.len())?;
            bytes.extend_from_slice(&chunk);
        }
        Ok((accepted, (first_form.unwrap_or(Form::Wtns), bytes)))
    }
}

#[tonic::async_trait]
impl Prover for Service {
    async fn prove(&self, request: Request<v1::ProveRequest>) -> Reply<v1::ProveResponse> {
        let api = self.for_caller(&request)?;
        let (mut request, _under_way) = (request.into_inner(), api.under_way.token());
        reply(async {
            let witness = match request.witness.take().and_then(|witness| witness.source) {
                None => return Err(Problem::missing("witness")),
                Some(WitnessSource::Wtns(bytes)) => (Form::Wtns, bytes.into()),
                Some(WitnessSource::InputJson(text)) => (Form::Inputs, text.into()),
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
            let (accepted, witness) = api.receive_witness(&mut incoming, accepted).await?;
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
