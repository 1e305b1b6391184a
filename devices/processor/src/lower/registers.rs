//! What each L1 register holds in the lowered code. The assembler takes its loop counters from the top ones.

use crate::isa::Register;

/// The address of the first operand.
pub const SOURCE: Register = Register(0);
/// The address of the second operand.
pub const SECOND_SOURCE: Register = Register(1);
/// The address of the result.
pub const TARGET: Register = Register(2);
/// The number of terms in an MSM.
pub const TERM_COUNT: Register = Register(3);
/// The bit of the scalars at which an MSM's current pass starts.
pub const LOWEST_BIT: Register = Register(4);
/// The cycles to which an MSM is padded.
pub const PAD_PERIOD: Register = Register(5);
/// The number of blocks that are packed.
pub const BLOCK_COUNT: Register = Register(6);
/// The address of the constants that are being loaded into slots.
pub const CONSTANTS: Register = Register(7);
