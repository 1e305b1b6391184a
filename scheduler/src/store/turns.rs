//! The sharing of a pool's connections among tenants and the daemon itself.
//!
//! A statement passes up to four limits, each of which serves its waiters in order and leaves a connection
//! to those outside it:
//!
//! | Limit | Of 8 connections | Leaves one for |
//! |---|---|---|
//! | Its tenant's calls, or its tenant's lookups of circuits | 4 | Other tenants |
//! | All calls | 5 | The daemon's upkeep |
//! | Those and the upkeep | 6 | Lookups, so that proofs are verified even while the table of jobs is locked |
//! | Those and the lookups | 7 | Tokens, and the check of the database's health |
//!
//! A flood waits at the first limit, so only a few of its statements are ever ahead of anyone else's. That
//! holds for SQLite's single writer too, where each limit is 1.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout,
};

use super::requester::Requester;
use crate::{
    error::{Error, Result},
    keyed_limits::{KeyedLimits, acquire},
};

/// A caller's statement is turned away after this long behind those of its own tenant.
const MAX_WAIT_IN_OWN_LINE: Duration = Duration::from_secs(30);

/// The limits on the statements of one pool.
pub(super) struct Turns {
    of_each_tenant: KeyedLimits<Requester>,
    of_callers: Arc<Semaphore>,
    of_callers_and_upkeep: Arc<Semaphore>,
    of_all_but_urgent: Arc<Semaphore>,
}

/// The right to use a connection, until this is dropped.
pub(super) struct Turn {
    _permits: Vec<OwnedSemaphorePermit>,
}

impl Turns {
    /// Makes the limits for a pool of this size.
    pub(super) fn new(connections: usize) -> Self {
        let all_but = |spared: usize| connections.saturating_sub(spared).max(1);
        Self {
            of_each_tenant: KeyedLimits::new(all_but(4)),
            of_callers: Arc::new(Semaphore::new(all_but(3))),
            of_callers_and_upkeep: Arc::new(Semaphore::new(all_but(2))),
            of_all_but_urgent: Arc::new(Semaphore::new(all_but(1))),
        }
    }

    /// Waits until the requester may use a connection.
    pub(super) async fn wait(&self, requester: &Requester) -> Result<Turn> {
        let mut permits = Vec::new();
        if !requester.is_daemon() {
            let own = timeout(MAX_WAIT_IN_OWN_LINE, self.of_each_tenant.acquire(requester)).await;
            permits.push(own.map_err(|_| Error::Overloaded)?);
        }
        let shared_limits: &[_] = match requester {
            Requester::Caller(_) => &[&self.of_callers, &self.of_callers_and_upkeep, &self.of_all_but_urgent],
            Requester::Upkeep => &[&self.of_callers_and_upkeep, &self.of_all_but_urgent],
            Requester::Lookup(_) => &[&self.of_all_but_urgent],
            Requester::Urgent => &[],
        };
        for limit in shared_limits {
            permits.push(acquire(limit).await);
        }
        // The innermost limit is freed first, so that whoever has waited longest gets the connection.
        permits.reverse();
        Ok(Turn { _permits: permits })
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::{Instant, sleep};

    use super::*;

    /// How long each statement of a flood holds its connection, on the virtual clock.
    const STATEMENT: Duration = Duration::from_millis(100);

    fn tenant(name: &str) -> Requester {
        Requester::Caller(Some(name.into()))
    }

    /// Starts 1,000 statements, and returns once they all run or wait.
    async fn flood(turns: &Arc<Turns>, requester: Requester) {
        for _ in 0..1000 {
            let turns = turns.clone();
            let requester = requester.clone();
            tokio::spawn(async move {
                let _turn = turns.wait(&requester).await;
                sleep(STATEMENT).await;
            });
        }
        sleep(Duration::from_millis(1)).await;
    }

    async fn time_to_turn(turns: &Turns, requester: Requester) -> Duration {
        let start = Instant::now();
        turns.wait(&requester).await.unwrap();
        start.elapsed()
    }

    #[tokio::test(start_paused = true)]
    async fn each_limit_leaves_a_connection_to_those_outside_it() {
        let turns = Arc::new(Turns::new(8));
        flood(&turns, tenant("a")).await;
        assert_eq!(time_to_turn(&turns, tenant("b")).await, Duration::ZERO);
        flood(&turns, tenant("b")).await;
        flood(&turns, Requester::Caller(None)).await;
        assert_eq!(time_to_turn(&turns, Requester::Upkeep).await, Duration::ZERO);
        assert!(time_to_turn(&turns, tenant("c")).await <= 2 * STATEMENT);
        flood(&turns, Requester::Upkeep).await;
        assert_eq!(time_to_turn(&turns, Requester::Lookup("a".into())).await, Duration::ZERO);
        flood(&turns, Requester::Lookup("a".into())).await;
        assert_eq!(time_to_turn(&turns, Requester::Urgent).await, Duration::ZERO);
    }

    #[tokio::test(start_paused = true)]
    async fn a_single_connection_goes_round() {
        let turns = Arc::new(Turns::new(1));
        flood(&turns, tenant("a")).await;
        flood(&turns, tenant("b")).await;
        assert!(time_to_turn(&turns, Requester::Upkeep).await <= STATEMENT);
        assert!(time_to_turn(&turns, tenant("c")).await <= 2 * STATEMENT);
    }

    #[tokio::test(start_paused = true)]
    async fn a_tenant_that_waits_too_long_for_itself_is_turned_away() {
        let turns = Turns::new(1);
        let _held = turns.wait(&tenant("a")).await.unwrap();
        assert_eq!(turns.wait(&tenant("a")).await.err(), Some(Error::Overloaded));
    }
}
