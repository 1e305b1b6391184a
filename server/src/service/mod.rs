//! The gRPC services. They check requests, and turn problems into statuses at the edge.

mod circuits;
mod devices;
mod executor;
mod jobs;
mod kzg;
mod pairings;
mod prover;
mod registration;
mod replacement;
mod submission;
mod uploads;
mod verifier;

use std::{ops::Deref, pin::Pin, sync::Arc, time::Duration};

use futures::Stream;
use proverd_proto::v1::ErrorReason;
use proverd_scheduler::{Directory, Queue, Sender, Store, Uploads};
use tokio_util::{
    sync::CancellationToken,
    task::{AbortOnDropHandle, TaskTracker},
};
use tonic::{Request, Response, Status, Streaming};

use crate::{
    catalog::Catalog,
    daemon::{Caller, Disk},
    problem::{Problem, Result},
    traces,
    workshop::Workshop,
};

/// How long a client that holds memory may stay silent.
const CHUNK_TIMEOUT: Duration = Duration::from_secs(60);

type Reply<T> = Result<Response<T>, Status>;
type Replies<T> = Pin<Box<dyn Stream<Item = Result<T, Status>> + Send>>;

pub struct State {
    pub store: Store,
    pub uploads: Uploads,
    pub directory: Arc<Directory>,
    pub queue: Arc<Queue>,
    pub workshop: Arc<Workshop>,
    pub catalog: Catalog,
    pub disk: Disk,
    pub max_upload_bytes: u64,
    /// How long a job or a validation stays with a replica that has gone silent.
    pub lease: Duration,
    /// Set when the daemon stops starting proofs.
    pub draining: CancellationToken,
    /// Set when it stops waiting for them.
    pub stopping: CancellationToken,
    /// What a drain waits for: calls that prove or compute, and the workers.
    pub under_way: TaskTracker,
}

/// What serves the calls. A handler can reach the state only as the tenant that is calling.
#[derive(Clone)]
pub struct Service(pub Arc<State>);

/// The daemon as one tenant has it.
#[derive(Clone)]
struct Api {
    state: Arc<State>,
    tenant: Arc<str>,
    trace: traces::Parent,
}

impl Deref for Api {
    type Target = State;

    fn deref(&self) -> &State {
        &self.state
    }
}

impl Service {
    fn for_tenant(&self, tenant: &str) -> Api {
        Api { state: self.0.clone(), tenant: tenant.into(), trace: Default::default() }
    }

    fn for_caller<T>(&self, request: &Request<T>) -> Result<Api> {
        let unknown = || Problem::new(ErrorReason::Unauthenticated, "the call was not authenticated");
        Ok(Api {
            state: self.0.clone(),
            tenant: request.extensions().get::<Caller>().ok_or_else(unknown)?.0.clone(),
            trace: request.extensions().get().cloned().unwrap_or_default(),
        })
    }
}

impl Api {
    fn sender<T>(&self, request: &Request<T>) -> Sender {
        Sender::new(&self.tenant, request.remote_addr())
    }

    /// Calls that compute are still answered during a drain, but do not prolong it.
    async fn until_stopped<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let _under_way = (!self.draining.is_cancelled()).then(|| self.under_way.token());
        self.stopping.run_until_cancelled(work).await.ok_or_else(Problem::draining)?
    }
}

async fn next_chunk<T>(stream: &mut Streaming<T>) -> Result<Option<T>, Status> {
    let stalled =
        |_| Problem::new(ErrorReason::DeadlineExceeded, format!("no chunk came for {CHUNK_TIMEOUT:?}"));
    tokio::time::timeout(CHUNK_TIMEOUT, stream.message()).await.map_err(stalled)?
}

/// Runs a streaming call's work on a task of its own, until that is dropped. A response stream is
/// not polled while its client does not read, and work left inside it would keep its permits, locks
/// and connections from everyone else.
fn detached<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> impl Future<Output = Result<T>> {
    let task = AbortOnDropHandle::new(tokio::spawn(work));
    async { task.await.map_err(|_| Problem::new(ErrorReason::DeviceFault, "a worker panicked")) }
}

/// Ids go into queries only if they look like ours.
fn checked_id<'a>(field: &str, what: &'static str, id: &'a str) -> Result<&'a str> {
    match id {
        "" => Err(Problem::missing(field)),
        _ if id.len() <= 64 && id.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(id),
        _ => Err(proverd_scheduler::Error::NotFound(what).into()),
    }
}

/// Answers a call with the result of an async block, in which `?` gives a [`Problem`].
async fn reply<T>(work: impl Future<Output = Result<T>>) -> Reply<T> {
    Ok(Response::new(work.await?))
}
