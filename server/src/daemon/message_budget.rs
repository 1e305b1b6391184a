//! Gives each call an account, which its request messages and its replies are charged to. Without this,
//! every open call could make the daemon hold 4 MiB that no service knows of.

use std::{
    future::ready,
    sync::Arc,
    task::{Context, Poll},
};

use futures::future::BoxFuture;
use http::{Request, Response};
use proverd_runtime::{Purpose, RequestMemory};
use tokio::sync::Semaphore;
use tonic::{Status, body::Body};
use tower::{Layer, Service};

use super::{connections::Connection, deadline::Deadline, open_calls::OpenCalls, replies::Delivery};
use crate::{
    problem::Result,
    service::{Caller, Inbox},
};

/// The methods whose messages wait for the object store.
const STORING_METHODS: [&str; 2] = ["proverd.v1.Circuits/WriteUpload", "proverd.v1.Jobs/SubmitJob"];
/// The service whose replies cost too much to be dropped for a passing lack of memory.
const PROVER_SERVICE: &str = "proverd.v1.Prover/";
/// How many of those may wait for it. They are charged to nobody meanwhile.
const MAX_WAITING_PROOFS: usize = 8;
/// Whom calls for health and reflection are charged to. No tenant can have this name.
const ANYONE: &str = "";

/// The layer that charges messages to a budget. It must come after authentication.
#[derive(Clone)]
pub struct MessageBudget {
    memory: RequestMemory,
    open_calls: Arc<OpenCalls>,
    waiting_proofs: Arc<Semaphore>,
}

impl MessageBudget {
    /// Charges messages to `memory`, and allows a number of open calls that grows with it.
    pub fn new(memory: RequestMemory) -> Self {
        let open_calls = Arc::new(OpenCalls::new(memory.total()));
        Self { memory, open_calls, waiting_proofs: Arc::new(Semaphore::new(MAX_WAITING_PROOFS)) }
    }
}

impl<S> Layer<S> for MessageBudget {
    type Service = Budgeted<S>;

    fn layer(&self, inner: S) -> Budgeted<S> {
        Budgeted { inner, budget: self.clone() }
    }
}

/// A service behind a [`MessageBudget`].
#[derive(Clone)]
pub struct Budgeted<S> {
    inner: S,
    budget: MessageBudget,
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
        let tenant = caller.map_or_else(|| ANYONE.into(), |caller| caller.tenant.clone());
        let method = head.uri.path().trim_start_matches('/');
        let purpose = if STORING_METHODS.contains(&method) { Purpose::Storing } else { Purpose::Work };
        let entered = if caller.is_some() {
            self.budget.open_calls.enter(&tenant, method, purpose)
        } else {
            let is_only_call = head.extensions.get().is_some_and(Connection::has_only_one_call);
            self.budget.open_calls.enter_probe(method, is_only_call)
        };
        let place = match entered {
            Ok(place) => place,
            Err(problem) => return Box::pin(ready(Ok(Status::from(problem).into_http()))),
        };
        let account = self.budget.memory.account(&tenant, purpose);
        let unread_streams = head.extensions.get().cloned();
        let inbox = Inbox::new(body, account.clone(), unread_streams, caller.is_none());
        let deadline = head.extensions.get::<Deadline>().copied().unwrap_or_default();
        let waiters = method.starts_with(PROVER_SERVICE).then(|| self.budget.waiting_proofs.clone());
        let delivery = Delivery { account, deadline, place, waiters };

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
