//! The compiler's settings, and the latencies that follow from them.

use crate::isa::{ADDER_LATENCY, DIVIDER_LATENCY, MULTIPLIER_LATENCY, Operation, Unit};

/// The cycles after a unit's latency until a bank has its result.
const WRITE_BACK_CYCLES: u32 = 2;

/// The pipeline to compile for, and how hard to try. The default is the RTL's.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The cycles of the Fp2 multiplier.
    pub multiplier_latency: u32,
    /// The cycles of the Fp2 adder.
    pub adder_latency: u32,
    /// Whether an operand may come straight from a unit, before a bank has it.
    pub forwards: bool,
    /// The number of schedules to try for each routine. With one there is no randomness.
    pub trials: u32,
    /// The seed of the random schedules.
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            multiplier_latency: MULTIPLIER_LATENCY,
            adder_latency: ADDER_LATENCY,
            forwards: true,
            trials: 1000,
            seed: 0,
        }
    }
}

impl Settings {
    /// The cycles from an instruction's issue to that of one which has its result forwarded.
    pub(super) fn latency(&self, operation: Operation) -> u32 {
        match operation.unit() {
            Unit::Adder => self.adder_latency,
            Unit::Multiplier => self.multiplier_latency,
            Unit::Divider => DIVIDER_LATENCY,
        }
    }

    /// The cycles from an instruction's issue to that of one which reads its result from a bank.
    pub(super) fn read_latency(&self, operation: Operation) -> u32 {
        self.latency(operation) + WRITE_BACK_CYCLES
    }

    /// The cycles from an instruction's issue to that of the first one which can use its result.
    pub(super) fn use_latency(&self, operation: Operation) -> u32 {
        if self.forwards { self.latency(operation) } else { self.read_latency(operation) }
    }
}
