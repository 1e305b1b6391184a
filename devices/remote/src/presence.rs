//! Notices that a worker has gone, without waiting until it is sent work.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{task::AbortHandle, time::sleep};
use tonic::{Code, Status};

use crate::connection::Connection;

const INTERVAL: Duration = Duration::from_secs(2);
/// One call alone can fail for no fault of the worker's, as when its connection is renewed.
const FAILURES_OF_AN_ABSENCE: u32 = 2;

/// The calls that have failed since the worker last answered.
#[derive(Default)]
struct Failures {
    count: u32,
    latest: Option<Status>,
}

/// Asks a worker at intervals whether it is there, until this is dropped.
pub(crate) struct Presence {
    failures: Arc<Mutex<Failures>>,
    task: AbortHandle,
}

impl Presence {
    /// Starts to ask.
    pub fn follow(connection: Connection) -> Self {
        let failures = Arc::<Mutex<Failures>>::default();
        let runtime = connection.runtime.clone();
        let task = runtime.spawn(keep_asking(connection, failures.clone())).abort_handle();
        Self { failures, task }
    }

    /// How the latest call failed, if the worker counts as gone.
    pub fn absence(&self) -> Option<Status> {
        let failures = self.failures.lock();
        failures.latest.clone().filter(|_| failures.count >= FAILURES_OF_AN_ABSENCE)
    }

    /// Records that the worker has answered another call.
    pub fn confirm(&self) {
        *self.failures.lock() = Failures::default();
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn keep_asking(connection: Connection, failures: Arc<Mutex<Failures>>) {
    loop {
        sleep(INTERVAL).await;
        let answer = connection.describe().await;
        let mut failures = failures.lock();
        *failures = match answer {
            Err(status) if status.code() != Code::ResourceExhausted => {
                Failures { count: failures.count.saturating_add(1), latest: Some(status) }
            }
            _ => Failures::default(),
        };
    }
}
