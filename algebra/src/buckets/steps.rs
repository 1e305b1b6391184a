//! The entries of a batch of runs, in the order in which they are added.

use std::ops::Range;

use super::{entry::Entry, sort::Run};
use crate::prefetch::prefetch;

/// The entries of a batch of runs, regrouped by step. Step s has the s-th entry of every run that has one. Runs are
/// sorted by length, so these are always the first runs.
///
/// The runs lie far apart, and going back to each of them in every step would miss the cache.
#[derive(Default)]
pub(super) struct Steps {
    pub entries: Vec<Entry>,
    /// Where each step starts, and at last where all end.
    bounds: Vec<usize>,
}

impl Steps {
    /// Regroups the entries of `runs`, of which there must be at least one.
    pub fn fill(&mut self, runs: &[Run], entries: &[Entry]) {
        /// How many runs ahead of their use the entries are fetched.
        const LOOKAHEAD: usize = 8;

        let mut total = 0;
        self.bounds.clear();
        self.bounds.push(total);
        for step in 0..runs[0].len {
            total += runs.partition_point(|run| run.len > step);
            self.bounds.push(total);
        }
        self.entries.resize(total, Entry::default());

        let entries_of = |run: &Run| &entries[run.start as usize..][..run.len as usize];
        let places = &mut self.entries[..];
        for (index, run) in runs.iter().enumerate() {
            if let Some(ahead) = runs.get(index + LOOKAHEAD) {
                prefetch(entries_of(ahead));
            }
            for (start, entry) in self.bounds.iter().zip(entries_of(run)) {
                places[start + index] = *entry;
            }
        }
    }

    /// Each step's part of the entries.
    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.bounds.windows(2).map(|pair| pair[0]..pair[1])
    }
}
