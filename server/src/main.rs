//! `proverd`: the daemon, and the command line that drives it.

mod catalog;
mod cli;
mod convert;
mod daemon;
mod problem;
mod service;
mod status;
mod stored;
mod tls;
mod traces;
mod workshop;

use std::process::ExitCode;

use rustix::process::{Resource, Rlimit, setrlimit};

#[global_allocator]
static ALLOCATOR: proverd_cpu::Allocator = proverd_cpu::Allocator;

fn main() -> ExitCode {
    // A core dump would put witnesses on the disk. Lowering a limit cannot fail.
    let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    proverd_circom::compile_and_exit_if_asked();
    cli::main()
}
