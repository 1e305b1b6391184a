//! The worker threads on the host's cores.

use std::{num::NonZeroUsize, sync::Arc};

use parking_lot::Mutex;
use rayon::ThreadPoolBuildError;

use crate::{
    cancel::{Cancel, Cancelled},
    workers::Workers,
};

/// Several tasks for each core even out the cores' speeds.
const TASKS_PER_CORE: usize = 4;
/// Tasks are made shorter than this only to give each core one.
const PREFERRED_CHUNK_LEN: usize = 1 << 13;
/// A shorter task is not worth its hand-over to another thread.
const MIN_CHUNK_LEN: usize = 1 << 11;
/// A longer task could not be cancelled soon.
const MAX_CHUNK_LEN: usize = 1 << 16;

/// Worker threads that all jobs share, one for each core that the process may use.
///
/// Tasks are queued first in, first out, by a caller that is not itself a worker, and they never
/// wait for one another. So no job gets stuck beneath another on a worker's stack, and the gaps in
/// one job are filled by the next.
#[derive(Clone, Debug)]
pub struct Cores(Option<Arc<Workers>>);

impl Cores {
    /// Starts this many worker threads.
    pub fn new(threads: NonZeroUsize) -> Result<Self, ThreadPoolBuildError> {
        Ok(Self(Some(Arc::new(Workers::start(threads)?))))
    }

    /// Runs every task on the calling thread, so that small work need not queue behind large.
    pub fn inline() -> Self {
        Self(None)
    }

    /// The number of tasks that can run at once.
    pub fn count(&self) -> usize {
        self.0.as_ref().map_or(1, |workers| workers.count())
    }

    /// A task length for `len` items: a few tasks for each core, each worth its hand-over and short
    /// enough to be cancelled soon.
    pub fn chunk_len(&self, len: usize) -> usize {
        let one_each = len.div_ceil(self.count());
        let wanted = one_each.div_ceil(TASKS_PER_CORE).max(PREFERRED_CHUNK_LEN).min(one_each);
        wanted.next_power_of_two().clamp(MIN_CHUNK_LEN, MAX_CHUNK_LEN)
    }

    /// Calls `task` on each item, and returns the results in order.
    pub fn map<T: Send, R: Send>(
        &self,
        cancel: &Cancel,
        items: impl IntoIterator<Item = T>,
        task: impl Fn(T) -> R + Sync,
    ) -> Result<Vec<R>, Cancelled> {
        let slots: Vec<_> = items.into_iter().map(|item| Mutex::new((Some(item), None))).collect();
        let run = |index: usize| {
            let (item, result) = &mut *slots[index].lock();
            if cancel.check().is_ok() {
                *result = item.take().map(&task);
            }
        };
        match &self.0 {
            Some(workers) if slots.len() > 1 => workers.run(slots.len(), &run),
            _ => (0..slots.len()).for_each(run),
        }
        slots.into_iter().map(|slot| slot.into_inner().1.ok_or(Cancelled)).collect()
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
