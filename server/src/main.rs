//! `proverd`: the daemon, and the command line that drives it.

mod catalog;
mod cli;
mod convert;
mod daemon;
mod problem;
mod service;
mod stored;
mod workshop;

use std::{alloc::System, process::ExitCode};

use rustix::process::{Resource, Rlimit, setrlimit};

/// A witness passes through buffers that belong to the HTTP/2 stack, the cipher and the kernels.
/// Wiping every freed block is the only way to reach them all.
#[global_allocator]
static ALLOCATOR: zeroizing_alloc::ZeroAlloc<System> = zeroizing_alloc::ZeroAlloc(System);

fn main() -> ExitCode {
    // A core dump would put witnesses on the disk. Lowering a limit cannot fail.
    let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    cli::main()
}
