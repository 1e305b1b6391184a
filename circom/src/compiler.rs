//! Compiling in a process of its own.
//!
//! Cranelift cannot be interrupted, and a small module can be built to take it gigabytes or hours. So the
//! daemon starts its own binary under another name ([`crate::compiler_process`]), and kills it on a cancel.
#![allow(unsafe_code)]

use std::{
    io::{self, Read, Write},
    os::unix::process::{CommandExt, ExitStatusExt},
    path::Path,
    process::{ChildStdin, ChildStdout, Command, ExitStatus, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
};

use bytesize::ByteSize;
use proverd_algebra::lanes::Isa;
use proverd_engine::{Cancel, EngineError};
use proverd_protocols::{Reason, Refusal, Result};
use rustix::process::Signal;
use wasmtime::Module;

use crate::{
    cache,
    compiler_process::{EXIT_COMPILED, EXIT_OUT_OF_MEMORY, EXIT_REFUSED, PROCESS_NAME},
    refusal::{GENERATOR, invalid_generator, refusal},
    sandbox::{self, Limits},
};

/// The memory allowed on top of the limit, for the binary's own data and its threads' stacks. Little of it is
/// touched.
const BASE_BYTES: u64 = 32 << 20;
/// The most threads that compile. More would mostly wait for the largest function, and each takes memory.
const MAX_THREADS: usize = 4;

/// How modules are compiled: by which program, and within which limits.
pub struct Compiler<'a> {
    /// An executable whose `main` starts with [`crate::compile_and_exit_if_asked`].
    pub program: &'a Path,
    /// The number of threads to compile with, of which at most four are used.
    pub threads: usize,
    /// The memory and time that compiling may take.
    pub limits: Limits,
    /// The instruction set of the field routines that the module imports.
    pub isa: Isa,
    /// A folder that keeps compiled modules between runs of the program.
    pub cache: Option<&'a Path>,
}

/// The most machine code that a module of this size may compile to.
pub(crate) fn max_code_bytes(module_bytes: u64) -> u64 {
    10 * module_bytes + (1 << 20)
}

/// Writes the module to the child, and reads its output. If either fails, the exit status tells why.
fn exchange(mut stdin: ChildStdin, stdout: ChildStdout, module: Vec<u8>, max_output_bytes: u64) -> Vec<u8> {
    let _ = stdin.write_all(&module);
    drop(stdin);
    drop(module);
    let mut output = Vec::new();
    let _ = stdout.take(max_output_bytes + 1).read_to_end(&mut output);
    output
}

/// Waits for the child's output. `None` if the work is cancelled first, or if no output will come.
fn wait_for_output(receiver: &Receiver<Vec<u8>>, cancel: &Cancel) -> Option<Vec<u8>> {
    loop {
        match receiver.recv_timeout(sandbox::TICK) {
            Err(RecvTimeoutError::Timeout) if cancel.check().is_ok() => {}
            ended => return ended.ok(),
        }
    }
}

fn limit_hit(reason: Reason, limit: String) -> Refusal {
    refusal(reason, GENERATOR, format!("compiling the witness generator hit the {limit}"))
}

/// The refusal for a module that wasmtime rejected with this cause.
fn rejected(cause: &str) -> Refusal {
    if cause.contains("unexpected end") {
        return refusal(Reason::Truncated, GENERATOR, "the witness generator is truncated; copy it again");
    }
    invalid_generator(cause)
}

fn fault(cause: impl std::fmt::Display) -> EngineError {
    EngineError::Fault(format!("the compiler of witness generators failed: {cause}"))
}

impl Compiler<'_> {
    fn command(&self) -> Command {
        let threads = self.threads.clamp(1, MAX_THREADS);
        let memory_bytes = self.limits.memory_bytes + BASE_BYTES;
        let seconds = self.limits.time.as_secs().max(1);
        let mut command = Command::new(self.program);
        command.arg0(PROCESS_NAME).env_clear();
        command.args([threads.to_string(), memory_bytes.to_string(), seconds.to_string()]);
        // In a group of its own, so that Ctrl-C is the daemon's to handle.
        command.process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        command
    }

    /// Runs the compiler's process to its end. The output is cut off one byte past `max_output_bytes`.
    fn run(
        &self,
        module: Vec<u8>,
        max_output_bytes: u64,
        cancel: &Cancel,
    ) -> io::Result<(ExitStatus, Vec<u8>)> {
        let mut child = self.command().spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (sender, receiver) = mpsc::channel();
        let spawned = thread::Builder::new().name("compiler-pipes".into()).spawn(move || {
            let Some((stdin, stdout)) = pipes else { return };
            let output = exchange(stdin, stdout, module, max_output_bytes);
            let _ = sender.send(output);
        });
        let output = if spawned.is_ok() { wait_for_output(&receiver, cancel) } else { None };
        if output.is_none() {
            let _ = child.kill();
        }
        // The child is reaped even if the thread did not start.
        let status = child.wait()?;
        spawned?;
        Ok((status, output.unwrap_or_default()))
    }

    /// Loads a module's machine code from the cache, or compiles the module and stores the code there.
    pub(crate) fn compile(&self, module: Vec<u8>, cancel: &Cancel) -> Result<Module> {
        let engine = sandbox::engine().map_err(fault)?;
        // SAFETY: the bytes are all that this same program's `precompile_module` gave. They come through a pipe
        // that no one else holds, or with their checksum from a file that no one else can write.
        let load = |code: &[u8]| unsafe { Module::deserialize(&engine, code) };
        let entry = self.cache.and_then(|folder| cache::Entry::new(folder, self.program, &module).ok());
        // Loading fails if a machine with another CPU shares the cache.
        if let Some(entry) = &entry
            && let Ok(code) = entry.read()
            && let Ok(cached) = load(&code)
        {
            return Ok(cached);
        }
        let code = self.machine_code(module, cancel)?;
        tracing::debug!(bytes = code.len(), "generator compiled");
        if let Some(entry) = entry {
            let _ = entry.write(&code);
        }
        Ok(load(&code).map_err(fault)?)
    }

    /// Compiles a module, and turns the way in which the process ended into code, a refusal or a fault.
    fn machine_code(&self, module: Vec<u8>, cancel: &Cancel) -> Result<Vec<u8>> {
        let max_bytes = max_code_bytes(module.len() as u64);
        let (status, output) = self.run(module, max_bytes, cancel).map_err(fault)?;
        cancel.check()?;
        if output.len() as u64 > max_bytes {
            let limit = format!("limit of {} of code", ByteSize(max_bytes));
            return Err(limit_hit(Reason::LimitExceeded, limit).into());
        }
        let was_killed_by = |signal: Signal| status.signal() == Some(signal.as_raw());
        let refused = match status.code() {
            Some(EXIT_COMPILED) => return Ok(output),
            Some(EXIT_REFUSED) => rejected(&String::from_utf8_lossy(&output)),
            _ if was_killed_by(Signal::XCPU) => {
                limit_hit(Reason::GeneratorTimedOut, format!("time limit of {:?}", self.limits.time))
            }
            // A failed allocation aborts.
            code if code == Some(EXIT_OUT_OF_MEMORY) || was_killed_by(Signal::ABORT) => {
                let bytes = ByteSize(self.limits.memory_bytes);
                let limit = format!("memory limit of {bytes}; a larger --memory-budget allows more");
                limit_hit(Reason::GeneratorOutOfMemory, limit)
            }
            _ => return Err(fault(status).into()),
        };
        Err(refused.into())
    }
}
