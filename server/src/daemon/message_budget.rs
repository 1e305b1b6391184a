//! Gives each call an account, which its request messages and its replies are charged to. Without this,
//! every open call could make the daemon hold 4 MiB that no service knows of.

use std::{
    collections::HashSet,
    future::ready,
    sync::Arc,
    task::{Context, Poll},
};

use futures::future::BoxFuture;
use http::{Request, Response};
use proverd_runtime::{RequestMemory, Reservation};
use proverd_scheduler::TenantName;
use tonic::{Status, body::Body};
use tower::{Layer, Service};

use super::{deadline::Deadline, methods, replies::Delivery};
use crate::{
    problem::Result,
    service::{Caller, Inbox},
};

/// About what an open stream takes in tasks and small buffers, however idle it is.
const BYTES_PER_STREAM: u64 = 32 << 10;
/// However small the budget is, one tenant may fill a connection with streams.
const MIN_STREAMS: u64 = 2048;
/// Whom calls for health and reflection are charged to. No tenant can have this name.
const ANYONE: &str = "";

/// The layer that charges messages to a budget. It must come after authentication.
#[derive(Clone)]
pub struct MessageBudget {
    memory: RequestMemory,
    /// The places for open streams, one unit each. They are apart from `memory`, so that idle streams cannot
    /// shut out other calls.
    stream_places: RequestMemory,
    stream_methods: Arc<HashSet<String>>,
}

impl MessageBudget {
    /// Charges messages to `memory`, and allows a number of streams that grows with it.
    pub fn new(memory: RequestMemory) -> Self {
        let max_streams = MIN_STREAMS.max(memory.total() / BYTES_PER_STREAM);
        let streams = methods::all().into_iter().filter(|method| method.is_stream);
        Self {
            memory,
            stream_places: RequestMemory::new(max_streams),
            stream_methods: Arc::new(streams.map(|method| method.name).collect()),
        }
    }

    /// Takes a place for a call, if its method is a stream.
    fn stream_place(&self, tenant: &TenantName, path: &str) -> Result<Option<Reservation>> {
        if !self.stream_methods.contains(path.trim_start_matches('/')) {
            return Ok(None);
        }
        Ok(Some(self.stream_places.reserve(tenant, 1)?))
    }
}

impl<S> Layer<S> for MessageBudget {
    type Service = Budgeted<S>;

    fn layer(&self, inner: S) -> Budgeted<S> {
        Budgeted { inner, budget: Arc::new(self.clone()) }
    }
}

/// A service behind a [`MessageBudget`].
#[derive(Clone)]
pub struct Budgeted<S> {
    inner: S,
    budget: Arc<MessageBudget>,
}

impl<S> Service<Request<Body>> for Budgeted<S>
where
    S: Service<Request<Body>, Response = Response<Body>, Future: Send + 'static, Error: Send + 'static>,
{
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Response<Body>, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let (mut head, body) = request.into_parts();
        let caller = head.extensions.get::<Caller>();
        let tenant = caller.map_or_else(|| ANYONE.into(), |Caller(tenant)| tenant.clone());
        let stream_place = match self.budget.stream_place(&tenant, head.uri.path()) {
            Ok(place) => place,
            Err(problem) => return Box::pin(ready(Ok(Status::from(problem).into_http()))),
        };
        let account = self.budget.memory.account(&tenant);
        let inbox = Inbox::new(body, account.clone(), caller.is_none());
        let deadline = head.extensions.get::<Deadline>().copied().unwrap_or_default();
        let delivery = Delivery { account, deadline, stream_place };

        head.extensions.insert(inbox.clone());
        let answering = self.inner.call(Request::from_parts(head, inbox.body()));
        Box::pin(async move {
            let (head, body) = answering.await?.into_parts();
            // A unary call drops its body early, but holds its message until it has been answered.
            drop(inbox);
            Ok(Response::from_parts(head, delivery.start(body).await))
        })
    }
}
