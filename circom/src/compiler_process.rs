//! The process that compiles one module, under the kernel's limits on memory and time.
//!
//! Its arguments are the number of threads, the limit on memory in bytes, and the limit on time in seconds. The
//! module comes in on the standard input, and machine code or the cause of a refusal goes out.

use std::{
    io::{self, Read, Write},
    process,
};

use rustix::process::{Resource, Rlimit, Signal, set_parent_process_death_signal, setrlimit};

use crate::{field, sandbox};

/// The `argv[0]` that makes a program act as the compiler.
pub(crate) const PROCESS_NAME: &str = "proverd-compiler";

/// The exit status when the output is machine code.
pub(crate) const EXIT_COMPILED: i32 = 0;
/// The exit status when the process could not do its job, whatever the module.
const EXIT_FAILED: i32 = 1;
/// The exit status when the module is invalid, and the output says why.
pub(crate) const EXIT_REFUSED: i32 = 2;
/// The exit status when memory ran out without an abort.
pub(crate) const EXIT_OUT_OF_MEMORY: i32 = 3;

/// Why a module gave no machine code.
enum Failure {
    Refused { cause: String },
    OutOfMemory,
}

/// Compiles one module and exits, if this process was started as the compiler. Otherwise it returns at once.
pub fn compile_and_exit_if_asked() {
    if std::env::args_os().next().is_none_or(|name| name != PROCESS_NAME) {
        return;
    }
    process::exit(run().unwrap_or(EXIT_FAILED));
}

/// Does the compiler's whole job, and returns its exit status.
fn run() -> Option<i32> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, threads, bytes, seconds] = <[String; 4]>::try_from(arguments).ok()?;
    set_limit(Resource::Data, bytes.parse().ok()?);
    set_limit(Resource::Cpu, seconds.parse().ok()?);
    set_limit(Resource::Core, 0);
    set_parent_process_death_signal(Some(Signal::KILL)).ok()?;

    let (status, output) = match compile_standard_input(threads.parse().ok()?) {
        Ok(code) => (EXIT_COMPILED, code),
        Err(Failure::Refused { cause }) => (EXIT_REFUSED, cause.into_bytes()),
        Err(Failure::OutOfMemory) => (EXIT_OUT_OF_MEMORY, Vec::new()),
    };
    io::stdout().write_all(&output).ok()?;
    io::stdout().flush().ok()?;
    Some(status)
}

fn set_limit(resource: Resource, limit: u64) {
    // The soft limit on time sends a signal that names the cause, so it must come before the hard one.
    let grace = u64::from(resource == Resource::Cpu);
    // It fails only where a tighter limit is in force.
    let _ = setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit + grace) });
}

fn compile_standard_input(threads: usize) -> Result<Vec<u8>, Failure> {
    let mut module = Vec::new();
    io::stdin().read_to_end(&mut module).map_err(|_| Failure::OutOfMemory)?;
    let module = field::replace_runtime(&module).unwrap_or(module);
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(|_| Failure::OutOfMemory)?;
    match pool.install(|| sandbox::engine()?.precompile_module(&module)) {
        Ok(code) => Ok(code),
        Err(error) if error.is::<wasmtime::OutOfMemory>() => Err(Failure::OutOfMemory),
        Err(error) => Err(Failure::Refused { cause: error.root_cause().to_string() }),
    }
}
