//! What the tests share: simulators, and ways to run programs and bare L1 code on them.

pub mod sums;
pub mod watched;

use std::path::{Path, PathBuf};

use proverd_engine::{Cancel, Engine, EngineError, Outcome, Program, reference};
use proverd_processor::{
    Countermeasures, Port, control,
    isa::WORD_BYTES,
    simulator::{
        Simulator,
        build::{Recipe, default_folder},
    },
};
use rand::{SeedableRng, rngs::StdRng};

/// No countermeasure that can be switched off.
pub const UNPROTECTED: Countermeasures =
    Countermeasures { randomises_coordinates: false, splits_scalars: false, ..Countermeasures::USUAL };
/// The largest relative error that the cycle model may have.
pub const MODEL_TOLERANCE: f64 = 0.05;

/// A generator that gives the same values in every run.
pub fn seeded(seed: u64) -> StdRng {
    StdRng::seed_from_u64(seed)
}

/// The usual simulator, whose memory stalls at random unless the seed is 0.
///
/// It is built on first use, where `proverd rtl build` puts it.
pub fn simulator(stall_seed: u64) -> Simulator {
    let built = Simulator::build(&default_folder().unwrap());
    Simulator { stall_seed, ..built.unwrap_or_else(|error| panic!("{error}")) }
}

/// Builds a program that only the tests use, under Cargo's target folder, and gives its path.
pub fn build(recipe: &Recipe) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    recipe.build(folder).unwrap_or_else(|error| panic!("{error}"))
}

/// Runs a program, and asserts that its outputs are the reference's.
pub fn run_checked(device: &dyn Engine, program: &Program) -> Outcome {
    let outcome = device.submit(program.clone(), &Cancel::default()).wait().unwrap();
    assert!(reference::matches(program, &outcome.outputs), "the result differs from the reference");
    outcome
}

/// The cycles that the RTL counted for a whole program.
pub fn cycles(outcome: &Outcome) -> u64 {
    outcome.report.ran.clocked.values().map(|clocked| clocked.cycles).sum()
}

/// How far the model is above the RTL's count, as a fraction of that count.
pub fn model_error(modelled: u64, counted: u64) -> f64 {
    modelled as f64 / counted as f64 - 1.0
}

/// Attaches to a processor, runs L1 code on its first core, and gives the cycles.
pub fn run_code(port: &mut dyn Port, code: &[u8]) -> Result<u64, EngineError> {
    control::attach(port).unwrap();
    run_code_at(port, 0, code)
}

/// Runs L1 code from this address. It does not attach first, so the run finds the registers as they were.
pub fn run_code_at(port: &mut dyn Port, address: u64, code: &[u8]) -> Result<u64, EngineError> {
    port.write_memory(address, code).unwrap();
    let words = code.len() as u32 / WORD_BYTES as u32;
    let clocked = control::run(port, 1, address, words, || Ok(()))?;
    Ok(clocked.cycles)
}
