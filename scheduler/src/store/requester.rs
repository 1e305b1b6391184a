//! Whom a statement is run for, which decides the connections that it may use.
//!
//! The same lookup serves calls and jobs, so this follows the task, as a tracing span does. A task that is
//! spawned must be told again.

use crate::ids::TenantName;

/// The party that waits for a statement.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Requester {
    /// A tenant's call. Work that has not said whose it is counts as one more tenant, without a name.
    Caller(Option<TenantName>),
    /// A tenant's search for a circuit, without which it can neither verify nor prove.
    Lookup(TenantName),
    /// The daemon itself, as when it claims, runs and ends jobs.
    Upkeep,
    /// The reading of tokens, without which every call fails.
    Urgent,
}

tokio::task_local! {
    static REQUESTER: Requester;
}

impl Requester {
    /// The requester of the work that is being polled.
    pub(super) fn current() -> Self {
        REQUESTER.try_with(Self::clone).unwrap_or(Self::Caller(None))
    }

    /// Whether it is the daemon itself, which waits through an outage.
    pub(super) fn is_daemon(&self) -> bool {
        matches!(self, Self::Upkeep | Self::Urgent)
    }
}

/// Runs work for a tenant's call. Its statements take turns with those of other tenants.
pub fn as_tenant<F: Future>(tenant: &TenantName, work: F) -> impl Future<Output = F::Output> + use<F> {
    REQUESTER.scope(Requester::Caller(Some(tenant.clone())), work)
}

/// Runs a tenant's search for a circuit, whose statements wait neither behind its other calls nor behind jobs.
///
/// A job's search stays the daemon's own work.
pub fn as_lookup<F: Future>(tenant: &TenantName, work: F) -> impl Future<Output = F::Output> + use<F> {
    let current = Requester::current();
    let requester = if current.is_daemon() { current } else { Requester::Lookup(tenant.clone()) };
    REQUESTER.scope(requester, work)
}

/// Runs the daemon's own work, whose statements never wait behind a line of callers.
///
/// Callers must not be able to multiply such work.
pub fn as_upkeep<F: Future>(work: F) -> impl Future<Output = F::Output> {
    REQUESTER.scope(Requester::Upkeep, work)
}

/// Runs work that makes one statement at a time, on the connection that all other work leaves free.
pub(crate) fn as_urgent<F: Future>(work: F) -> impl Future<Output = F::Output> {
    REQUESTER.scope(Requester::Urgent, work)
}
