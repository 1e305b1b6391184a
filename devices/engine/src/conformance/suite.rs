//! Running one case on a device, and keeping the score.

use proverd_algebra::PairingCurve;
use rand::{SeedableRng, rngs::StdRng};

use crate::{
    builder::ProgramBuilder, cancel::Cancel, device::Device, error::EngineError, program::Program, reference,
    report::Ran,
};

/// Every run has the same cases, so that a failure can be repeated.
const SEED: u64 = 7;

/// One run of the suite on one device.
pub(super) struct Suite<'a> {
    device: &'a dyn Device,
    /// Vectors have up to about 2^`max_log_len` elements.
    pub max_log_len: u32,
    pub rng: StdRng,
    cases_run: usize,
    failures: Vec<String>,
}

impl<'a> Suite<'a> {
    /// A suite for one device, with vectors of up to 2^`max_log_len` elements.
    pub fn new(device: &'a dyn Device, max_log_len: u32) -> Self {
        Self { device, max_log_len, rng: StdRng::seed_from_u64(SEED), cases_run: 0, failures: Vec::new() }
    }

    /// Runs a program and notes any failure, unless the device lacks one of its operators.
    pub fn case<E: PairingCurve>(&mut self, name: String, builder: ProgramBuilder<E>) {
        let program = builder.finish();
        if !program.operators().all(|operator| self.device.supports(E::CURVE, operator)) {
            return;
        }
        self.cases_run += 1;
        if let Err(problem) = self.run(&program) {
            self.failures.push(format!("{} {name}: {problem}", E::CURVE));
        }
    }

    /// Submits the program twice, cancelled and not, and says what the device got wrong.
    fn run(&self, program: &Program) -> Result<(), String> {
        let cancelled = Cancel::default();
        cancelled.cancel();
        let when_cancelled = self.device.submit(program.clone(), &cancelled).wait();
        let result = self.device.submit(program.clone(), &Cancel::default()).wait();
        let outcome = result.map_err(|error| error.to_string())?;
        if !reference::matches(program, &outcome.outputs) {
            return Err("wrong result".into());
        }
        if outcome.report.ran.kinds != Ran::all_on(self.device.info().kind, program).kinds {
            return Err("wrong report".into());
        }
        if !matches!(when_cancelled, Err(EngineError::Cancelled(_))) {
            return Err("ran although cancelled".into());
        }
        Ok(())
    }

    /// The number of cases run, or the names of those that failed.
    pub fn finish(self) -> Result<usize, Vec<String>> {
        if self.failures.is_empty() { Ok(self.cases_run) } else { Err(self.failures) }
    }
}
