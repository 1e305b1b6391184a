//! What is known of the database's health. Every probe of the daemon reports this one value.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::{
    select,
    sync::watch,
    time::{Instant, sleep},
};

use crate::error::{Error, Result};

/// A statement that changes nothing, but fails unless the database takes writes to its newest table.
pub(super) const WRITE_CHECK: &str = "UPDATE tenant_usage SET queued_jobs = queued_jobs WHERE 1 = 0";

/// Callers stop waiting for a database that is down, and has answered nothing for this long. A shorter
/// outage, such as a restart, only delays them. The checks take a second more to notice.
const PATIENCE: Duration = Duration::from_secs(4);
/// A check writes nothing, so it cannot see that the database is full or failing. What a statement has shown of
/// that holds for this long.
const FAULT_LIFETIME: Duration = Duration::from_secs(10);
/// A statement of the daemon's own counts as stuck after this long.
const STUCK_AFTER: Duration = Duration::from_secs(5);

/// The state of the database, as one daemon finds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DatabaseHealth {
    /// It answers, and takes writes.
    Up,
    /// It answers, but a statement has lately failed for lack of room.
    Full,
    /// It answers, but a statement has lately met a fault of its disk, or one of the daemon's own is stuck.
    Failing,
    /// It refuses writes, as a standby does.
    ReadOnly,
    /// It does not answer, or fails whatever it is asked.
    Down,
}

impl DatabaseHealth {
    /// Whether the daemon should be sent calls. A full or failing database still serves those that only read.
    pub fn is_up(self) -> bool {
        matches!(self, Self::Up | Self::Full | Self::Failing)
    }
}

/// Works out the database's health from its answers and from periodic checks.
pub(super) struct Monitor {
    health: watch::Sender<DatabaseHealth>,
    is_given_up: watch::Sender<bool>,
    answered_at: Mutex<Instant>,
    /// The latest state that only a statement can show, and when one did.
    latest_fault: Mutex<Option<(DatabaseHealth, Instant)>>,
}

impl Monitor {
    /// Starts with a database that has just been opened, and so is up.
    pub(super) fn new() -> Self {
        Self {
            health: watch::Sender::new(DatabaseHealth::Up),
            is_given_up: watch::Sender::new(false),
            answered_at: Mutex::new(Instant::now()),
            latest_fault: Mutex::new(None),
        }
    }

    /// The latest health.
    pub(super) fn health(&self) -> DatabaseHealth {
        *self.health.borrow()
    }

    /// A receiver that wakes whenever the health changes.
    pub(super) fn changes(&self) -> watch::Receiver<DatabaseHealth> {
        self.health.subscribe()
    }

    /// Records what the end of any statement has shown.
    pub(super) fn note_statement(&self, shown: DatabaseHealth) {
        if shown != DatabaseHealth::Down {
            *self.answered_at.lock() = Instant::now();
            replace_if_different(&self.is_given_up, false);
        }
        if matches!(shown, DatabaseHealth::Full | DatabaseHealth::Failing) {
            *self.latest_fault.lock() = Some((shown, Instant::now()));
        }
    }

    /// Runs a statement of the daemon's own. If it is stuck while the checks pass, as behind a lock or a lost
    /// synchronous standby, the database is failing.
    pub(super) async fn watch_for_stall<T>(&self, statement: impl Future<Output = T>) -> T {
        let mut statement = std::pin::pin!(statement);
        loop {
            select! {
                answer = &mut statement => return answer,
                () = sleep(STUCK_AFTER) => {}
            }
            if self.health().is_up() {
                *self.latest_fault.lock() = Some((DatabaseHealth::Failing, Instant::now()));
            }
        }
    }

    /// Whether any statement has been answered after this time.
    pub(super) fn has_answered_since(&self, time: Instant) -> bool {
        *self.answered_at.lock() > time
    }

    /// Records what a periodic check has shown. Returns the new health if it has changed.
    pub(super) fn note_check(&self, shown: DatabaseHealth) -> Option<DatabaseHealth> {
        self.note_statement(shown);
        let is_silent = self.answered_at.lock().elapsed() >= PATIENCE;
        replace_if_different(&self.is_given_up, is_silent);

        let health = match *self.latest_fault.lock() {
            Some((fault, time)) if shown == DatabaseHealth::Up && time.elapsed() < FAULT_LIFETIME => fault,
            _ => shown,
        };
        replace_if_different(&self.health, health).then_some(health)
    }

    /// Does a caller's work on the database, but fails at once while that has been silent for too long.
    pub(super) async fn unless_given_up<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut is_given_up = self.is_given_up.subscribe();
        select! {
            biased;
            _ = is_given_up.wait_for(|is_given_up| *is_given_up) => {
                Err(Error::Database("it does not answer".into()))
            }
            result = work => result,
        }
    }
}

/// Wakes the receivers only for a new value. Returns whether it was one.
fn replace_if_different<T: Copy + PartialEq>(sender: &watch::Sender<T>, new: T) -> bool {
    sender.send_if_modified(|value| std::mem::replace(value, new) != new)
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::{DatabaseHealth::*, *};

    fn do_callers_wait(monitor: &Monitor) -> bool {
        monitor.unless_given_up(std::future::pending::<Result<()>>()).now_or_never().is_none()
    }

    #[tokio::test(start_paused = true)]
    async fn callers_wait_through_a_short_outage_but_not_through_a_long_one() {
        let monitor = Monitor::new();
        assert_eq!(monitor.note_check(Down), Some(Down));
        assert!(do_callers_wait(&monitor));

        sleep(PATIENCE).await;
        assert_eq!(monitor.note_check(Down), None);
        assert!(!do_callers_wait(&monitor));

        assert_eq!(monitor.note_check(ReadOnly), Some(ReadOnly));
        assert!(do_callers_wait(&monitor));
    }

    #[tokio::test(start_paused = true)]
    async fn callers_wait_for_a_database_that_is_only_too_slow_for_the_checks() {
        let monitor = Monitor::new();
        sleep(PATIENCE).await;
        monitor.note_statement(Up);
        monitor.note_check(Down);
        assert!(do_callers_wait(&monitor));
    }

    #[tokio::test(start_paused = true)]
    async fn a_full_database_is_not_down() {
        let monitor = Monitor::new();
        monitor.note_statement(Full);
        assert_eq!(monitor.note_check(Up), Some(Full));
        assert!(monitor.health().is_up());

        sleep(FAULT_LIFETIME).await;
        assert_eq!(monitor.note_check(Up), Some(Up));
    }

    #[tokio::test(start_paused = true)]
    async fn a_database_is_failing_while_the_daemons_statements_are_stuck() {
        let monitor = Monitor::new();
        monitor.watch_for_stall(sleep(STUCK_AFTER / 2)).await;
        assert_eq!(monitor.note_check(Up), None);

        monitor.watch_for_stall(sleep(6 * STUCK_AFTER)).await;
        assert_eq!(monitor.note_check(Up), Some(Failing));
        sleep(FAULT_LIFETIME).await;
        assert_eq!(monitor.note_check(Up), Some(Up));
    }
}
