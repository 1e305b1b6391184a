//! The crypto-processor: its own cycle model at a stated clock, slowed where its memory cannot keep up.

use std::path::Path;

use proverd_engine::{Device, Link, Op, Program};
use proverd_processor::{fpga::Card, isa::BEAT_BYTES, model};

use super::work::{GIBI, GIGA};
use crate::{
    big_t::{Time, Unit},
    file::ProcessorEntry,
};

const BUTTERFLIES_PER_CYCLE: f64 = 8.0;
const STAGES_PER_PASS: f64 = 8.0;

/// What one step asks of the card.
struct Demand {
    /// The unit that computes it.
    unit: Unit,
    busy_cycles: f64,
    /// The bytes that it reads from memory.
    read: f64,
    /// The bytes that it writes to memory.
    written: f64,
}

/// The model of one card.
pub struct Processor {
    /// A card that is never opened. It only says what the device supports and how much it holds.
    card: proverd_processor::Processor<Card>,
    /// The cores of the card's processor.
    pub cores: u32,
    hertz: f64,
    bytes_per_second: f64,
}

impl Processor {
    /// Takes what a table states. A memory whose speed is not stated always keeps up.
    pub fn new(entry: &ProcessorEntry) -> Self {
        let memory = entry.memory_gib.map_or(Card::USUAL_MEMORY, |size| (size.0 * GIBI) as u64);
        Self {
            card: proverd_processor::Processor::new(Card::at(Path::new(""), memory)),
            cores: entry.cores.map_or(1, |cores| cores.0 as u32),
            hertz: entry.clock_mhz.0 * 1e6,
            bytes_per_second: entry.memory_gb_per_second.map_or(f64::INFINITY, |rate| rate.0 * GIGA),
        }
    }

    /// The rate of its clock.
    pub fn megahertz(&self) -> f64 {
        self.hertz / 1e6
    }

    /// The link that the driver assumes of a card.
    pub fn usual_link(&self) -> Link {
        self.card.link()
    }

    /// The bytes of buffers that it can hold.
    pub fn room(&self) -> Option<u64> {
        self.card.info().memory_bytes
    }

    /// Returns the seconds that the driver would quote, or `None` if the card lacks an operator.
    pub fn estimate(&self, program: &Program) -> Option<f64> {
        let is_supported = program.operators().all(|operator| self.card.supports(program.curve(), operator));
        is_supported.then(|| model::cycles_on(program, self.cores) as f64 / self.hertz)
    }

    /// Returns a program's time, with the waits for memory.
    pub fn time(&self, program: &Program) -> Time {
        let steps = program.steps();
        let cycles_before = |end: usize| {
            let outputs = program.outputs().iter().copied().filter(|&id| id < end).collect();
            let start = Program::from_parts(program.curve(), steps[..end].to_vec(), outputs);
            model::cycles_on(&start.expect("the start of a program is a program"), self.cores) as f64
        };
        let totals = Vec::from_iter((0..=steps.len()).map(cycles_before));
        let computed = (0..steps.len()).filter(|&id| steps[id].operator().is_some());
        let running: Time = computed.map(|id| self.step(program, id, totals[id + 1] - totals[id])).sum();
        // The card itself then overwrites all that derives from the witness.
        let wiped: u64 =
            (0..steps.len()).filter(|&id| !steps[id].is_resident).map(|id| program.bytes_of(id)).sum();
        running + Time::on(Unit::Dram, self.memory_span(0.0, wiped as f64))
    }

    /// The seconds that moving so many bytes takes.
    fn memory_span(&self, read: f64, written: f64) -> f64 {
        // The port moves a beat each way in a cycle.
        let at_the_port = read.max(written) / (BEAT_BYTES as f64 * self.hertz);
        let in_memory = (read + written) / self.bytes_per_second;
        at_the_port.max(in_memory)
    }

    /// The time of one step, for which the cycle model counts `cycles`.
    fn step(&self, program: &Program, id: usize, cycles: f64) -> Time {
        let step = &program.steps()[id];
        let bytes = |id| program.bytes_of(id) as f64;
        let len = step.len as f64;
        let Demand { unit, busy_cycles, read, written } = match step.op {
            Op::Ntt { .. } => {
                let swept = (len.log2() / STAGES_PER_PASS).ceil() * bytes(id);
                let busy_cycles = len / 2.0 * len.log2() / BUTTERFLIES_PER_CYCLE;
                Demand { unit: Unit::Pes, busy_cycles, read: swept, written: swept }
            }
            Op::Msm { bases, scalars } => {
                let passes = model::msm_passes(program, id, self.cores);
                let read = passes as f64 * (bytes(bases) + bytes(scalars));
                Demand { unit: Unit::Pes, busy_cycles: cycles, read, written: bytes(scalars) }
            }
            Op::Window { .. } | Op::RotateLeft { .. } => {
                Demand { unit: Unit::Copies, busy_cycles: cycles, read: bytes(id), written: bytes(id) }
            }
            _ => {
                let read = step.op.operands().into_iter().map(bytes).sum();
                Demand { unit: Unit::Pes, busy_cycles: len / BUTTERFLIES_PER_CYCLE, read, written: bytes(id) }
            }
        };
        let memory = self.memory_span(read, written);
        let bound = if busy_cycles / self.hertz >= memory { unit } else { Unit::Dram };
        Time::on(bound, memory.max(cycles / self.hertz))
    }
}
