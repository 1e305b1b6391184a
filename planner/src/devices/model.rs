//! One interface over the models of all kinds of device.

use std::time::Duration;

use proverd_engine::Program;

use super::{cpu::Cpu, processor::Processor, tpu::Tpu, work::Work};

/// A device's costs and its memory.
pub enum Model {
    /// The host's CPU, or a worker's.
    Cpu(Cpu),
    /// A card of the crypto-processor.
    Processor(Processor),
    /// A tensor device.
    Tpu(Tpu),
}

impl Model {
    /// Its kind and its size, for a report.
    pub fn describe(&self) -> String {
        let counted = |count: f64, what| format!("{count} {what}{}", if count == 1.0 { "" } else { "s" });
        match self {
            Self::Cpu(cpu) => format!("CPU, {}", counted(cpu.cores.into(), "core")),
            Self::Processor(card) => {
                format!("processor, {} at {} MHz", counted(card.cores.into(), "core"), card.megahertz())
            }
            Self::Tpu(tpu) => format!("TPU, {}", counted(tpu.chips, "chip")),
        }
    }

    /// Returns the estimate that its driver would give the pool, and what the program really takes.
    ///
    /// Returns `None` if the device cannot run it. `wide_share` is the share of its MSMs' scalars that are
    /// neither 0 nor 1.
    pub fn cost(&self, program: &Program, wide_share: f64) -> Option<(Duration, Work)> {
        if self.room().is_some_and(|bytes| program.buffer_bytes() > bytes) {
            return None;
        }
        let (estimate, work) = match self {
            Self::Cpu(cpu) => {
                // The pool cannot see a witness's values.
                let estimate = cpu.work(program, 1.0).time.seconds() / f64::from(cpu.cores);
                (estimate, cpu.work(program, wide_share))
            }
            Self::Processor(processor) => {
                let estimate = processor.estimate(program)?;
                (estimate, Work { time: processor.time(program), width: 1.0 })
            }
            Self::Tpu(tpu) => {
                let time = tpu.time(program)?;
                (time.seconds(), Work { time, width: 1.0 })
            }
        };
        Some((Duration::from_secs_f64(estimate), work))
    }

    /// The bytes of buffers that it can hold, if it has a memory of its own.
    pub fn room(&self) -> Option<u64> {
        match self {
            Self::Cpu(_) => None,
            Self::Processor(processor) => processor.room(),
            Self::Tpu(tpu) => Some(tpu.room()),
        }
    }

    /// The bytes of keys that it can keep resident, if it has a memory of its own.
    pub fn room_for_keys(&self) -> Option<u64> {
        if let Self::Tpu(tpu) = self { Some(tpu.room_for_keys()) } else { self.room() }
    }

    /// The cores that programs share, if it is a CPU.
    pub fn cores(&self) -> Option<u32> {
        if let Self::Cpu(cpu) = self { Some(cpu.cores) } else { None }
    }
}
