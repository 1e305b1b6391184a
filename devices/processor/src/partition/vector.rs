//! The tiles in which element-wise operations take their scalars.

use crate::isa::{LOG_TILE_ROWS, TILE_COLUMNS};

/// The scalars in a full tile.
pub const TILE: u32 = TILE_COLUMNS << LOG_TILE_ROWS;
/// The most scalars that one operand has in a tile, since the two operands of an operation share it.
pub const HALF_TILE: u32 = TILE / 2;
