//! Work that outlives the call that started it.
//!
//! A proxy cuts a call that stays silent for long, and its client then calls again. If each call did the
//! work anew, work that takes longer than the proxy allows could never end.

use std::{collections::HashMap, hash::Hash, time::Duration};

use parking_lot::Mutex;
use tokio::{sync::watch, time::Instant};

use crate::error::Error;

/// How long a result waits for a caller to come back.
const RESULT_LIFETIME: Duration = Duration::from_secs(300);

struct Ended<T, E> {
    at: Instant,
    result: Result<T, E>,
}

/// It holds `None` while the work is under way.
type Task<T, E> = watch::Receiver<Option<Ended<T, E>>>;

/// Tasks by key, which callers with the same key share.
///
/// A task runs to its end even if all its callers leave. The next caller then gets its result, unless that is
/// an error or is old. Once any caller has had the result, the next one starts the work again.
pub struct SharedTasks<K, T, E = Error> {
    tasks: Mutex<HashMap<K, Task<T, E>>>,
}

impl<K, T, E> Default for SharedTasks<K, T, E> {
    fn default() -> Self {
        Self { tasks: Mutex::default() }
    }
}

impl<K, T, E> SharedTasks<K, T, E>
where
    K: Clone + Eq + Hash,
    T: Clone + Send + Sync + 'static,
    E: Clone + From<Error> + Send + Sync + 'static,
{
    /// Returns the result of the task that has this key. If there is none, `work` becomes that task.
    pub async fn join_or_start(
        &self,
        key: K,
        work: impl Future<Output = Result<T, E>> + Send + 'static,
    ) -> Result<T, E> {
        let mut task = {
            let mut tasks = self.tasks.lock();
            tasks.retain(|_, task| is_worth_joining(task));
            tasks.entry(key.clone()).or_insert_with(|| start(work)).clone()
        };
        let ended = task.wait_for(Option::is_some).await;
        let result = ended.ok().and_then(|ended| Some(ended.as_ref()?.result.clone()));

        let mut tasks = self.tasks.lock();
        if tasks.get(&key).is_some_and(|present| present.same_channel(&task)) {
            tasks.remove(&key);
        }
        result.unwrap_or_else(|| Err(Error::Storage("the daemon is stopping".into()).into()))
    }

    /// The result that waits for the next caller with this key, if there is one.
    pub(crate) fn unclaimed_result(&self, key: &K) -> Option<T> {
        let tasks = self.tasks.lock();
        let ended = tasks.get(key)?.borrow();
        ended.as_ref()?.result.clone().ok()
    }

    /// Makes the next caller with this key start anew. Those who are waiting still get their result.
    pub(crate) fn forget(&self, key: &K) {
        self.tasks.lock().remove(key);
    }
}

fn is_worth_joining<T, E>(task: &Task<T, E>) -> bool {
    match &*task.borrow() {
        None => true,
        Some(ended) => ended.result.is_ok() && ended.at.elapsed() < RESULT_LIFETIME,
    }
}

fn start<T, E>(work: impl Future<Output = Result<T, E>> + Send + 'static) -> Task<T, E>
where
    T: Send + Sync + 'static,
    E: From<Error> + Send + Sync + 'static,
{
    let (sender, task) = watch::channel(None);
    // The work has a task to itself, so that a panic in it is reported like any other error.
    let work = tokio::spawn(work);
    tokio::spawn(async move {
        let result = work.await.unwrap_or_else(|error| Err(Error::from(error).into()));
        sender.send_replace(Some(Ended { at: Instant::now(), result }));
    });
    task
}

#[cfg(test)]
mod tests {
    use tokio::time::{sleep, timeout};

    use super::*;

    const WORK_TIME: Duration = Duration::from_secs(150);
    const PROXY_TIMEOUT: Duration = Duration::from_secs(60);

    type Tasks = SharedTasks<&'static str, u32>;

    async fn slowly(result: Result<u32, Error>) -> Result<u32, Error> {
        sleep(WORK_TIME).await;
        result
    }

    /// Starts work with a call that is cut off.
    async fn abandon(tasks: &Tasks, result: Result<u32, Error>) {
        timeout(PROXY_TIMEOUT, tasks.join_or_start("key", slowly(result))).await.unwrap_err();
    }

    #[tokio::test(start_paused = true)]
    async fn calls_that_are_cut_off_share_one_run_and_a_later_call_gets_its_own() {
        let tasks = Tasks::default();
        abandon(&tasks, Ok(1)).await;
        abandon(&tasks, Ok(2)).await;
        assert_eq!(timeout(PROXY_TIMEOUT, tasks.join_or_start("key", slowly(Ok(3)))).await, Ok(Ok(1)));
        assert_eq!(tasks.join_or_start("key", slowly(Ok(4))).await, Ok(4));
    }

    #[tokio::test(start_paused = true)]
    async fn only_a_recent_success_waits_for_its_caller() {
        for (first, absence, expected) in [
            (Ok(1), WORK_TIME, 1),
            (Ok(1), WORK_TIME + RESULT_LIFETIME, 2),
            (Err(Error::Overloaded), WORK_TIME, 2),
        ] {
            let tasks = Tasks::default();
            abandon(&tasks, first).await;
            sleep(absence).await;
            assert_eq!(tasks.join_or_start("another key", async { Ok(3) }).await, Ok(3));
            assert_eq!(tasks.join_or_start("key", slowly(Ok(2))).await, Ok(expected));
        }
    }

    #[tokio::test]
    async fn a_panic_reaches_the_caller_and_frees_the_key() {
        let tasks = Tasks::default();
        assert_eq!(tasks.join_or_start("key", async { panic!("on purpose") }).await, Err(Error::Panicked));
        assert_eq!(tasks.join_or_start("key", async { Ok(1) }).await, Ok(1));
    }
}
