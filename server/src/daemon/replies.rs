//! Sends replies at their client's pace, and charges them for as long as they wait.
//!
//! What hyper has been given cannot be taken back, and hyper does not poll a response whose client does not
//! read. So a task keeps each stream and each large reply, and gives hyper small copies as those leave.

use std::{pin::Pin, sync::Arc};

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt};
use http::HeaderMap;
use http_body::{Body as _, Frame};
use http_body_util::{BodyStream, StreamBody};
use proverd_runtime::{Account, Reservation};
use proverd_scheduler::{as_tenant, guarded_bytes};
use tokio::sync::{Semaphore, mpsc};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tokio_util::task::AbortOnDropHandle;
use tonic::{Status, body::Body};

use super::{deadline::Deadline, open_calls::CallPlace};
use crate::problem::Result;

/// The most that hyper is given at a time. A frame up to this size is covered by its call's place, so that a
/// stream of small messages is never refused halfway.
const PIECE_BYTES: usize = 16 << 10;
/// What a piece counts as at least, which bounds the number of pieces.
const MIN_PIECE_BYTES: usize = 1 << 10;
/// The most that hyper holds of one call.
const WINDOW_BYTES: usize = 2 * PIECE_BYTES;

/// Some whole messages of a response, or its final status.
type ReplyFrame = Result<Frame<Bytes>, Status>;

/// What the sending of one call's response needs.
pub struct Delivery {
    /// What the replies are charged to.
    pub account: Account,
    /// When a stream that is still open fails.
    pub deadline: Deadline,
    /// The call's place, which it keeps until its last byte has been written.
    pub place: CallPlace,
    /// The permits to wait for memory, if its replies may.
    pub waiters: Option<Arc<Semaphore>>,
}

impl Delivery {
    /// Returns the body that hyper is to send in place of `body`.
    pub async fn start(self, body: Body) -> Body {
        if body.is_end_stream() {
            return body;
        }
        let Self { account, deadline, place, waiters } = self;
        let is_unary = !place.is_stream;
        let place = Arc::new(place);
        let mut frames = BodyStream::new(body).peekable();
        let mut memory = None;
        if is_unary {
            let len = Pin::new(&mut frames).peek().await.map_or(0, data_len);
            if len <= PIECE_BYTES {
                return keeping_place(frames, place);
            }
            // The call has just given its request's memory back, and gets it again before another call can.
            memory = account.reserve(len as u64).ok();
        }

        let (outgoing, pieces) = mpsc::unbounded_channel();
        let tenant = account.tenant().clone();
        let window = Arc::new(Semaphore::new(WINDOW_BYTES));
        let sender = ReplySender { account, deadline, outgoing, window, waiters, memory };
        let task = AbortOnDropHandle::new(tokio::spawn(as_tenant(&tenant, sender.run(frames))));
        let pieces = UnboundedReceiverStream::new(pieces).map(move |piece| {
            let _lives_as_long_as_the_response = &task;
            piece
        });
        keeping_place(pieces, place)
    }
}

fn data_len(frame: &ReplyFrame) -> usize {
    frame.as_ref().ok().and_then(Frame::data_ref).map_or(0, Bytes::len)
}

/// Makes a body that keeps the place until it has ended, and hyper has written all its data.
fn keeping_place(frames: impl Stream<Item = ReplyFrame> + Send + 'static, place: Arc<CallPlace>) -> Body {
    let frames = frames.map_ok(move |frame| frame.map_data(|data| guarded_bytes(data, place.clone())));
    Body::new(StreamBody::new(frames))
}

/// The task that holds a response, and hands it to hyper in pieces.
struct ReplySender {
    account: Account,
    deadline: Deadline,
    outgoing: mpsc::UnboundedSender<ReplyFrame>,
    /// The bytes that hyper may still be given.
    window: Arc<Semaphore>,
    waiters: Option<Arc<Semaphore>>,
    /// The memory of a large frame. It is kept for the next, so that a download is not refused halfway.
    memory: Option<Reservation>,
}

impl ReplySender {
    async fn run(mut self, mut frames: impl Stream<Item = ReplyFrame> + Unpin) {
        loop {
            let frame = match self.next_frame(&mut frames).await {
                Ok(Some(frame)) => frame,
                Ok(None) => return,
                Err(problem) => return self.end_with(problem.into()),
            };
            let data = match frame.map(Frame::into_data) {
                Ok(Ok(data)) => data,
                Ok(Err(trailers)) => return self.pass_on(Ok(trailers)),
                Err(status) => return self.end_with(status),
            };
            if let Err(overloaded) = self.charge(data.len()).await {
                return self.end_with(overloaded.into());
            }
            if self.send_in_pieces(&data).await.is_err() {
                return self.reset();
            }
        }
    }

    async fn next_frame(
        &self,
        frames: &mut (impl Stream<Item = ReplyFrame> + Unpin),
    ) -> Result<Option<ReplyFrame>> {
        let next = self.deadline.limit(frames.next());
        if self.memory.is_some() { self.account.wait_outside(next).await? } else { next.await }
    }

    /// Makes the call's memory that of a frame of `len` bytes.
    async fn charge(&mut self, len: usize) -> Result<()> {
        let bytes = len as u64;
        match (&mut self.memory, &self.waiters) {
            _ if len <= PIECE_BYTES => self.memory = None,
            (Some(memory), _) => memory.resize(bytes)?,
            (None, Some(waiters)) => self.memory = Some(self.account.reserve_or_wait(bytes, waiters).await?),
            (None, None) => self.memory = Some(self.account.reserve(bytes)?),
        }
        Ok(())
    }

    /// Fails if the client is slow and the call's memory has gone to another.
    async fn send_in_pieces(&self, data: &[u8]) -> Result<()> {
        for piece in data.chunks(PIECE_BYTES) {
            let room = self.window.clone().acquire_many_owned(piece.len().max(MIN_PIECE_BYTES) as u32);
            let room = self.account.wait_outside(room).await?.expect("the window is never closed");
            self.account.record_progress(piece.len());
            // A slice would keep all of the reply alive, after its memory has gone to another call.
            let copy = guarded_bytes(Bytes::copy_from_slice(piece), room);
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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures::stream;
    use http_body_util::BodyExt;
    use proverd_runtime::{Purpose, RequestMemory};
    use proverd_scheduler::Tenant;
    use tokio::time::sleep;
    use tonic::Code;

    use super::*;

    const REPLY_BYTES: usize = 1 << 20;
    const SECOND: Duration = Duration::from_secs(1);

    /// Starts to send a reply, and lets its task run.
    async fn deliver(memory: &RequestMemory, bytes: usize) -> Body {
        deliver_among(&RequestMemory::new(1), memory, bytes).await
    }

    async fn deliver_among(places: &RequestMemory, memory: &RequestMemory, bytes: usize) -> Body {
        let frames: [ReplyFrame; 1] = [Ok(Frame::data(vec![7; bytes].into()))];
        let account = memory.account(&Tenant::DEFAULT.into(), Purpose::Work);
        let place = CallPlace { is_stream: false, _held: Some(places.reserve(account.tenant(), 1).unwrap()) };
        let delivery = Delivery { account, deadline: Deadline::default(), place, waiters: None };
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
    async fn a_call_keeps_its_place_until_its_reply_is_written() {
        for bytes in [100, REPLY_BYTES] {
            let places = RequestMemory::new(1);
            let mut body = deliver_among(&places, &RequestMemory::new(REPLY_BYTES as u64), bytes).await;
            let unwritten = body.frame().await;
            drop(body);
            assert!(places.reserve(&Tenant::DEFAULT.into(), 1).is_err());
            drop(unwritten);
            assert!(places.reserve(&Tenant::DEFAULT.into(), 1).is_ok());
        }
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
