//! Compiling in a process of its own.
//!
//! Cranelift cannot be interrupted, and a small module can be built to take it gigabytes or hours. So the
//! daemon starts its own binary under another name, with the kernel's limits on memory and time. The
//! module goes in on the standard input, and machine code or the cause of a refusal comes out.
#![allow(unsafe_code)]

use std::{
    io::{self, Read, Write},
    os::unix::process::{CommandExt, ExitStatusExt},
    path::Path,
    process::{self, Command, ExitStatus, Stdio},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
};

use bytesize::ByteSize;
use proverd_algebra::lanes::Isa;
use proverd_engine::{Cancel, EngineError};
use proverd_protocols::{Reason, Result};
use rustix::process::{Resource, Rlimit, Signal, set_parent_process_death_signal, setrlimit};
use wasmtime::Module;

use crate::{GENERATOR, Generator, Limits, cache, field, not_circoms, refusal, sandbox};

const NAME: &str = "proverd-compiler";
const REFUSED: i32 = 2;
const OUT_OF_MEMORY: i32 = 3;
/// For the binary's own data and its threads' stacks, little of which is touched.
const BASE_BYTES: u64 = 32 << 20;
/// More would mostly wait for the largest function, and each takes memory.
const MAX_THREADS: usize = 4;

pub struct Compiler<'a> {
    /// One whose `main` starts with [`compile_and_exit_if_asked`].
    pub program: &'a Path,
    pub threads: usize,
    pub limits: Limits,
    /// For the field routines that the module imports.
    pub isa: Isa,
    /// A folder that keeps compiled modules between runs of the program.
    pub cache: Option<&'a Path>,
}

fn compile_here(threads: usize) -> std::result::Result<Vec<u8>, (i32, String)> {
    let mut module = Vec::new();
    io::stdin().read_to_end(&mut module).map_err(|_| (OUT_OF_MEMORY, String::new()))?;
    let module = field::replace_runtime(&module).unwrap_or(module);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .map_err(|_| (OUT_OF_MEMORY, String::new()))?;
    match pool.install(|| sandbox::engine()?.precompile_module(&module)) {
        Ok(code) => Ok(code),
        Err(error) if error.is::<wasmtime::OutOfMemory>() => Err((OUT_OF_MEMORY, String::new())),
        Err(error) => Err((REFUSED, error.root_cause().to_string())),
    }
}

/// Returns unless this process was started as the compiler.
pub fn compile_and_exit_if_asked() {
    if std::env::args_os().next().is_none_or(|name| name != NAME) {
        return;
    }
    let run = || {
        let [_, threads, bytes, seconds] = <[String; 4]>::try_from(Vec::from_iter(std::env::args())).ok()?;
        for (resource, limit) in
            [(Resource::Data, bytes), (Resource::Cpu, seconds), (Resource::Core, "0".into())]
        {
            // At the first limit on time comes a signal that names the cause.
            let (limit, grace) = (limit.parse::<u64>().ok()?, u64::from(resource == Resource::Cpu));
            // It fails only where a tighter limit is in force.
            let _ = setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit + grace) });
        }
        set_parent_process_death_signal(Some(Signal::KILL)).ok()?;
        let (status, output) = compile_here(threads.parse().ok()?)
            .map_or_else(|(status, cause)| (status, cause.into_bytes()), |code| (0, code));
        io::stdout().write_all(&output).and_then(|()| io::stdout().flush()).ok().map(|()| status)
    };
    process::exit(run().unwrap_or(1));
}

fn fault(cause: impl std::fmt::Display) -> EngineError {
    EngineError::Fault(format!("the compiler of witness generators failed: {cause}"))
}

impl Compiler<'_> {
    /// The output is cut off one byte past `most`.
    fn run(&self, module: Vec<u8>, most: u64, cancel: &Cancel) -> io::Result<(ExitStatus, Vec<u8>)> {
        let Limits { memory_bytes, time } = self.limits;
        let numbers =
            [self.threads.clamp(1, MAX_THREADS) as u64, memory_bytes + BASE_BYTES, time.as_secs().max(1)];
        let mut command = Command::new(self.program);
        command.arg0(NAME).args(numbers.map(|number| number.to_string())).env_clear();
        // In a group of its own, so that Ctrl-C is the daemon's to handle.
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn()?;
        let (pipes, (sender, received)) = (child.stdin.take().zip(child.stdout.take()), mpsc::channel());
        let exchange = move || {
            let (Some((mut input, from_child)), mut output) = (pipes, Vec::new()) else { return };
            // If either fails, the exit status tells why.
            let _ = input.write_all(&module);
            drop((input, module));
            let _ = from_child.take(most + 1).read_to_end(&mut output);
            let _ = sender.send(output);
        };
        let output = thread::Builder::new().name("compiler-pipes".into()).spawn(exchange).map(|_| {
            loop {
                match received.recv_timeout(sandbox::TICK) {
                    Err(RecvTimeoutError::Timeout) if cancel.check().is_ok() => {}
                    ended => break ended.ok(),
                }
            }
        });
        if !matches!(output, Ok(Some(_))) {
            let _ = child.kill();
        }
        Ok((child.wait()?, output?.unwrap_or_default()))
    }

    pub(crate) fn compile(&self, module: Vec<u8>, cancel: &Cancel) -> Result<Module> {
        let engine = sandbox::engine().map_err(fault)?;
        // SAFETY: the bytes are all that this same program's `precompile_module` gave. They come through a pipe
        // that no one else holds, or with their checksum from a file that no one else can write.
        let load = |code: &[u8]| unsafe { Module::deserialize(&engine, code) };
        let entry = self.cache.and_then(|folder| cache::Entry::new(folder, self.program, &module).ok());
        // Loading fails if a machine with another CPU shares the cache.
        if let Some(kept) = entry.as_ref().and_then(|entry| load(&entry.read().ok()?).ok()) {
            return Ok(kept);
        }
        let code = self.machine_code(module, cancel)?;
        tracing::debug!(bytes = code.len(), "generator compiled");
        if let Some(entry) = entry {
            let _ = entry.write(&code);
        }
        Ok(load(&code).map_err(fault)?)
    }

    fn machine_code(&self, module: Vec<u8>, cancel: &Cancel) -> Result<Vec<u8>> {
        let most = Generator::resident_bytes(module.len() as u64);
        let (status, output) = self.run(module, most, cancel).map_err(fault)?;
        cancel.check()?;
        let is = |signal: Signal| status.signal() == Some(signal.as_raw());
        let hit = |reason, limit: String| {
            refusal(reason, GENERATOR, format!("compiling the witness generator hit the {limit}"))
        };
        Err(match (status.code(), &output[..]) {
            _ if output.len() as u64 > most => {
                hit(Reason::LimitExceeded, format!("limit of {} of code", ByteSize(most)))
            }
            (Some(0), _) => return Ok(output),
            (Some(REFUSED), cause) => match String::from_utf8_lossy(cause) {
                cause if cause.contains("unexpected end") => {
                    refusal(Reason::Truncated, GENERATOR, "the witness generator is truncated; copy it again")
                }
                cause => not_circoms(cause),
            },
            _ if is(Signal::XCPU) => {
                hit(Reason::GeneratorTimedOut, format!("time limit of {:?}", self.limits.time))
            }
            // A failed allocation aborts.
            (code, _) if code == Some(OUT_OF_MEMORY) || is(Signal::ABORT) => hit(
                Reason::GeneratorOutOfMemory,
                format!(
                    "memory limit of {}; a larger --memory-budget allows more",
                    ByteSize(self.limits.memory_bytes)
                ),
            ),
            _ => return Err(fault(status).into()),
        }
        .into())
    }
}
