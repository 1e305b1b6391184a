//! Prover.Commit: a commitment for gnark's solver, whose values are as secret as a witness.

use futures::{TryFutureExt, stream};
use proverd_proto::v1::{self, ErrorReason};
use proverd_runtime::Reservation;
use proverd_scheduler::as_tenant;
use tonic::Streaming;

use super::{
    context::Context,
    heartbeat,
    rpc::{ReplyStream, detached, next_chunk, next_chunk_holding},
};
use crate::{
    convert,
    problem::{Problem, Result},
};

/// Joins the chunks of the values, until the client closes its side of the stream.
async fn receive_values(
    first_chunk: &[u8],
    mut stream: Streaming<v1::CommitRequest>,
    max_bytes: u64,
    memory: &Reservation,
) -> Result<Vec<u8>> {
    let mut values = Vec::with_capacity(max_bytes as usize);
    let mut append = |chunk: &[u8]| {
        if (values.len() + chunk.len()) as u64 > max_bytes {
            let message =
                format!("the values are too long: all the circuit's commitments have {max_bytes} bytes");
            return Err(Problem::new(ErrorReason::WitnessLengthMismatch, message).in_field("values"));
        }
        values.extend_from_slice(chunk);
        Ok(())
    };
    append(first_chunk)?;
    while let Some(message) = next_chunk_holding(&mut stream, memory).await? {
        append(&message.values_chunk)?;
    }
    Ok(values)
}

impl Context {
    async fn commit_from_stream(
        &self,
        mut stream: Streaming<v1::CommitRequest>,
    ) -> Result<v1::CommitResponse> {
        if self.draining.is_cancelled() {
            return Err(Problem::draining());
        }
        let first = next_chunk(&mut stream).await?.unwrap_or_default();
        let circuit = self.open_circuit(first.circuit).await?;
        let max_bytes = circuit.key.header.require_proving()?.max_committed_bytes()?;
        let memory = self.runtime.witness_memory.reserve(&self.tenant, max_bytes)?;
        let values = receive_values(&first.values_chunk, stream, max_bytes, &memory).await?;

        let committing = self.runtime.commit(&circuit, first.index, values, memory);
        let committed =
            self.stopping.run_until_cancelled(committing).await.ok_or_else(Problem::draining)??;
        Ok(v1::CommitResponse { point: committed.point.into(), ran: convert::ran(&committed.ran) })
    }

    /// Answers a call. The work is a part of the response stream, so a disconnect cancels it.
    pub(super) fn commit(self, requests: Streaming<v1::CommitRequest>) -> ReplyStream<v1::CommitResponse> {
        let under_way = self.under_way.token();
        let work = detached(async move {
            let _under_way = under_way;
            as_tenant(&self.tenant, self.commit_from_stream(requests)).await
        });
        heartbeat::commit(stream::once(work.and_then(std::future::ready).err_into()))
    }
}
