//! The mechanics of a call: replies, streams and tasks.

use std::{panic::AssertUnwindSafe, pin::Pin, time::Duration};

use futures::{FutureExt, Stream};
use prost::Message;
use proverd_proto::v1::ErrorReason;
use proverd_runtime::Reservation;
use tokio_util::task::AbortOnDropHandle;
use tonic::{Response, Status, Streaming};

use crate::problem::{Problem, Result};

/// How long the client of an upload or a witness may stay silent.
const CHUNK_TIMEOUT: Duration = Duration::from_secs(60);

/// What a handler returns.
pub(super) type Reply<T> = Result<Response<T>, Status>;
/// The messages of a streamed response.
pub(super) type ReplyStream<T> = Pin<Box<dyn Stream<Item = Result<T, Status>> + Send>>;

/// Answers a call with a result, whose problem becomes the status.
pub(super) fn reply<T>(result: Result<T>) -> Reply<T> {
    Ok(Response::new(result?))
}

/// Waits for the next message of a stream that `memory` is held for. A slow client may lose that memory.
pub(super) async fn next_chunk_holding<T: Message>(
    stream: &mut Streaming<T>,
    memory: &Reservation,
) -> Result<Option<T>, Status> {
    let account = memory.account();
    let chunk = account.wait_outside(next_chunk(stream)).await.map_err(Problem::from)??;
    account.record_progress(chunk.as_ref().map_or(0, Message::encoded_len));
    Ok(chunk)
}

/// Waits for the next message of an upload or a witness, which must not stall.
pub(super) async fn next_chunk<T>(stream: &mut Streaming<T>) -> Result<Option<T>, Status> {
    unless_stalled(stream.message()).await?
}

/// Waits for a client's next chunk, but not for ever.
pub(super) async fn unless_stalled<T>(chunk: impl Future<Output = T>) -> Result<T> {
    let stalled =
        |_| Problem::new(ErrorReason::DeadlineExceeded, format!("no chunk came for {CHUNK_TIMEOUT:?}"));
    tokio::time::timeout(CHUNK_TIMEOUT, chunk).await.map_err(stalled)
}

/// Runs a streaming call's work on a task of its own, until the returned future is dropped.
///
/// A response stream is not polled while its client does not read, and work left inside it would keep its
/// permits, locks and connections from everyone else.
pub(super) fn detached<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> impl Future<Output = Result<T>> {
    let task = AbortOnDropHandle::new(tokio::spawn(work));
    async { Ok(task.await?) }
}

/// Runs `work` on the present task, and reports a panic in it as a bug.
pub(super) async fn catch_panic<T>(work: impl Future<Output = T>) -> Result<T> {
    let ended = AssertUnwindSafe(work).catch_unwind().await;
    ended.map_err(|_| proverd_runtime::Error::panicked().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_in_detached_work_is_internal() {
        let result: Result<()> = detached(async { panic!("on purpose") }).await;
        assert_eq!(result.unwrap_err().reason, ErrorReason::Internal);
    }
}
