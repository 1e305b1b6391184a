//! Charges each request message to a budget before it is buffered. Without this, every open stream
//! could make the daemon hold 4 MiB that no service has seen yet.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use futures::future::BoxFuture;
use http::Request;
use http_body::Frame;
use parking_lot::Mutex;
use proverd_proto::v1::ErrorReason;
use proverd_runtime::{RequestMemory, Reservation};
use tonic::{Status, body::Body};
use tower::{Layer, Service};

use crate::{
    problem::{Problem, Result},
    service::Caller,
};

/// The size below which messages are free, so that probes and cancellations always get through.
const FREE_BYTES: u64 = 512;
/// The size above which tonic refuses a message by itself, and with a better error.
const MAX_MESSAGE_BYTES: u64 = 4 << 20;

/// The layer that charges request messages to this memory. It must come after authentication.
#[derive(Clone)]
pub struct MessageBudget(pub RequestMemory);

impl<S> Layer<S> for MessageBudget {
    type Service = Budgeted<S>;

    fn layer(&self, inner: S) -> Budgeted<S> {
        Budgeted { inner, budget: self.0.clone() }
    }
}

/// A service behind a [`MessageBudget`].
#[derive(Clone)]
pub struct Budgeted<S> {
    inner: S,
    budget: RequestMemory,
}

impl<S: Service<Request<Body>, Future: Send + 'static>> Service<Request<Body>> for Budgeted<S> {
    type Response = S::Response;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<S::Response, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let charge = Arc::default();
        let caller = request.extensions().get::<Caller>().cloned();
        let request = request.map(|body| {
            Body::new(ChargedBody {
                body,
                budget: self.budget.clone(),
                caller,
                charge: Arc::clone(&charge),
                prefix: Vec::new(),
                remaining_bytes: 0,
            })
        });
        let answering = self.inner.call(request);
        Box::pin(async move {
            let response = answering.await;
            // A unary call drops its body early, but holds its message until it has been answered.
            drop(charge);
            response
        })
    }
}

/// A request's body that follows gRPC's framing, and charges each message as soon as its length is known.
struct ChargedBody {
    body: Body,
    budget: RequestMemory,
    /// It is `None` for health and reflection, which anyone may ask.
    caller: Option<Caller>,
    /// The memory of the latest message. A stream's next message replaces it.
    charge: Arc<Mutex<Option<Reservation>>>,
    /// What has come of the next message's prefix: a flag byte, and a length in four more.
    prefix: Vec<u8>,
    /// What is still to come of the current message.
    remaining_bytes: usize,
}

impl ChargedBody {
    /// Charges each message whose prefix ends within `data`.
    fn scan(&mut self, mut data: &[u8]) -> Result<()> {
        loop {
            let skipped = self.remaining_bytes.min(data.len());
            self.remaining_bytes -= skipped;
            let Some((&byte, rest)) = data[skipped..].split_first() else { return Ok(()) };
            data = rest;
            self.prefix.push(byte);
            if let [_flag, a, b, c, d] = self.prefix[..] {
                let len = u32::from_be_bytes([a, b, c, d]);
                self.prefix.clear();
                self.remaining_bytes = len as usize;
                self.charge_message(len.into())?;
            }
        }
    }

    fn charge_message(&self, len: u64) -> Result<()> {
        let mut charge = self.charge.lock();
        // The last message's memory is given back first, so that this one can have it.
        *charge = None;
        if !(FREE_BYTES..=MAX_MESSAGE_BYTES).contains(&len) {
            return Ok(());
        }
        let Some(Caller(tenant)) = &self.caller else {
            let message = format!("a request for health or reflection must be under {FREE_BYTES} bytes");
            return Err(Problem::new(ErrorReason::LimitExceeded, message));
        };
        *charge = Some(self.budget.reserve(tenant, len)?);
        Ok(())
    }
}

impl http_body::Body for ChargedBody {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        if let Some(Ok(frame)) = &frame
            && let Some(data) = frame.data_ref()
        {
            self.scan(data)?;
        }
        Poll::Ready(frame)
    }
}
