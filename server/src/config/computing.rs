//! The flags that say how much of the machine the work may take, and which keys it accepts.

use std::{num::NonZeroUsize, ops::RangeInclusive, time::Duration};

use bytesize::ByteSize;
use clap::{Args, builder::BoolishValueParser};
use proverd_algebra::lanes::Isa;
use proverd_runtime::{Machine, Settings};

use super::parsers::at_least_a_second;
use crate::problem::{Problem, Result};

const MAX_COUNT: usize = 1024;
const MIN_BUDGET: ByteSize = ByteSize::mib(128);
const GENERATOR_MEMORY: RangeInclusive<ByteSize> = ByteSize::mib(1)..=ByteSize::gib(4);

/// The threads, memory and instructions that a daemon or a worker may use.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Computing")]
pub struct MachineConfig {
    /// Threads for arithmetic [default: the cores that the process may use]
    #[arg(long, env = "PROVERD_THREADS", value_name = "N", value_parser = count)]
    threads: Option<NonZeroUsize>,

    /// Memory for the process, such as 8GiB [default: 80% of the machine's or the cgroup's]
    #[arg(long, env = "PROVERD_MEMORY_BUDGET", value_name = "SIZE", value_parser = budget)]
    memory_budget: Option<ByteSize>,

    /// portable, adx, avx2, avx512 or ifma [default: the fastest that the CPU has]
    #[arg(long, env = "PROVERD_CPU_ARITHMETIC", value_name = "KIND")]
    cpu_arithmetic: Option<Isa>,
}

/// The settings of the runtime. A command that runs in-process reads them from the environment.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Computing")]
pub struct Computing {
    #[command(flatten)]
    machine: MachineConfig,

    /// Proofs that share the threads at one time. As many witnesses may be generated beside them
    /// [default: one for every 4 threads, and at least 2]
    #[arg(long, env = "PROVERD_CONCURRENT_PROOFS", value_name = "N", value_parser = count)]
    concurrent_proofs: Option<NonZeroUsize>,

    /// The most memory that a circuit's .wasm may take for one witness
    #[arg(long, env = "PROVERD_GENERATOR_MEMORY", value_name = "SIZE", default_value = "2GiB", value_parser = generator_memory)]
    generator_memory: ByteSize,

    /// The most processor time that it may take
    #[arg(long, env = "PROVERD_GENERATOR_TIMEOUT", value_name = "TIME", default_value = "60s", value_parser = at_least_a_second)]
    generator_timeout: Duration,

    /// Verify under any key, even one whose proofs anyone can forge. For development only
    #[arg(long, env = "PROVERD_ALLOW_FORGEABLE_KEY", value_name = "BOOL", value_parser = BoolishValueParser::new())]
    #[arg(num_args = 0..=1, default_value = "false", default_missing_value = "true", action = clap::ArgAction::Set)]
    allow_forgeable_key: bool,

    /// Refuse a key whose proofs anyone can forge, even for proving and whatever its owner allows
    #[arg(long, env = "PROVERD_REQUIRE_CONTRIBUTION", value_name = "BOOL", value_parser = BoolishValueParser::new())]
    #[arg(num_args = 0..=1, default_value = "false", default_missing_value = "true", action = clap::ArgAction::Set)]
    require_contribution: bool,
}

fn count(text: &str) -> Result<NonZeroUsize, &'static str> {
    match text.parse::<NonZeroUsize>() {
        Ok(count) if count.get() <= MAX_COUNT => Ok(count),
        _ => Err("it must be from 1 to 1024"),
    }
}

fn budget(text: &str) -> Result<ByteSize, &'static str> {
    match text.parse::<ByteSize>() {
        Ok(size) if size >= MIN_BUDGET => Ok(size),
        _ => Err("it must be 128MiB or more, with its unit"),
    }
}

fn generator_memory(text: &str) -> Result<ByteSize, &'static str> {
    match text.parse::<ByteSize>() {
        Ok(size) if GENERATOR_MEMORY.contains(&size) => Ok(size),
        _ => Err("it must be from 1MiB to 4GiB, with its unit"),
    }
}

impl MachineConfig {
    /// Converts the flags into the runtime's type, which knows the defaults.
    pub fn runtime_machine(&self) -> Machine {
        Machine {
            threads: self.threads,
            memory_budget: self.memory_budget.map(|size| size.as_u64()),
            cpu_arithmetic: self.cpu_arithmetic,
        }
    }
}

impl Computing {
    /// Converts the flags into the runtime's settings, with no cache for compiled generators.
    pub fn runtime_settings(&self) -> Settings {
        Settings {
            machine: self.machine.runtime_machine(),
            concurrent_proofs: self.concurrent_proofs,
            generator_memory_bytes: self.generator_memory.as_u64(),
            generator_timeout: self.generator_timeout,
            allow_forgeable_key: self.allow_forgeable_key,
            require_contribution: self.require_contribution,
            module_cache: None,
        }
    }

    /// Refuses flags that contradict each other.
    pub(super) fn check(&self) -> Result<()> {
        if self.allow_forgeable_key && self.require_contribution {
            return Err(Problem::bad_config("give either --allow-forgeable-key or --require-contribution"));
        }
        Ok(())
    }
}
