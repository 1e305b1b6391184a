//! The latencies, in cycles, that the models of all three engines share.

use crate::isa::FIELD_SLOTS;

/// The cycles from asking for a beat until it is used.
pub const READ_LATENCY: f64 = 48.0;
/// The cycles from sending the last beat until its write is acknowledged.
pub const WRITE_LATENCY: f64 = 49.0;
/// The cycles from giving a PE its operands until it has their product.
pub const PE_LATENCY: f64 = 24.0;
/// The cycles that the controller takes for an instruction.
pub const INSTRUCTION: f64 = 5.0;

/// The cycles to read some beats while nothing else runs, with the instructions around that.
pub fn fetch(beats: u32) -> f64 {
    READ_LATENCY + f64::from(beats) + INSTRUCTION
}

/// The cycles before any work: fetching an L1 program of this many beats, and then the field's constants.
/// A step also sets a few registers first.
pub fn start_up(code_beats: u32) -> f64 {
    fetch(code_beats) + fetch(FIELD_SLOTS) + 2.0 * INSTRUCTION
}
