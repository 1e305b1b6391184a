//! `proverd`: the daemon, and the command line that drives it.

mod catalog;
mod cli;
mod convert;
mod daemon;
mod problem;
mod service;
mod status;
mod stdio;
mod stored;
mod tls;
mod traces;
mod workshop;

use std::process::ExitCode;

use rustix::process::{DumpableBehavior, Resource, Rlimit, set_dumpable_behavior, setrlimit};

#[global_allocator]
static ALLOCATOR: proverd_cpu::Allocator = proverd_cpu::Allocator;

fn main() -> ExitCode {
    // A core dump would put secrets on the disk, and the limit alone does not stop one that is piped to a
    // handler. Lowering a limit cannot fail.
    let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    if let Err(error) = set_dumpable_behavior(DumpableBehavior::NotDumpable) {
        eprintln!("error: core dumps could not be turned off: {error}");
        return ExitCode::from(3);
    }
    proverd_circom::compile_and_exit_if_asked();
    cli::main()
}
