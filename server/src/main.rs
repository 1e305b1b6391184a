//! The `proverd` program: it sets the process up, and hands over to the command line.

use std::process::ExitCode;

use rustix::process::{DumpableBehavior, Resource, Rlimit, set_dumpable_behavior, setrlimit};

/// The exit code for a fault of the service.
const EXIT_FAULT: u8 = 3;

#[global_allocator]
static ALLOCATOR: proverd_cpu::Allocator = proverd_cpu::Allocator;

fn main() -> ExitCode {
    if let Err(error) = disable_core_dumps() {
        eprintln!("error: core dumps could not be turned off: {error}");
        return ExitCode::from(EXIT_FAULT);
    }
    proverd_circom::compile_and_exit_if_asked();
    proverd::cli::main()
}

/// Turns core dumps off, since one would put secrets on the disk.
fn disable_core_dumps() -> rustix::io::Result<()> {
    // Lowering a limit cannot fail.
    let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    // The limit alone does not stop a dump that is piped to a handler.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)
}
