//! The passes of the four-step NTT, which is applied again to its own rows above 2^16. The result is in natural order.
//!
//! Before a pass there are L transforms left, each of M·S values, and value r·S + s of transform k lies at
//! k + L·(s + S·r). The pass transforms over r, eight columns (k, s) to a tile, multiplies output q by ω^(L·q·s), and
//! stores it at k + L·(q + M·s): value s of the next pass's transform k + L·q. So every access covers at least eight
//! neighbours, and only the first pass, where L is 1, transposes.

use proverd_engine::Direction;

use crate::isa::{LOG_TILE_ROWS, TILE_COLUMNS, Table, Twiddle};

/// The logarithm of the columns in a tile.
pub const LOG_COLUMNS: u32 = TILE_COLUMNS.ilog2();
/// The rows that the storer needs in the first pass, to advance its twiddles from one column to the next.
const MIN_FIRST_LOG_ROWS: u32 = 6;

/// One sweep of an NTT over all of its values.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    /// The logarithm of L: the stages that earlier passes have done.
    pub stages_before: u32,
    /// The logarithm of M: the stages of this pass.
    pub log_rows: u32,
    /// The logarithm of S: the stages that are left to later passes.
    pub stages_after: u32,
    /// What the pass's stores multiply by.
    pub twiddle: Twiddle,
}

impl Pass {
    /// Whether this is the first pass, where L is 1.
    pub fn is_first(self) -> bool {
        self.stages_before == 0
    }

    /// The logarithm of L·S, the number of columns that the pass transforms.
    pub fn log_columns(self) -> u32 {
        self.stages_before + self.stages_after
    }

    /// Whether this pass is the whole transform, in one column of one tile.
    pub fn is_whole(self) -> bool {
        self.log_columns() == 0
    }

    /// The number of tiles that the pass takes.
    pub fn tiles(self) -> u64 {
        1 << self.log_columns().saturating_sub(LOG_COLUMNS)
    }

    /// The scalars in each tile.
    pub fn tile_len(self) -> u32 {
        let columns = if self.is_whole() { 1 } else { TILE_COLUMNS };
        columns << self.log_rows
    }

    /// The on-chip tables that the pass reads.
    pub fn tables(self) -> &'static [Table] {
        match self.twiddle {
            Twiddle::None => &[Table::Roots],
            Twiddle::Apply => &[Table::Roots, Table::Twiddles],
            Twiddle::Advance => &[Table::Roots, Table::Twiddles, Table::Steps],
        }
    }
}

/// The fewest passes for a transform of 2^`log_len` values, with the stages spread evenly. One value needs none.
pub fn passes(log_len: u32, direction: Direction, on_coset: bool) -> Vec<Pass> {
    let count = log_len.div_ceil(LOG_TILE_ROWS);
    let mut passes = Vec::with_capacity(count as usize);
    let mut stages_before = 0;
    for index in 0..count {
        let mut log_rows = (log_len - stages_before).div_ceil(count - index);
        if index == 0 && count > 1 {
            log_rows = log_rows.max(MIN_FIRST_LOG_ROWS);
        }
        let stages_after = log_len - stages_before - log_rows;
        let twiddle = if stages_after > 0 {
            Twiddle::Advance
        } else if direction == Direction::Inverse && (on_coset || index == 0) {
            Twiddle::Apply
        } else {
            Twiddle::None
        };
        passes.push(Pass { stages_before, log_rows, stages_after, twiddle });
        stages_before += log_rows;
    }
    passes
}
