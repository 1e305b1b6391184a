//! Sends replies at their client's pace, and charges them for as long as they wait.
//!
//! What hyper has been given cannot be taken back, and hyper does not poll a response whose client does not
//! read. So a task keeps each stream and each large reply, and gives hyper small copies as those leave.

use std::{pin::Pin, sync::Arc};

use bytes::Bytes;
use futures::{Stream, StreamExt};
use http::HeaderMap;
use http_body::{Body as _, Frame};
use http_body_util::{BodyStream, StreamBody};
use proverd_runtime::{Account, Reservation};
use proverd_scheduler::as_tenant;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tokio_util::task::AbortOnDropHandle;
use tonic::{Status, body::Body};

use super::deadline::Deadline;
use crate::problem::Result;

/// The most that hyper is given at a time. A unary reply up to this size goes to it directly.
const PIECE_BYTES: usize = 16 << 10;
/// What a piece counts as at least, which bounds the number of pieces.
const MIN_PIECE_BYTES: usize = 1 << 10;
/// The most that hyper holds of one call. A frame up to this size is free, so that a stream of small
/// messages is never refused halfway.
const WINDOW_BYTES: usize = 64 << 10;

/// Some whole messages of a response, or its final status.
type ReplyFrame = Result<Frame<Bytes>, Status>;

/// What the sending of one call's response needs.
pub struct Delivery {
    /// What the replies are charged to.
    pub account: Account,
    /// When a stream that is still open fails.
    pub deadline: Deadline,
    /// The call's place among the open streams. A unary call has none.
    pub stream_place: Option<Reservation>,
}

impl Delivery {
    /// Returns the body that hyper is to send in place of `body`.
    pub async fn start(self, body: Body) -> Body {
        if body.is_end_stream() {
            return body;
        }
        let Self { account, deadline, stream_place } = self;
        let mut frames = BodyStream::new(body).peekable();
        let is_unary = stream_place.is_none();
        if is_unary && Pin::new(&mut frames).peek().await.is_none_or(fits_in_a_piece) {
            return Body::new(StreamBody::new(frames));
        }

        let (outgoing, pieces) = mpsc::unbounded_channel();
        let tenant = account.tenant().clone();
        let sender =
            ReplySender { account, deadline, outgoing, window: Arc::new(Semaphore::new(WINDOW_BYTES)) };
        let task = AbortOnDropHandle::new(tokio::spawn(as_tenant(&tenant, sender.run(frames))));
        let pieces = UnboundedReceiverStream::new(pieces).map(move |piece| {
            let _lives_as_long_as_the_response = (&task, &stream_place);
            piece
        });
        Body::new(StreamBody::new(pieces))
    }
}

fn fits_in_a_piece(frame: &ReplyFrame) -> bool {
    let data = frame.as_ref().ok().and_then(Frame::data_ref);
    data.is_none_or(|data| data.len() <= PIECE_BYTES)
}

/// The task that holds a response, and hands it to hyper in pieces.
struct ReplySender {
    account: Account,
    deadline: Deadline,
    outgoing: mpsc::UnboundedSender<ReplyFrame>,
    /// The bytes that hyper may still be given.
    window: Arc<Semaphore>,
}

impl ReplySender {
    async fn run(self, mut frames: impl Stream<Item = ReplyFrame> + Unpin) {
        loop {
            let frame = match self.deadline.limit(frames.next()).await {
                Ok(Some(frame)) => frame,
                Ok(None) => return,
                Err(missed) => return self.end_with(missed.into()),
            };
            let data = match frame.map(Frame::into_data) {
                Ok(Ok(data)) => data,
                Ok(Err(trailers)) => return self.pass_on(Ok(trailers)),
                Err(status) => return self.end_with(status),
            };
            let _memory = match self.charge(&data) {
                Ok(memory) => memory,
                Err(overloaded) => return self.end_with(overloaded.into()),
            };
            if self.send_in_pieces(&data).await.is_err() {
                return self.reset();
            }
        }
    }

    fn charge(&self, data: &[u8]) -> Result<Option<Reservation>> {
        if data.len() <= WINDOW_BYTES {
            return Ok(None);
        }
        Ok(Some(self.account.reserve(data.len() as u64)?))
    }

    /// Fails if the client is slow and the call's memory has gone to another.
    async fn send_in_pieces(&self, data: &[u8]) -> Result<()> {
        for piece in data.chunks(PIECE_BYTES) {
            let room = self.window.clone().acquire_many_owned(piece.len().max(MIN_PIECE_BYTES) as u32);
            let room = self.account.wait_for_client(room).await?.expect("the window is never closed");
            self.account.record_progress(piece.len());
            let copy = Bytes::from_owner(Piece { data: piece.to_vec(), _room: room });
            self.pass_on(Ok(Frame::data(copy)));
        }
        Ok(())
    }

    /// Ends the call between two messages.
    fn end_with(&self, status: Status) {
        let mut trailers = HeaderMap::new();
        let written = status.add_header(&mut trailers);
        self.pass_on(written.map(|()| Frame::trailers(trailers)));
    }

    /// Ends the call within a message, where no status can follow. Clients read this HTTP/2 error as
    /// `RESOURCE_EXHAUSTED`.
    fn reset(&self) {
        let mut status = Status::resource_exhausted("the client did not read its reply");
        status.set_source(Arc::new(h2::Error::from(h2::Reason::ENHANCE_YOUR_CALM)));
        self.pass_on(Err(status));
    }

    fn pass_on(&self, frame: ReplyFrame) {
        // This fails only if the client has gone, and then the task is being aborted.
        let _ = self.outgoing.send(frame);
    }
}

/// A copy of a part of a reply. hyper drops it once it is written, which makes room for the next.
struct Piece {
    data: Vec<u8>,
    _room: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for Piece {
    fn as_ref(&self) -> &[u8] {
        &self.data
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures::stream;
    use http_body_util::BodyExt;
    use proverd_runtime::RequestMemory;
    use proverd_scheduler::Tenant;
    use tokio::time::sleep;
    use tonic::Code;

    use super::*;

    const REPLY_BYTES: usize = 1 << 20;
    const SECOND: Duration = Duration::from_secs(1);

    /// Starts to send a reply, and lets its task run.
    async fn deliver(memory: &RequestMemory, bytes: usize) -> Body {
        let frames: [ReplyFrame; 1] = [Ok(Frame::data(vec![7; bytes].into()))];
        let account = memory.account(&Tenant::DEFAULT.into());
        let delivery = Delivery { account, deadline: Deadline::default(), stream_place: None };
        let body = delivery.start(Body::new(StreamBody::new(stream::iter(frames)))).await;
        sleep(SECOND).await;
        body
    }

    /// Reads a response as a client would, and returns its length or the code that it failed with.
    async fn read(mut body: Body) -> Result<usize, Code> {
        let mut len = 0;
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|status| status.code())?;
            if let Some(status) = frame.trailers_ref().and_then(Status::from_header_map) {
                return Err(status.code());
            }
            len += frame.data_ref().map_or(0, Bytes::len);
        }
        Ok(len)
    }

    #[tokio::test(start_paused = true)]
    async fn a_reply_is_charged_until_it_is_read() {
        let memory = RequestMemory::new(REPLY_BYTES as u64);
        let unread = deliver(&memory, REPLY_BYTES).await;
        assert_eq!(read(deliver(&memory, REPLY_BYTES).await).await, Err(Code::ResourceExhausted));
        assert_eq!(read(deliver(&memory, 100).await).await, Ok(100));

        sleep(3600 * SECOND).await;
        assert_eq!(read(unread).await, Ok(REPLY_BYTES));
        assert_eq!(read(deliver(&memory, REPLY_BYTES).await).await, Ok(REPLY_BYTES));
    }

    #[tokio::test(start_paused = true)]
    async fn an_unread_reply_gives_way_to_a_new_one() {
        let memory = RequestMemory::new(REPLY_BYTES as u64);
        let unread = deliver(&memory, REPLY_BYTES).await;
        sleep(10 * SECOND).await;
        assert_eq!(read(deliver(&memory, REPLY_BYTES).await).await, Ok(REPLY_BYTES));
        assert_eq!(read(unread).await, Err(Code::ResourceExhausted));
    }
}
