//! One pass over the data: its tasks, and the transform of a tile.

use proverd_algebra::{
    lanes::{Lanes, Twiddle},
    prefetch,
};
use proverd_engine::Direction;

use crate::bit_reversal::reverse_bits;

/// One pass, which does the layers of half-sizes `stride`, 2·`stride`, …, `stride`·`rows`/2.
///
/// Lanes hold neighbouring columns. A pass with a stride of one has only one column, so its lanes hold
/// neighbouring blocks.
pub(super) struct Pass<L: Lanes> {
    pub direction: Direction,
    /// The distance between two rows of a tile, in elements.
    pub stride: usize,
    /// The number of elements in a tile.
    pub rows: usize,
    /// The twiddle factors. Those of the tile's layer of half-size h are at h..2h. `None` stands for one.
    pub twiddles: Vec<Option<L::Twiddle>>,
    /// For each group of columns that fills the lanes, a factor for each row. Empty if all are one.
    pub diagonal: Vec<L>,
}

/// The part of a pass that one core does at a time.
pub(super) enum Task<'a, F> {
    /// Whole blocks, at a stride of one.
    Blocks(&'a mut [F]),
    /// The same range of columns from each row of one block.
    Columns { first: usize, rows: Vec<&'a mut [F]> },
}

impl<L: Lanes> Pass<L> {
    /// Cuts the pass into tasks of about `task_len` elements.
    pub fn split<'a>(&self, values: &'a mut [L::Field], task_len: usize) -> Vec<Task<'a, L::Field>> {
        let columns = (task_len / self.rows).max(L::WIDTH);
        if self.stride == 1 {
            return values.chunks_mut(columns * self.rows).map(Task::Blocks).collect();
        }
        let columns = columns.min(self.stride);
        let mut tasks = Vec::new();
        for block in values.chunks_mut(self.rows * self.stride) {
            let mut rows: Vec<_> = block.chunks_mut(self.stride).map(|row| row.chunks_mut(columns)).collect();
            for first in (0..self.stride).step_by(columns) {
                tasks.push(Task::Columns {
                    first,
                    rows: rows.iter_mut().filter_map(Iterator::next).collect(),
                });
            }
        }
        tasks
    }

    /// Transforms every tile of a task.
    pub fn run(&self, task: Task<L::Field>) {
        let mut tile = Vec::with_capacity(self.rows);
        L::enter(
            #[inline(always)]
            || match task {
                Task::Blocks(values) => self.run_blocks(values, &mut tile),
                Task::Columns { first, mut rows } => self.run_columns(first, &mut rows, &mut tile),
            },
        );
    }

    /// The row that goes with a place in the tile, and the other way round. A tile always goes from bit-reversed
    /// order to the natural one, which lets both directions use the butterfly that multiplies first.
    #[inline(always)]
    fn counterpart(&self, index: usize) -> usize {
        match self.direction {
            Direction::Forward => index,
            Direction::Inverse => reverse_bits(index, self.rows),
        }
    }

    #[inline(always)]
    fn run_blocks(&self, values: &mut [L::Field], tile: &mut Vec<L>) {
        tile.resize(self.rows, L::splat(&values[0]));
        for blocks in values.chunks_exact_mut(L::WIDTH * self.rows) {
            for row in 0..self.rows {
                tile[self.counterpart(row)] = L::gather(|lane| &blocks[lane * self.rows + row]);
            }
            self.transform(tile, &self.diagonal);
            for row in 0..self.rows {
                tile[self.counterpart(row)].scatter(|lane, value| blocks[lane * self.rows + row] = value);
            }
        }
    }

    #[inline(always)]
    fn run_columns(&self, first: usize, rows: &mut [&mut [L::Field]], tile: &mut Vec<L>) {
        /// How many rows ahead of their use the elements are fetched.
        const LOOKAHEAD: usize = 4;

        tile.resize(self.rows, L::splat(&rows[0][0]));
        for column in (0..rows[0].len()).step_by(L::WIDTH) {
            let columns = column..column + L::WIDTH;
            for row in 0..self.rows {
                prefetch(&rows[(row + LOOKAHEAD) & (self.rows - 1)][columns.clone()]);
                let part = &rows[row][columns.clone()];
                tile[self.counterpart(row)] = L::gather(|lane| &part[lane]);
            }
            let group = (first + column) / L::WIDTH;
            self.transform(tile, &self.diagonal[group * self.rows..][..self.rows]);
            for row in 0..self.rows {
                prefetch(&rows[(row + LOOKAHEAD) & (self.rows - 1)][columns.clone()]);
                let part = &mut rows[row][columns.clone()];
                tile[self.counterpart(row)].scatter(|lane, value| part[lane] = value);
            }
        }
    }

    /// Transforms one tile, with its diagonal. It takes reduced values, and leaves them so.
    #[inline(never)]
    fn transform(&self, tile: &mut [L], diagonal: &[L]) {
        L::enter(
            #[inline(always)]
            || {
                if self.direction == Direction::Forward {
                    for (value, factor) in tile.iter_mut().zip(diagonal) {
                        *value = value.raw_mul(factor);
                    }
                }
                self.butterflies(tile);
                for value in &mut *tile {
                    *value = value.reduced_vartime();
                }
                if self.direction == Direction::Inverse {
                    for (row, factor) in diagonal.iter().enumerate() {
                        let value = &mut tile[self.counterpart(row)];
                        *value = value.raw_mul(factor).minus_vartime([]);
                    }
                }
            },
        );
    }

    /// The layers of one tile. Takes values below 1.5p, and leaves lazy values. Each of at most ten layers adds 2p,
    /// so they stay below 22p.
    #[inline(always)]
    fn butterflies(&self, tile: &mut [L]) {
        for half in (0..tile.len().ilog2()).map(|layer| 1 << layer) {
            for block in tile.chunks_exact_mut(2 * half) {
                let (low, high) = block.split_at_mut(half);
                for ((a, b), twiddle) in low.iter_mut().zip(high).zip(&self.twiddles[half..]) {
                    (*a, *b) = match twiddle {
                        Some(twiddle) => a.lazy_sum_and_difference(&twiddle.times(b)),
                        None if half == 1 => a.lazy_sum_and_difference(b),
                        None => a.lazy_sum_and_difference(&b.reduced_vartime()),
                    };
                }
            }
        }
    }
}
