//! The CPU as an engine and a device: which thread runs a program, and what it costs.

use std::time::{Duration, Instant};

use proverd_algebra::{Curve, lanes::Isa};
use proverd_engine::{
    Cancel, Cores, Device, DeviceInfo, DeviceKind, Engine, Operator, Outcome, Pending, Program, Ran, Report,
};

use crate::{context::Context, cost, interpreter};

/// A program modelled at less than this on one core runs on its own thread. The operating system
/// then shares a core with it at once, where the workers' queue would put it behind a large proof.
const INLINE_BELOW: Duration = Duration::from_millis(4);

/// The device that runs programs on this machine's cores. It supports every operator that a curve has.
pub struct Cpu {
    cores: Cores,
    isa: Isa,
}

impl Cpu {
    /// A device that spreads its work over `cores`, with the arithmetic of `isa`.
    pub fn new(cores: Cores, isa: Isa) -> Self {
        Self { cores, isa }
    }
}

impl Engine for Cpu {
    fn submit(&self, program: Program, cancel: &Cancel) -> Pending {
        let is_serial = program.is_serial();
        let is_inline = is_serial || cost::on_one_core(&program, self.isa) < INLINE_BELOW;
        let cores = if is_inline { Cores::inline() } else { self.cores.clone() };
        let context = Context { cores, cancel: cancel.clone(), isa: self.isa };
        let run = move || {
            let start = Instant::now();
            let ran = Ran::all_on(DeviceKind::Cpu, &program);
            let outputs = interpreter::run(&context, program)?;
            let report = Report { elapsed: start.elapsed(), ..Report::of(ran) };
            Ok(Outcome { outputs, report })
        };
        if is_serial { Pending::new(run) } else { Pending::spawn(run) }
    }
}

impl Device for Cpu {
    fn info(&self) -> DeviceInfo {
        let threads = self.cores.count();
        let plural = if threads == 1 { "" } else { "s" };
        let description = format!("{threads} thread{plural}, {} arithmetic", self.isa);
        DeviceInfo { kind: DeviceKind::Cpu, description, memory_bytes: None }
    }

    fn supports(&self, curve: Curve, operator: Operator) -> bool {
        operator.exists_on(curve)
    }

    fn cost(&self, program: &Program) -> Duration {
        let threads = if program.is_serial() { 1 } else { self.cores.count() as u32 };
        cost::on_one_core(program, self.isa) / threads
    }
}
