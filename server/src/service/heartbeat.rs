//! Keeping a stream of progress from falling silent.
//!
//! Proxies cut a call on which no message has come for a while, often 60 s, and HTTP/2 pings do not count.

use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use proverd_proto::v1::{self, stream_prove_response::Event};
use tokio::time::timeout;
use tonic::Status;

use super::rpc::ReplyStream;

/// The longest silence on a stream.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(10);

/// Repeats the phase of a proof. Until the first phase begins, the proof is waiting.
pub(super) fn stream_prove(
    responses: impl Stream<Item = Result<v1::StreamProveResponse, Status>> + Send + 'static,
) -> ReplyStream<v1::StreamProveResponse> {
    let waiting = v1::StreamProveResponse { event: Some(Event::Phase(v1::Phase::Waiting.into())) };
    repeat_progress(responses, Some(waiting), |response| matches!(response.event, Some(Event::Phase(_))))
}

/// Sends empty messages until the commitment comes.
pub(super) fn commit(
    response: impl Stream<Item = Result<v1::CommitResponse, Status>> + Send + 'static,
) -> ReplyStream<v1::CommitResponse> {
    repeat_progress(response, Some(v1::CommitResponse::default()), |_| false)
}

/// Repeats a job that has not ended.
pub(super) fn watch_job(
    jobs: impl Stream<Item = Result<v1::Job, Status>> + Send + 'static,
) -> ReplyStream<v1::Job> {
    repeat_progress(jobs, None, |job| job.end_time.is_none())
}

/// Passes the messages on. In a silence, it repeats the last one if that `is_progress`, or `initial` if there
/// has been none.
fn repeat_progress<T: Clone + Send + 'static>(
    messages: impl Stream<Item = Result<T, Status>> + Send + 'static,
    initial: Option<T>,
    is_progress: fn(&T) -> bool,
) -> ReplyStream<T> {
    let next = move |(mut messages, last): (ReplyStream<T>, Option<T>)| async move {
        let message = match last {
            Some(last) => timeout(HEARTBEAT_INTERVAL, messages.next()).await.unwrap_or(Some(Ok(last)))?,
            None => messages.next().await?,
        };
        let progress = message.as_ref().ok().filter(|message| is_progress(message)).cloned();
        Some((message, (messages, progress)))
    };
    Box::pin(stream::unfold((messages.boxed(), initial), next))
}

#[cfg(test)]
mod tests {
    use tokio::time::{Instant, sleep};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_proof_repeats_its_phase_but_never_its_result() {
        let phase = |phase: v1::Phase| Some(Event::Phase(phase.into()));
        let result = Some(Event::Result(v1::ProveResponse::default()));
        let pause = HEARTBEAT_INTERVAL * 3 / 2;
        let slowly = stream::iter([phase(v1::Phase::Compute), result.clone(), None]).filter_map(
            move |event| async move {
                sleep(pause).await;
                event.is_some().then_some(Ok(v1::StreamProveResponse { event }))
            },
        );
        let start = Instant::now();
        let sent = stream_prove(slowly).map(|response| (start.elapsed().as_secs(), response.unwrap().event));
        let expected = [
            (10, phase(v1::Phase::Waiting)),
            (15, phase(v1::Phase::Compute)),
            (25, phase(v1::Phase::Compute)),
            (30, result),
        ];
        assert_eq!(sent.collect::<Vec<_>>().await, expected);
    }
}
