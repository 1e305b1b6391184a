use clap::{Args, value_parser};
use proverd_processor::{
    compiler::{CompileError, Microcode, Routine, Settings, listing},
    isa::Micro,
    simulator::{Simulator, build::BuildError},
};
use serde_json::json;

use super::{args::Options, print, system_fault};
use crate::{
    daemon::devices::cache_folder,
    problem::{Problem, Result},
};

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

pub async fn schedule(options: &Options, arguments: Schedule) -> Result<()> {
    let Schedule { multiplier, adder, no_forwarding, trials, seed, listing: lists } = arguments;
    let settings = Settings {
        multiplier_latency: multiplier,
        adder_latency: adder,
        forwards: !no_forwarding,
        trials,
        seed,
    };
    let (curve, spinner) = (options.required_curve()?, print::spinner("compiling"));
    let compile = move || {
        let microcode = Microcode::compile(curve, settings)?;
        Ok((microcode.check(curve, 1)?, microcode.check(curve, 16)?, microcode))
    };
    let compiled = tokio::task::spawn_blocking(compile).await.map_err(system_fault)?;
    drop(spinner);
    let (one, sixteen, microcode) = compiled.map_err(|error| match error {
        CompileError::OutOfRegisters => {
            Problem::bad_request("multiplier", format!("{error}; try shorter latencies"))
        }
        _ => system_fault(error),
    })?;

    if options.json {
        let describe = |(routine, code): &(Routine, Vec<Micro>)| {
            let mut entry = json!({ "name": routine.name(), "instructions": code.len(), "cycles": microcode.cycles(*routine) });
            if lists {
                entry["listing"] = listing(code).into();
            }
            entry
        };
        let routines: Vec<_> = microcode.routines.iter().map(describe).collect();
        return print::line(
            json!({ "routines": routines, "pairing_cycles": one, "product_of_16_cycles": sixteen }),
        );
    }
    for (routine, code) in &microcode.routines {
        let (name, len, cycles) = (routine.name(), code.len(), microcode.cycles(*routine));
        print::line(format!("{name:22} {len:4} instructions {cycles:5} cycles"))?;
        if lists {
            print::line(listing(code))?;
        }
    }
    print::line(format!(
        "A pairing spends {one} cycles in them, and a product of 16 {sixteen}. Both equal arkworks's."
    ))
}

pub async fn build(options: &Options) -> Result<()> {
    let (folder, spinner) = (cache_folder()?, print::spinner("building the simulator"));
    let built = tokio::task::spawn_blocking(move || Simulator::build(&folder)).await;
    drop(spinner);
    let simulator = built.map_err(system_fault)?.map_err(|error| match error {
        BuildError::Failed(_) | BuildError::Miscompiled => system_fault(error),
        _ => Problem::bad_request("config", error.to_string()),
    })?;
    let path = simulator.program.display().to_string();
    print::line(if options.json { json!({ "simulator": path }).to_string() } else { path })
}
