//! The sorted scalars in the device's memory, where several MSMs read them.

use std::io;

use super::{
    chip::Chip,
    memory::{Block, Memory},
    scalars::{ScalarList, SortedScalars},
    transfer,
};
use crate::{isa::PACK_BLOCK, layout::SCALAR_BYTES};

/// Where both lists of scalars lie.
pub struct SentScalars {
    /// The room for the L1 programs that zero it, and then the lists.
    pub block: Block,
    pub short_address: u64,
    pub long_address: u64,
    /// Whether a program with secrets has read them.
    pub is_secret: bool,
}

/// The room for a list. Packing reads whole blocks.
fn room(list: &ScalarList) -> u64 {
    (list.values.len() as u64).next_multiple_of(PACK_BLOCK.into()) * SCALAR_BYTES
}

impl SentScalars {
    /// Allocates the room for both lists, or gives `None` if they do not fit.
    pub fn allocate(sorted: &SortedScalars, chip: &Chip, memory: &mut Memory) -> Option<Self> {
        let block = memory.allocate_top(chip.l1_bytes() + room(&sorted.short) + room(&sorted.long))?;
        let short_address = block.address + chip.l1_bytes();
        let long_address = short_address + room(&sorted.short);
        Some(Self { block, short_address, long_address, is_secret: false })
    }

    /// Writes both lists.
    pub fn write(&self, sorted: &SortedScalars, chip: &mut Chip) -> io::Result<()> {
        transfer::write_integers(chip.port(), self.short_address, &sorted.short.values)?;
        transfer::write_integers(chip.port(), self.long_address, &sorted.long.values)
    }
}
