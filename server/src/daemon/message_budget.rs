//! Charges each request message to a budget before it is buffered. Without this, every open stream
//! could make the daemon hold 4 MiB that no service has seen yet.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use futures::{FutureExt, future::BoxFuture};
use http::Request;
use http_body::Frame;
use parking_lot::Mutex;
use proverd_proto::v1::ErrorReason;
use tonic::{Status, body::Body};
use tower::{Layer, Service};

use super::Caller;
use crate::{
    problem::{Problem, Result},
    workshop::{Intake, Reservation},
};

/// Smaller messages are free, so that probes and cancellations always get through.
const FREE_BYTES: u64 = 512;
/// tonic refuses a larger message by itself, and with a better error.
const MAX_MESSAGE_BYTES: u64 = 4 << 20;

#[derive(Clone)]
pub struct MessageBudget(pub Intake);

impl<S> Layer<S> for MessageBudget {
    type Service = Budgeted<S>;

    fn layer(&self, inner: S) -> Budgeted<S> {
        Budgeted(inner, self.0.clone())
    }
}

#[derive(Clone)]
pub struct Budgeted<S>(S, Intake);

impl<S: Service<Request<Body>, Future: Send + 'static>> Service<Request<Body>> for Budgeted<S> {
    type Response = S::Response;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<S::Response, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let (charge, caller) = (Arc::default(), request.extensions().get::<Caller>().cloned());
        let wrap = |body| Charged {
            body,
            budget: self.1.clone(),
            caller,
            charge: Arc::clone(&charge),
            prefix: Vec::new(),
            left: 0,
        };
        let request = request.map(|body| Body::new(wrap(body)));
        // A unary call holds its message until it has been answered.
        self.0.call(request).inspect(move |_| drop(charge)).boxed()
    }
}

struct Charged {
    body: Body,
    budget: Intake,
    /// `None` for health and reflection, which anyone may ask.
    caller: Option<Caller>,
    /// For the latest message. A stream's next message replaces it.
    charge: Arc<Mutex<Option<Reservation>>>,
    /// What has come of the next message's flag and length.
    prefix: Vec<u8>,
    /// What is still to come of the current message.
    left: usize,
}

impl Charged {
    fn scan(&mut self, mut data: &[u8]) -> Result<()> {
        loop {
            let skipped = self.left.min(data.len());
            self.left -= skipped;
            let Some((&byte, rest)) = data[skipped..].split_first() else { return Ok(()) };
            data = rest;
            self.prefix.push(byte);
            if let [_, a, b, c, d] = self.prefix[..] {
                let (len, mut charge) = (u64::from(u32::from_be_bytes([a, b, c, d])), self.charge.lock());
                self.prefix.clear();
                (self.left, *charge) = (len as usize, None);
                match &self.caller {
                    _ if !(FREE_BYTES..=MAX_MESSAGE_BYTES).contains(&len) => {}
                    Some(Caller(tenant)) => *charge = Some(self.budget.reserve(tenant, len)?),
                    None => {
                        let message =
                            format!("a request for health or reflection must be under {FREE_BYTES} bytes");
                        return Err(Problem::new(ErrorReason::LimitExceeded, message));
                    }
                }
            }
        }
    }
}

impl http_body::Body for Charged {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        if let Some(data) = frame.as_ref().and_then(|frame| frame.as_ref().ok()?.data_ref()) {
            self.scan(data)?;
        }
        Poll::Ready(frame)
    }
}
