//! A call's request messages. Each is charged to the call's account as soon as its length is known, and so
//! before it is buffered.

use std::sync::Arc;

use bytes::{Buf, Bytes, BytesMut};
use futures::stream;
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use prost::Message;
use proverd_proto::v1::ErrorReason;
use proverd_runtime::{Account, Reservation};
use tokio::sync::{Mutex, Semaphore};
use tonic::{Request, Status, body::Body};

use crate::problem::{Problem, Result};

/// The size below which messages are free, so that probes and cancellations always get through.
const FREE_BYTES: usize = 512;
/// The largest message of gRPC.
pub(super) const MAX_MESSAGE_BYTES: usize = 4 << 20;
/// What comes before each message: a byte that says whether it is compressed, and its length in four more.
const PREFIX_BYTES: usize = 5;
/// What one item of a batch takes beyond its bytes, from when it is decoded until it is answered.
const BYTES_PER_ITEM: u64 = 1 << 10;
/// The items of a stream's message take at most this many times its length, unless they are too short to be proofs.
const ITEM_BYTES_PER_BYTE: usize = 4;
/// What one entry of a list of points or messages takes beyond its bytes, in a list that grows by doubling.
const BYTES_PER_ENTRY: u64 = 2 * size_of::<Bytes>() as u64;

/// A permit for each stream of a connection that may be left unread. More would use up the connection's window,
/// and stall all of its calls. It is in the extensions of every request.
#[derive(Clone)]
pub struct UnreadStreams(Arc<Semaphore>);

impl UnreadStreams {
    /// Allows this many.
    pub fn new(count: usize) -> Self {
        Self(Arc::new(Semaphore::new(count)))
    }
}

/// The messages of one call. It is in the extensions of every request.
///
/// Either tonic reads them, from [`Self::body`], or the handler does, with [`Self::next_message`]. A JSON call has
/// plain bytes in their place, which its handler takes with [`Self::next_bytes`].
#[derive(Clone)]
pub struct Inbox {
    account: Account,
    unread_streams: Option<UnreadStreams>,
    reader: Arc<Mutex<Reader>>,
}

impl Inbox {
    /// Wraps a request's body. A call that needs no token may send only messages that are free.
    pub fn new(
        body: Body,
        account: Account,
        unread_streams: Option<UnreadStreams>,
        needs_no_token: bool,
    ) -> Self {
        let reader = Reader {
            body,
            account: account.clone(),
            needs_no_token,
            is_under_way: false,
            unread: Bytes::new(),
            remaining_bytes: 0,
            buffer_bytes: 0,
            buffer_memory: None,
        };
        Self { account, unread_streams, reader: Arc::new(Mutex::new(reader)) }
    }

    /// Returns the body for tonic to decode. Its largest message stays charged until every clone of the
    /// inbox is dropped, because tonic's buffer never shrinks.
    pub fn body(&self) -> Body {
        Body::new(StreamBody::new(stream::try_unfold(self.clone(), Self::next_frame)))
    }

    async fn next_frame(self) -> Result<Option<(Frame<Bytes>, Self)>, Status> {
        let piece = self.reader.lock().await.next_for_tonic().await?;
        Ok(piece.map(|piece| (Frame::data(piece), self)))
    }

    /// Returns the inbox of a request.
    pub(super) fn of<T>(request: &Request<T>) -> Result<&Self> {
        request.extensions().get().ok_or_else(|| Problem::internal("the call has no inbox"))
    }

    /// Returns the account that all of the call's messages are charged to.
    pub(super) fn account(&self) -> &Account {
        &self.account
    }

    /// Charges the items of a batch, which take far more memory than their bytes if they are short.
    pub(super) fn charge_items(&self, count: usize) -> Result<Reservation> {
        Ok(self.account.reserve(count as u64 * BYTES_PER_ITEM)?)
    }

    /// Charges the entries of lists of points or messages, likewise.
    pub(super) fn charge_entries(&self, count: usize) -> Result<Reservation> {
        Ok(self.account.reserve(count as u64 * BYTES_PER_ENTRY)?)
    }

    /// Returns the next bytes of a body that has no framing, or nothing at its end. The caller charges them.
    pub(super) async fn next_bytes(&self) -> Result<Option<Bytes>, Status> {
        let frame = self.reader.lock().await.body.frame().await.transpose()?;
        Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
    }

    /// Returns a stream's next message, with the memory for it and its items. Nothing is kept between
    /// messages, so the stream may be idle for any time.
    ///
    /// A stream that finds no memory is refused if this is its first message, and is otherwise slowed, if
    /// its connection can bear that.
    pub(super) async fn next_message<M: Message + Default + 'static>(
        &self,
        count_items: impl Fn(&M) -> usize,
    ) -> Result<Option<(M, Reservation)>, Status> {
        let mut reader = self.reader.lock().await;
        let Some(len) = reader.next_length().await? else { return Ok(None) };
        // It is all taken in one step, or streams that each held a message would wait for each other.
        let likely_item_bytes = (len * ITEM_BYTES_PER_BYTE).min(MAX_MESSAGE_BYTES);
        let bytes = (len + likely_item_bytes) as u64;
        let reserved = match &self.unread_streams {
            Some(UnreadStreams(permits)) if reader.is_under_way => {
                self.account.reserve_or_wait(bytes, permits).await
            }
            _ => self.account.reserve(bytes),
        };
        let mut memory = reserved.map_err(Problem::from)?;
        reader.is_under_way = true;

        let message = proverd_proto::decode_bounded(reader.read_exact(len).await?)?;
        let item_bytes = count_items(&message) as u64 * BYTES_PER_ITEM;
        memory.resize(len as u64 + item_bytes).map_err(Problem::from)?;
        Ok(Some((message, memory)))
    }
}

/// Follows gRPC's framing in a request's body.
struct Reader {
    body: Body,
    account: Account,
    needs_no_token: bool,
    /// Whether the handler has been given a message.
    is_under_way: bool,
    /// What is left of the body's latest frame.
    unread: Bytes,
    /// What tonic has yet to get of the current message.
    remaining_bytes: usize,
    /// The length of the largest message that tonic has been charged for.
    buffer_bytes: usize,
    buffer_memory: Option<Reservation>,
}

impl Reader {
    /// Returns a message's prefix or a piece of its bytes, or nothing at the end of the body.
    async fn next_for_tonic(&mut self) -> Result<Option<Bytes>, Status> {
        if self.remaining_bytes > 0 {
            let piece = self.read_at_most(self.remaining_bytes).await?;
            self.remaining_bytes -= piece.len();
            return Ok(Some(piece));
        }
        let Some(len) = self.next_length().await? else { return Ok(None) };
        self.charge_buffer(len)?;
        self.remaining_bytes = len;
        let mut prefix = vec![0];
        prefix.extend((len as u32).to_be_bytes());
        Ok(Some(prefix.into()))
    }

    fn charge_buffer(&mut self, len: usize) -> Result<()> {
        if len < FREE_BYTES || len <= self.buffer_bytes {
            return Ok(());
        }
        if self.needs_no_token {
            let message = format!("a request for health or reflection must be under {FREE_BYTES} bytes");
            return Err(Problem::new(ErrorReason::LimitExceeded, message));
        }
        // The old charge is given back first, so that the new one can have its memory.
        self.buffer_memory = None;
        self.buffer_memory = Some(self.account.reserve(len as u64)?);
        self.buffer_bytes = len;
        Ok(())
    }

    /// Reads the next message's prefix, and returns its length. Returns nothing at the end of the body.
    async fn next_length(&mut self) -> Result<Option<usize>, Status> {
        let holds_memory = self.buffer_memory.is_some();
        if !self.fill(holds_memory).await? {
            return Ok(None);
        }
        let mut prefix = self.read_exact(PREFIX_BYTES).await?;
        if prefix.get_u8() != 0 {
            return Err(Status::unimplemented("this daemon does not take compressed messages"));
        }
        let len = prefix.get_u32() as usize;
        if len > MAX_MESSAGE_BYTES {
            let message = format!("the message has {len} bytes; the limit is {MAX_MESSAGE_BYTES}");
            return Err(Status::out_of_range(message));
        }
        Ok(Some(len))
    }

    async fn read_exact(&mut self, len: usize) -> Result<Bytes, Status> {
        if self.unread.len() >= len {
            return Ok(self.unread.split_to(len));
        }
        let mut bytes = BytesMut::with_capacity(len);
        while bytes.len() < len {
            let piece = self.read_at_most(len - bytes.len()).await?;
            bytes.extend_from_slice(&piece);
        }
        Ok(bytes.freeze())
    }

    /// Reads at least one more byte of a message that has begun.
    async fn read_at_most(&mut self, len: usize) -> Result<Bytes, Status> {
        if !self.fill(true).await? {
            return Err(Status::internal("the request ended in the middle of a message"));
        }
        Ok(self.unread.split_to(len.min(self.unread.len())))
    }

    /// Waits until there are unread bytes. Returns false at the end of the body.
    ///
    /// A client is slow only while it keeps memory waiting.
    async fn fill(&mut self, holds_memory: bool) -> Result<bool, Status> {
        while self.unread.is_empty() {
            let frame = if holds_memory {
                self.account.wait_outside(self.body.frame()).await.map_err(Problem::from)?
            } else {
                self.body.frame().await
            };
            let Some(frame) = frame else { return Ok(false) };
            self.unread = frame?.into_data().unwrap_or_default();
            self.account.record_progress(self.unread.len());
        }
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures::StreamExt;
    use proverd_proto::v1::WriteUploadRequest;
    use proverd_runtime::{Purpose, RequestMemory};
    use proverd_scheduler::Tenant;
    use tokio::time::sleep;
    use tonic::Code;

    use super::*;

    const BUDGET: u64 = 10_000;
    const MINUTE: Duration = Duration::from_secs(60);

    /// Returns a message that takes most of the budget, with its prefix.
    fn framed_message() -> Vec<u8> {
        let message = WriteUploadRequest { data: vec![7; 9000].into(), ..Default::default() };
        let mut framed = vec![0];
        framed.extend((message.encoded_len() as u32).to_be_bytes());
        framed.extend(message.encode_to_vec());
        framed
    }

    /// Returns the inbox of a client that sends `bytes` in frames of three, and then stays silent.
    fn inbox(memory: &RequestMemory, bytes: &[u8]) -> Inbox {
        let frames = bytes.chunks(3).map(|piece| Ok::<_, Status>(Frame::data(Bytes::copy_from_slice(piece))));
        let frames = stream::iter(Vec::from_iter(frames)).chain(stream::pending());
        Inbox::new(
            Body::new(StreamBody::new(frames)),
            memory.account(&Tenant::DEFAULT.into(), Purpose::Work),
            Some(UnreadStreams::new(1)),
            false,
        )
    }

    async fn next(inbox: Inbox) -> Result<(WriteUploadRequest, Reservation), Status> {
        Ok(inbox.next_message(|_| 0).await?.unwrap())
    }

    fn is_all_free(memory: &RequestMemory) -> bool {
        memory.reserve(&Tenant::DEFAULT.into(), BUDGET).is_ok()
    }

    #[tokio::test(start_paused = true)]
    async fn an_idle_stream_holds_nothing_and_stays_open() {
        let memory = RequestMemory::new(BUDGET);
        let inbox = inbox(&memory, &framed_message().repeat(2));
        for _ in 0..2 {
            let (message, _memory) = next(inbox.clone()).await.unwrap();
            assert_eq!(message.data, vec![7; 9000]);
            assert!(!is_all_free(&memory));
        }
        let idle = tokio::spawn(next(inbox));
        for _ in 0..2 {
            assert!(is_all_free(&memory));
            sleep(MINUTE).await;
        }
        assert!(!idle.is_finished());
    }

    #[tokio::test(start_paused = true)]
    async fn a_stream_under_way_waits_for_memory_and_a_new_one_is_refused() {
        let memory = RequestMemory::new(BUDGET);
        let under_way = inbox(&memory, &framed_message().repeat(2));
        next(under_way.clone()).await.unwrap();
        let other_call = memory.reserve(&Tenant::DEFAULT.into(), BUDGET).unwrap();
        let refused = next(inbox(&memory, &framed_message())).await;
        assert_eq!(refused.err().unwrap().code(), Code::ResourceExhausted);

        let second = tokio::spawn(next(under_way));
        sleep(MINUTE / 2).await;
        assert!(!second.is_finished());
        drop(other_call);
        assert!(second.await.unwrap().is_ok());
    }

    #[tokio::test(start_paused = true)]
    async fn a_message_that_stalls_gives_up_its_memory() {
        let framed = framed_message();
        // The second client sends a whole message, but never the end of its request.
        for sent in [&framed[..100], &framed[..]] {
            let memory = RequestMemory::new(BUDGET);
            let reading = tokio::spawn(inbox(&memory, sent).body().collect());
            sleep(MINUTE / 60).await;
            assert!(!is_all_free(&memory));
            sleep(MINUTE).await;
            assert!(is_all_free(&memory));
            assert_eq!(reading.await.unwrap().unwrap_err().code(), Code::ResourceExhausted);
        }
    }
}
