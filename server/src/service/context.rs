//! Who is calling, and the daemon as that tenant has it.

use std::{net::SocketAddr, ops::Deref, sync::Arc};

use proverd_proto::v1::{self, ErrorReason};
use proverd_runtime::{Account, Binding, Circuit};
use proverd_scheduler::{Sender, Tenant, TenantName, TokenId, as_tenant};
use tonic::Request;

use super::{inbox::Inbox, state::State};
use crate::{
    convert,
    journal::Subject,
    problem::{Problem, Result},
    traces,
};

/// Who has asked for some work.
#[derive(Clone)]
pub enum Author {
    /// The holder of an issued token.
    Token(TokenId),
    /// The holder of the token of `--admin-token-file`.
    AdminToken,
    /// A caller of a daemon that takes no tokens.
    Anyone,
    /// The daemon itself.
    Daemon,
}

/// Who makes a call. Authentication puts it in the request's extensions, and a call without it is refused.
#[derive(Clone)]
pub struct Caller {
    /// The tenant that it acts for.
    pub tenant: TenantName,
    /// What the log calls it.
    pub author: Author,
}

/// What serves the calls and runs the jobs. A handler reaches the state only as the tenant that is calling.
#[derive(Clone)]
pub struct Service(pub Arc<State>);

impl Service {
    /// Makes a context for work that no call is waiting for.
    pub(super) fn for_tenant(&self, tenant: &TenantName) -> Context {
        Context {
            state: self.0.clone(),
            tenant: tenant.clone(),
            author: Author::Daemon,
            peer: None,
            trace: traces::Parent::default(),
            account: None,
        }
    }

    /// Makes the context of a call.
    pub(super) fn for_caller<T>(&self, request: &Request<T>) -> Result<Context> {
        let Some(Caller { tenant, author }) = request.extensions().get() else {
            return Err(Problem::new(ErrorReason::Unauthenticated, "the call was not authenticated"));
        };
        let trace = request.extensions().get().cloned().unwrap_or_default();
        let account = Some(Inbox::of(request)?.account().clone());
        Ok(Context {
            state: self.0.clone(),
            tenant: tenant.clone(),
            author: author.clone(),
            peer: request.remote_addr(),
            trace,
            account,
        })
    }
}

/// The daemon's state, as one call or job of one tenant has it.
#[derive(Clone)]
pub(super) struct Context {
    state: Arc<State>,
    pub(super) tenant: TenantName,
    pub(super) author: Author,
    /// Where the call came from. A job has none.
    pub(super) peer: Option<SocketAddr>,
    /// The span that the call's work belongs to.
    pub(super) trace: traces::Parent,
    /// What the call's messages are charged to. A job has none.
    account: Option<Account>,
}

impl Deref for Context {
    type Target = State;

    fn deref(&self) -> &State {
        &self.state
    }
}

impl Context {
    /// Returns the tenant with its share and its quotas as they are now.
    pub(super) fn tenant_settings(&self) -> Tenant {
        self.directory.tenant(&self.tenant)
    }

    /// Identifies the caller to the queue of checks, which shares its room among senders.
    pub(super) fn sender(&self) -> Sender {
        Sender::new(&self.tenant_settings(), self.peer)
    }

    /// Finds and opens the circuit in a request's `circuit` field.
    pub(super) async fn open_circuit(&self, circuit: Option<v1::CircuitRef>) -> Result<Circuit> {
        let (_, circuit) = self.resolve_circuit(circuit).await?;
        Ok(circuit)
    }

    /// As [`Self::open_circuit`], but returns the circuit's files too.
    pub(super) async fn resolve_circuit(
        &self,
        circuit: Option<v1::CircuitRef>,
    ) -> Result<(Arc<Binding>, Circuit)> {
        let reference = convert::given_circuit(circuit)?;
        let resolving = self.catalog.resolve(&self.tenant, reference);
        let resolved = match &self.account {
            // Calls that wait for a key from a hung bucket must not keep all memory from those that have theirs.
            Some(account) => account.wait_outside(resolving).await?,
            None => resolving.await,
        };
        let (binding, circuit) = resolved.map_err(|error| self.unless_still_loading(error.into()))?;
        if let Some(name) = &binding.name {
            self.journal.usage.admit(&self.tenant, name);
        }
        Ok((binding, circuit))
    }

    /// Asks a caller to try again if the circuit that was not found may be one that the config file declares.
    pub(super) fn unless_still_loading(&self, problem: Problem) -> Problem {
        if problem.reason == ErrorReason::NotFound && !self.started.is_cancelled() {
            return Problem::new(
                ErrorReason::Overloaded,
                "the daemon is still loading its circuits; try again shortly",
            );
        }
        problem
    }

    /// Runs `work` to its end even if the caller leaves, as a change needs that has a step after its write.
    pub(super) async fn to_its_end<T: Send + 'static, Work>(
        &self,
        work: impl FnOnce(Self) -> Work,
    ) -> Result<T>
    where
        Work: Future<Output = Result<T>> + Send + 'static,
    {
        tokio::spawn(as_tenant(&self.tenant, work(self.clone()))).await?
    }

    /// Describes a call's proof under this circuit, for the journal.
    pub(super) fn subject(&self, circuit: Option<&v1::CircuitRef>) -> Subject {
        Subject { tenant: self.tenant.clone(), circuit: convert::circuit_name(circuit), ..Subject::default() }
    }

    /// Fails if the call's memory has gone to another while it waited, so that it must end.
    pub(super) fn check_not_reclaimed(&self) -> Result<()> {
        Ok(self.account.as_ref().map_or(Ok(()), Account::check_not_reclaimed)?)
    }

    /// Runs a call that computes until the daemon stops. One that comes during a drain is still answered, but
    /// does not prolong it.
    pub(super) async fn until_stopped<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let _under_way = if self.draining.is_cancelled() { None } else { Some(self.under_way.token()) };
        let ended = self.stopping.run_until_cancelled(work).await;
        ended.unwrap_or_else(|| Err(Problem::draining()))
    }
}
