pub mod watched;

use proverd_engine::{Cancel, Engine, Outcome, Program, reference};
use proverd_processor::{
    Countermeasures, Port, control,
    simulator::{Simulator, build::default_folder},
};

pub const UNPROTECTED: Countermeasures =
    Countermeasures { randomises_coordinates: false, splits_scalars: false, ..Countermeasures::USUAL };

/// Built on first use, where `proverd rtl build` puts it.
pub fn simulator(stall_seed: u64) -> Simulator {
    let built = Simulator::build(&default_folder().unwrap());
    Simulator { stall_seed, ..built.unwrap_or_else(|error| panic!("{error}")) }
}

pub fn run_checked(device: &dyn Engine, program: &Program) -> Outcome {
    let outcome = device.submit(program.clone(), &Cancel::default()).wait().unwrap();
    assert!(reference::matches(program, &outcome.outputs), "the result differs from the reference");
    outcome
}

pub fn cycles(outcome: &Outcome) -> u64 {
    outcome.report.ran.clocked.values().map(|clocked| clocked.cycles).sum()
}

pub fn run_words(port: &mut dyn Port, code: &[u8]) -> Result<(), String> {
    control::attach(port).unwrap();
    run_words_at(port, 0, code)
}

/// It does not attach first, so the run finds the registers as they were.
pub fn run_words_at(port: &mut dyn Port, address: u64, code: &[u8]) -> Result<(), String> {
    port.write_memory(address, code).unwrap();
    control::run(port, 1, address, code.len() as u32 / 8, || Ok(()))
        .map(drop)
        .map_err(|error| error.to_string())
}
