//! The host's cores, and the signal that stops work on them.

use std::{
    num::NonZeroUsize,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

/// Asks work to stop. Clones share the signal.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the work was cancelled")]
pub struct Cancelled;

pub struct CancelOnDrop(Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Cancel {
    #[must_use]
    pub fn on_drop(&self) -> CancelOnDrop {
        CancelOnDrop(self.clone())
    }

    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    #[inline]
    pub fn check(&self) -> Result<(), Cancelled> {
        if self.0.load(Ordering::Relaxed) { Err(Cancelled) } else { Ok(()) }
    }
}

/// Worker threads that all jobs share, one for each core that the process may use.
///
/// Tasks are queued first in, first out, by a caller that is not itself a worker, and they never
/// wait for one another. So no job gets stuck beneath another on a worker's stack, and the gaps in
/// one job are filled by the next.
#[derive(Clone, Debug)]
pub struct Cores(Option<Arc<ThreadPool>>);

impl Cores {
    pub fn new(threads: NonZeroUsize) -> Result<Self, ThreadPoolBuildError> {
        let builder = ThreadPoolBuilder::new().num_threads(threads.get());
        Ok(Self(Some(Arc::new(builder.thread_name(|i| format!("core-{i}")).build()?))))
    }

    /// Runs every task on the calling thread, so that small work need not queue behind large.
    pub fn inline() -> Self {
        Self(None)
    }

    pub fn count(&self) -> usize {
        self.0.as_ref().map_or(1, |pool| pool.current_num_threads())
    }

    /// A task length for `len` items: a few tasks for each core, each worth its hand-over and short
    /// enough to be cancelled soon.
    pub fn chunk_len(&self, len: usize) -> usize {
        len.div_ceil(4 * self.count()).next_power_of_two().clamp(1 << 11, 1 << 16)
    }

    /// Calls `task` on each item, and returns the results in order.
    pub fn map<T: Send, R: Send>(
        &self,
        cancel: &Cancel,
        items: impl IntoIterator<Item = T>,
        task: impl Fn(T) -> R + Sync,
    ) -> Result<Vec<R>, Cancelled> {
        let mut slots: Vec<(Option<T>, Option<R>)> =
            items.into_iter().map(|item| (Some(item), None)).collect();
        let run = |(item, result): &mut (Option<T>, Option<R>)| {
            *result = item.take().filter(|_| cancel.check().is_ok()).map(&task);
        };
        match &self.0 {
            Some(pool) if slots.len() > 1 => pool.in_place_scope(|scope| {
                for slot in &mut slots {
                    scope.spawn(|_| run(slot));
                }
            }),
            _ => slots.iter_mut().for_each(run),
        }
        slots.into_iter().map(|(_, result)| result.ok_or(Cancelled)).collect()
    }

    /// Calls `task` on consecutive chunks of `values`, with the index at which each starts.
    pub fn map_chunks<T: Send, R: Send>(
        &self,
        cancel: &Cancel,
        values: &mut [T],
        task: impl Fn(usize, &mut [T]) -> R + Sync,
    ) -> Result<Vec<R>, Cancelled> {
        let len = self.chunk_len(values.len());
        self.map(cancel, values.chunks_mut(len).enumerate(), |(i, chunk)| task(i * len, chunk))
    }
}
