//! The CPU device: tuned kernels behind the engine's operators.
//!
//! This crate is a part of `proverd`; its Rust interface is not stable.
#![doc(hidden)]

mod allocator;
mod cost;
mod interpreter;
mod msm;
mod ntt;
mod pairing;
mod prefetch;
mod secret;
mod vector;

use std::time::{Duration, Instant};

use proverd_algebra::{Curve, lanes::Isa};
use proverd_engine::{
    Cancel, Cores, Device, DeviceInfo, DeviceKind, Engine, Operator, Outcome, Pending, Program, Ran, Report,
};

pub use allocator::Allocator;

/// A program modelled at less than this on one core runs on its own thread. The operating system
/// then shares a core with it at once, where the workers' queue would put it behind a large proof.
const INLINE_BELOW: Duration = Duration::from_millis(4);

pub struct Cpu {
    cores: Cores,
    isa: Isa,
}

impl Cpu {
    pub fn new(cores: Cores, isa: Isa) -> Self {
        Self { cores, isa }
    }
}

/// Where a kernel runs, and when it must stop.
struct Context {
    cores: Cores,
    cancel: Cancel,
    isa: Isa,
}

impl Engine for Cpu {
    fn submit(&self, program: Program, cancel: &Cancel) -> Pending {
        let is_serial = program.is_serial();
        let is_inline = is_serial || cost::on_one_core(&program, self.isa) < INLINE_BELOW;
        let cores = if is_inline { Cores::inline() } else { self.cores.clone() };
        let context = Context { cores, cancel: cancel.clone(), isa: self.isa };
        let run = move || {
            let (start, ran) = (Instant::now(), Ran::all_on(DeviceKind::Cpu, &program));
            let outputs = interpreter::run(&context, program)?;
            Ok(Outcome { outputs, report: Report { elapsed: start.elapsed(), ..Report::of(ran) } })
        };
        if is_serial { Pending::new(run) } else { Pending::spawn(run) }
    }
}

impl Device for Cpu {
    fn info(&self) -> DeviceInfo {
        let threads = self.cores.count();
        let description =
            format!("{threads} thread{}, {} arithmetic", if threads == 1 { "" } else { "s" }, self.isa);
        DeviceInfo { kind: DeviceKind::Cpu, description, memory_bytes: None }
    }

    fn supports(&self, curve: Curve, operator: Operator) -> bool {
        operator.exists_on(curve)
    }

    fn cost(&self, program: &Program) -> Duration {
        cost::on_one_core(program, self.isa) / if program.is_serial() { 1 } else { self.cores.count() as u32 }
    }
}
