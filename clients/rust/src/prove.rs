//! Proving within one call, with the witness streamed to the daemon and the phases streamed back.

use bytes::Bytes;
use futures::{Stream, stream};
use parking_lot::Mutex;
use proverd_proto::v1::{self, stream_prove_request::Part, stream_prove_response::Event};

use crate::{
    chunks::{Chunks, Progress, Stage, Transfer},
    client::Client,
    error::{Error, Result},
    proxy::noting_cuts,
    source::UploadSource,
};

/// The kind of file that a proof is made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WitnessFormat {
    /// A whole witness, as a `.wtns` file.
    Wtns,
    /// circom's `input.json`, in UTF-8, for a circuit that has a witness generator.
    InputJson,
}

impl WitnessFormat {
    fn chunk(self, data: Bytes) -> Part {
        match self {
            Self::Wtns => Part::WtnsChunk(data),
            Self::InputJson => Part::InputJsonChunk(data),
        }
    }
}

impl Client {
    /// Makes a proof, and waits for it. The daemon keeps the witness in memory alone, and dropping the
    /// future cancels the work.
    ///
    /// `request` names the circuit, and has no witness of its own. The call is repeated while the daemon
    /// is overloaded, and then `on_progress` and `on_phase` start over.
    pub async fn prove(
        &self,
        request: v1::ProveRequest,
        format: WitnessFormat,
        witness: impl UploadSource,
        on_progress: impl Fn(Progress) + Send + Sync + 'static,
        on_phase: impl FnMut(v1::Phase) + Send,
    ) -> Result<v1::ProveResponse> {
        let transfer = Transfer::new(witness, on_progress);
        // Every try borrows the callback.
        let on_phase = Mutex::new(on_phase);
        let try_once = || async {
            let messages = prove_requests(request.clone(), format, transfer.chunks(Stage::Sending, 0));
            let proved = self.stream_prove(messages, &on_phase).await;
            transfer.check_reads()?;
            proved
        };
        self.retries.run(try_once).await
    }

    async fn stream_prove(
        &self,
        messages: impl Stream<Item = v1::StreamProveRequest> + Send + 'static,
        on_phase: &Mutex<impl FnMut(v1::Phase)>,
    ) -> Result<v1::ProveResponse> {
        let mut replies = self.prover().stream_prove(messages).await?.into_inner();
        let mut proved = None;
        let mut last_phase = None;
        while let Some(reply) = noting_cuts(replies.message()).await? {
            match reply.event {
                // The daemon repeats a long phase, to keep proxies from cutting the call.
                Some(Event::Phase(phase)) if last_phase == Some(phase) => {}
                Some(Event::Phase(phase)) => {
                    last_phase = Some(phase);
                    on_phase.lock()(phase.try_into().unwrap_or_default());
                }
                Some(Event::Result(response)) => proved = Some(response),
                None => {}
            }
        }
        proved.ok_or_else(|| Error::incomplete_reply("the daemon ended the call with no proof"))
    }
}

/// Returns the messages of `StreamProve`: the request, and then the witness.
fn prove_requests(
    request: v1::ProveRequest,
    format: WitnessFormat,
    chunks: Chunks,
) -> impl Stream<Item = v1::StreamProveRequest> {
    let witness = chunks.map(move |data| format.chunk(data));
    let parts = [Part::Request(request)].into_iter().chain(witness);
    stream::iter(parts.map(|part| v1::StreamProveRequest { part: Some(part) }))
}
