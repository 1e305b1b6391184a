//! The open connections of a port, and which of them to close when a new one needs its place.

use std::{cmp::Reverse, collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use proverd_scheduler::TenantName;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::Instant,
};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

/// How long after its start or its last call a connection still counts as in use.
const RECENTLY: Duration = Duration::from_secs(1);

/// How a connection has been used.
#[derive(Clone)]
struct Activity {
    /// The tenant of its latest call that had one.
    tenant: Option<TenantName>,
    open_calls: usize,
    last_used: Instant,
}

impl Activity {
    fn is_in_use(&self, now: Instant) -> bool {
        self.open_calls > 0 || now - self.last_used < RECENTLY
    }
}

/// An open connection. It is in the extensions of each of its requests.
#[derive(Clone)]
pub struct Connection {
    activity: Arc<Mutex<Activity>>,
    evicted: CancellationToken,
}

impl Connection {
    /// Counts the connection among those of a tenant.
    pub fn set_tenant(&self, tenant: &TenantName) {
        self.activity.lock().tenant = Some(tenant.clone());
    }

    /// Counts the connection as in use until the result is dropped.
    pub fn begin_call(&self) -> OpenCall {
        self.activity.lock().open_calls += 1;
        OpenCall(self.activity.clone())
    }

    /// Whether no more than one call is open on it.
    pub fn has_only_one_call(&self) -> bool {
        self.activity.lock().open_calls <= 1
    }

    /// Waits until the connection must be closed for a new one.
    pub async fn evicted(&self) {
        self.evicted.cancelled().await;
    }
}

/// A call that keeps its connection in use.
pub struct OpenCall(Arc<Mutex<Activity>>);

impl Drop for OpenCall {
    fn drop(&mut self) {
        let mut activity = self.0.lock();
        activity.open_calls -= 1;
        activity.last_used = Instant::now();
    }
}

/// The connections of one port, which has a limited number of places for them.
#[derive(Clone)]
pub struct Connections {
    free_places: Arc<Semaphore>,
    open: Arc<Mutex<HashMap<Uuid, Connection>>>,
}

impl Connections {
    /// Makes `limit` places, all of them free.
    pub fn new(limit: usize) -> Self {
        Self { free_places: Arc::new(Semaphore::new(limit)), open: Arc::default() }
    }

    /// Gives a new connection a place. If none is free, it evicts another and waits until that has closed.
    pub async fn admit(&self) -> Place {
        if self.free_places.available_permits() == 0 {
            self.evict_one();
        }
        let permit = self.free_places.clone().acquire_owned().await.expect("the places are never closed");
        let activity = Activity { tenant: None, open_calls: 0, last_used: Instant::now() };
        let connection =
            Connection { activity: Arc::new(Mutex::new(activity)), evicted: CancellationToken::new() };
        let id = Uuid::new_v4();
        let mut open = self.open.lock();
        open.insert(id, connection.clone());
        Place { connection, rank: open.len(), id, connections: self.clone(), _permit: permit }
    }

    /// Evicts an idle connection before one in use, then one of the tenant that has the most, and then the one
    /// that was used longest ago. Connections that have no tenant count as one more tenant's.
    fn evict_one(&self) {
        let open = self.open.lock();
        let candidates = open.values().map(|connection| (connection, connection.activity.lock().clone()));
        let candidates = Vec::from_iter(candidates);
        let mut counts = HashMap::<_, usize>::new();
        for (_, activity) in &candidates {
            *counts.entry(&activity.tenant).or_default() += 1;
        }
        let now = Instant::now();
        let claim_to_stay = |activity: &Activity| {
            (activity.is_in_use(now), Reverse(counts[&activity.tenant]), activity.last_used)
        };
        if let Some((connection, _)) = candidates.iter().min_by_key(|(_, activity)| claim_to_stay(activity)) {
            connection.evicted.cancel();
        }
    }
}

/// A connection's place on its port, which is free again when this is dropped.
pub struct Place {
    /// The connection that has the place.
    pub connection: Connection,
    /// How many connections were open once this one was.
    pub rank: usize,
    id: Uuid,
    connections: Connections,
    _permit: OwnedSemaphorePermit,
}

impl Drop for Place {
    fn drop(&mut self) {
        self.connections.open.lock().remove(&self.id);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use tokio::time::sleep;

    use super::*;

    /// Opens connections in this order, each with its tenant and with a call if it is busy. Returns the index
    /// of the one that a further connection evicts.
    async fn evicted_among(described: &[(Option<&str>, bool)]) -> usize {
        let connections = Connections::new(described.len());
        let mut places = Vec::new();
        let mut calls = Vec::new();
        for &(tenant, is_busy) in described {
            let place = connections.admit().await;
            if let Some(tenant) = tenant {
                place.connection.set_tenant(&tenant.into());
            }
            calls.push(is_busy.then(|| place.connection.begin_call()));
            places.push(place);
            sleep(2 * RECENTLY).await;
        }
        assert!(connections.admit().now_or_never().is_none());
        let index = places.iter().position(|place| place.connection.evicted.is_cancelled()).unwrap();
        places.remove(index);
        assert!(connections.admit().now_or_never().is_some());
        index
    }

    #[tokio::test(start_paused = true)]
    async fn an_idle_connection_goes_before_a_busy_one() {
        assert_eq!(evicted_among(&[(Some("a"), true), (Some("a"), true), (Some("b"), false)]).await, 2);
    }

    #[tokio::test(start_paused = true)]
    async fn the_tenant_with_the_most_connections_loses_its_oldest() {
        assert_eq!(evicted_among(&[(Some("a"), true), (Some("b"), true), (Some("b"), true)]).await, 1);
        assert_eq!(evicted_among(&[(Some("a"), false), (None, false), (None, false)]).await, 1);
    }
}
