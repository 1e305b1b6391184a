//! A pool of threads that sleep as soon as they have no task.
//!
//! Left to itself, each of rayon's threads searches all the others for work, dozens of times, before it sleeps. A
//! proof has some thirty rounds of short tasks, and with 64 threads those searches took an eighth of its processor
//! time. So each thread here waits for a ticket, and asks rayon for a task only when it holds one.

use std::{num::NonZeroUsize, sync::Arc};

use parking_lot::{Condvar, Mutex};
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

/// One ticket for each task that has been queued.
#[derive(Debug)]
struct Tickets {
    /// `None` once no more will come.
    count: Mutex<Option<usize>>,
    changed: Condvar,
}

impl Tickets {
    fn issue(&self) {
        if let Some(count) = &mut *self.count.lock() {
            *count += 1;
        }
        self.changed.notify_one();
    }

    /// Waits for a ticket and takes it. Returns false if no more will come.
    fn take(&self) -> bool {
        let mut count = self.count.lock();
        self.changed.wait_while(&mut count, |count| *count == Some(0));
        *count = count.map(|count| count - 1);
        count.is_some()
    }

    fn close(&self) {
        *self.count.lock() = None;
        self.changed.notify_all();
    }
}

/// The threads, which end when this is dropped.
#[derive(Debug)]
pub(crate) struct Workers {
    pool: ThreadPool,
    tickets: Arc<Tickets>,
}

impl Workers {
    /// Starts this many threads.
    pub fn start(threads: NonZeroUsize) -> Result<Self, ThreadPoolBuildError> {
        let tickets = Arc::new(Tickets { count: Mutex::new(Some(0)), changed: Condvar::new() });
        let shared = Arc::clone(&tickets);
        let work = move |_| {
            while shared.take() {
                rayon::yield_now();
            }
        };
        let builder = ThreadPoolBuilder::new().num_threads(threads.get());
        let started = builder.thread_name(|index| format!("core-{index}")).start_handler(work).build();
        let pool = started.inspect_err(|_| tickets.close())?;
        Ok(Self { pool, tickets })
    }

    /// The number of threads.
    pub fn count(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// Calls `task` with each index below `count`, and returns when all calls have. A panic is passed on.
    pub fn run(&self, count: usize, task: &(dyn Fn(usize) + Sync)) {
        self.pool.in_place_scope(|scope| {
            for index in 0..count {
                scope.spawn(move |_| task(index));
                self.tickets.issue();
            }
        });
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.tickets.close();
    }
}

#[cfg(test)]
mod tests {
    use std::{
        panic::{AssertUnwindSafe, catch_unwind},
        sync::{
            Barrier,
            atomic::{AtomicUsize, Ordering},
        },
        thread,
    };

    use super::*;

    fn workers(threads: usize) -> Workers {
        Workers::start(threads.try_into().unwrap()).unwrap()
    }

    fn sum_below(workers: &Workers, count: usize) -> usize {
        let sum = AtomicUsize::new(0);
        workers.run(count, &|index| _ = sum.fetch_add(index, Ordering::Relaxed));
        sum.into_inner()
    }

    #[test]
    fn every_thread_works_at_once() {
        let workers = workers(8);
        let all_there = Barrier::new(8);
        let leaders = AtomicUsize::new(0);
        workers.run(16, &|_| _ = leaders.fetch_add(all_there.wait().is_leader().into(), Ordering::Relaxed));
        assert_eq!(leaders.into_inner(), 2);
    }

    #[test]
    fn no_task_is_lost_among_many_callers() {
        for threads in [1, 2, 16] {
            let workers = workers(threads);
            thread::scope(|callers| {
                for _ in 0..4 {
                    callers.spawn(|| {
                        for count in 1..200 {
                            assert_eq!(sum_below(&workers, count), count * (count - 1) / 2);
                        }
                    });
                }
            });
        }
    }

    #[test]
    fn a_task_may_have_tasks_of_its_own() {
        for threads in [1, 3] {
            let workers = workers(threads);
            workers.run(20, &|_| assert_eq!(sum_below(&workers, 10), 45));
            assert_eq!(sum_below(&workers, 10), 45);
        }
    }

    #[test]
    fn a_panic_reaches_the_caller_and_spares_the_threads() {
        let workers = workers(2);
        assert!(catch_unwind(AssertUnwindSafe(|| workers.run(4, &|_| panic!("a bug")))).is_err());
        assert_eq!(sum_below(&workers, 10), 45);
    }
}
