//! The latencies, in cycles, that the models of all three engines share.

use crate::isa::FIELD_SLOTS;

/// The cycles from asking for a beat until it is used.
pub const READ_LATENCY: f64 = 45.0;
/// The cycles from sending the last beat until its write is acknowledged.
pub const WRITE_LATENCY: f64 = 45.0;
/// The cycles from giving a PE its operands until it has their product.
pub const PE_LATENCY: f64 = 18.0;

/// The cycles to read some beats while nothing else runs, with the instructions around that.
pub fn fetch(beats: u32) -> f64 {
    READ_LATENCY + f64::from(beats) + 3.0
}

/// The cycles before any work: fetching an L1 program of this many beats, and then the field's constants.
pub fn start_up(code_beats: u32) -> f64 {
    fetch(code_beats) + fetch(FIELD_SLOTS)
}
