//! `proverd rtl`: the crypto-processor's simulator and compiler.

use clap::{Args, Subcommand, value_parser};
use proverd_engine::Curve;
use proverd_processor::{
    compiler::{CompileError, Microcode, Settings, listing},
    simulator::{Simulator, build::BuildError},
};
use serde_json::json;
use tokio::task::spawn_blocking;

use crate::{
    cli::{fault::system_fault, options::Options, print, progress},
    devices::cache_folder,
    problem::{Problem, Result},
};

/// The subcommands of `rtl`.
#[derive(Subcommand)]
pub enum RtlCommand {
    /// Build it with Verilator, for --device rtl, and print its path
    Build,
    /// Compile the pairing for a pipeline, check it, and print each routine's cycles
    Schedule(Schedule),
}

/// The arguments of `rtl schedule`.
#[derive(Args)]
pub struct Schedule {
    /// The latency of the Fp2 multiplier
    #[arg(long, value_name = "CYCLES", default_value_t = Settings::default().multiplier_latency, value_parser = value_parser!(u32).range(1..=256))]
    multiplier: u32,
    /// The latency of the Fp2 adder
    #[arg(long, value_name = "CYCLES", default_value_t = Settings::default().adder_latency, value_parser = value_parser!(u32).range(1..=256))]
    adder: u32,
    /// Take every operand from a bank
    #[arg(long)]
    no_forwarding: bool,
    /// Schedules to try for each routine; the first is not random
    #[arg(long, value_name = "N", default_value_t = Settings::default().trials, value_parser = value_parser!(u32).range(1..=1_000_000))]
    trials: u32,
    /// Picks the random schedules
    #[arg(long, value_name = "N", default_value_t = Settings::default().seed)]
    seed: u64,
    /// Print each routine's instructions too
    #[arg(long)]
    listing: bool,
}

/// Runs a subcommand of `rtl`.
pub async fn run(options: &Options, command: RtlCommand) -> Result<()> {
    match command {
        RtlCommand::Build => build(options).await,
        RtlCommand::Schedule(arguments) => schedule(options, arguments).await,
    }
}

async fn build(options: &Options) -> Result<()> {
    let folder = cache_folder()?;
    let spinner = progress::spinner("building the simulator");
    let built = spawn_blocking(move || Simulator::build(&folder)).await?;
    drop(spinner);
    let simulator = built.map_err(|error| match error {
        BuildError::Failed(_) | BuildError::Miscompiled => system_fault(error),
        _ => Problem::bad_config(error),
    })?;
    let path = simulator.program.display().to_string();
    print::text_or_json(options, &path, json!({ "simulator": path }))
}

/// Microcode whose results equal arkworks's, and the cycles that it spent on them.
struct Compiled {
    microcode: Microcode,
    pairing_cycles: u64,
    product_of_16_cycles: u64,
}

impl Compiled {
    fn new(curve: Curve, settings: Settings) -> Result<Self, CompileError> {
        let microcode = Microcode::compile(curve, settings)?;
        let pairing_cycles = microcode.check(curve, 1)?;
        let product_of_16_cycles = microcode.check(curve, 16)?;
        Ok(Self { microcode, pairing_cycles, product_of_16_cycles })
    }

    fn print_json(&self, with_listing: bool) -> Result<()> {
        let mut routines = Vec::new();
        for (routine, code) in &self.microcode.routines {
            let cycles = self.microcode.cycles(*routine);
            let mut entry = json!({ "name": routine.name(), "instructions": code.len(), "cycles": cycles });
            if with_listing {
                entry["listing"] = listing(code).into();
            }
            routines.push(entry);
        }
        print::line(json!({
            "routines": routines,
            "pairing_cycles": self.pairing_cycles,
            "product_of_16_cycles": self.product_of_16_cycles,
        }))
    }

    fn print_text(&self, with_listing: bool) -> Result<()> {
        for (routine, code) in &self.microcode.routines {
            let cycles = self.microcode.cycles(*routine);
            print::line(format!("{:22} {:4} instructions {cycles:5} cycles", routine.name(), code.len()))?;
            if with_listing {
                print::line(listing(code))?;
            }
        }
        print::line(format!(
            "A pairing spends {} cycles in them, and a product of 16 {}. Both equal arkworks's.",
            self.pairing_cycles, self.product_of_16_cycles
        ))
    }
}

async fn schedule(options: &Options, arguments: Schedule) -> Result<()> {
    let settings = Settings {
        multiplier_latency: arguments.multiplier,
        adder_latency: arguments.adder,
        forwards: !arguments.no_forwarding,
        trials: arguments.trials,
        seed: arguments.seed,
    };
    let curve = options.required_curve()?;
    let spinner = progress::spinner("compiling");
    let compiled = spawn_blocking(move || Compiled::new(curve, settings)).await?;
    drop(spinner);
    let compiled = compiled.map_err(|error| match error {
        CompileError::OutOfRegisters => {
            Problem::bad_request("multiplier", format!("{error}; try shorter latencies"))
        }
        _ => system_fault(error),
    })?;
    if options.json { compiled.print_json(arguments.listing) } else { compiled.print_text(arguments.listing) }
}
