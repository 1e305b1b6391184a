//! The bounds within which a tenant's module runs. It can reach nothing but its own memory and the
//! functions of [`crate::runtime`].

use std::{
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use bytesize::ByteSize;
use proverd_engine::{Cancel, EngineError};
use proverd_protocols::{Error, Reason, Refusal, Result};
use rustix::time::{ClockId, clock_gettime};
use wasmtime::{Config, Engine, Instance, InstancePre, ResourceLimiter, Store, Trap, UpdateDeadline};

use crate::{GENERATOR, not_circoms, refusal};

/// How often a running module is asked to stop.
pub(crate) const TICK: Duration = Duration::from_millis(10);
/// Half of what the threads that run modules have.
const STACK_BYTES: usize = 1 << 20;
/// circom has one for each instance of a template.
const MAX_TABLE_ENTRIES: usize = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub memory_bytes: u64,
    /// On the processor, so that a busy machine does not fail an honest module.
    pub time: Duration,
}

pub(crate) struct State {
    limits: Limits,
    /// Where assertions failed, innermost first.
    pub failed_at: Vec<String>,
}

pub(crate) fn engine() -> wasmtime::Result<Engine> {
    let mut config = Config::new();
    config.epoch_interruption(true).max_wasm_stack(STACK_BYTES).memory_init_cow(false);
    // What neither circom nor `montgomery` uses stays off.
    config.wasm_wide_arithmetic(true);
    config.wasm_relaxed_simd(false).wasm_simd(false).wasm_multi_memory(false).wasm_memory64(false);
    config.wasm_backtrace_max_frames(None).generate_address_map(false).native_unwind_info(false);
    Engine::new(&config)
}

impl ResourceLimiter for State {
    fn memory_growing(&mut self, _: usize, wanted: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        if wanted as u64 > self.limits.memory_bytes {
            let limit = ByteSize(self.limits.memory_bytes);
            let message = format!(
                "the witness generator hit its memory limit of {limit} (--generator-memory or PROVERD_GENERATOR_MEMORY, and at most half of the budget)"
            );
            return Err(refusal(Reason::GeneratorOutOfMemory, GENERATOR, message).into());
        }
        Ok(true)
    }

    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        let message = format!("the witness generator's memory could not grow: {error}");
        Err(refusal(Reason::GeneratorOutOfMemory, GENERATOR, message).into())
    }

    fn table_growing(&mut self, _: usize, wanted: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        if wanted > MAX_TABLE_ENTRIES {
            return Err(not_circoms(format_args!(
                "its table hit the memory limit of {MAX_TABLE_ENTRIES} entries"
            ))
            .into());
        }
        Ok(true)
    }

    fn tables(&self) -> usize {
        1
    }
}

fn thread_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// No message quotes the module's memory, which holds secrets.
fn explain(error: wasmtime::Error) -> Error {
    if let Some(refusal) = error.downcast_ref::<Refusal>() {
        return refusal.clone().into();
    } else if let Some(fault) = error.downcast_ref::<EngineError>() {
        return fault.clone().into();
    } else if error.is::<rustix::io::Errno>()
        || error.is::<std::io::Error>()
        || error.is::<wasmtime::OutOfMemory>()
    {
        return EngineError::Fault(format!("the witness generator could not be started: {error:#}")).into();
    }
    let failed = |message: String| refusal(Reason::GeneratorInvalid, GENERATOR, message);
    Error::Refused(match error.downcast_ref::<Trap>() {
        Some(Trap::IntegerDivisionByZero) => {
            refusal(Reason::AssertionFailed, "input", "the inputs make the circuit divide by zero")
        }
        Some(Trap::StackOverflow) => failed(format!(
            "the witness generator hit the memory limit of its stack, {}",
            ByteSize(STACK_BYTES as u64)
        )),
        Some(trap) => failed(format!("the witness generator crashed: {trap}")),
        None => not_circoms(error.root_cause()),
    })
}

/// Runs `work` on a new instance, on this thread, and then wipes the instance's memory.
pub(crate) fn run<R>(
    module: &InstancePre<State>,
    limits: Limits,
    cancel: &Cancel,
    work: impl FnOnce(&mut Store<State>, Instance) -> wasmtime::Result<R>,
) -> Result<R> {
    let (engine, cancel, start) = (module.module().engine(), cancel.clone(), thread_time());
    let mut store = Store::new(engine, State { limits, failed_at: Vec::new() });
    store.limiter(|state| state);
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(move |_| {
        cancel.check().map_err(EngineError::from)?;
        if thread_time() - start > limits.time {
            let message = format!(
                "the witness generator hit its time limit of {:?} (--generator-timeout or PROVERD_GENERATOR_TIMEOUT)",
                limits.time
            );
            return Err(refusal(Reason::GeneratorTimedOut, GENERATOR, message).into());
        }
        Ok(UpdateDeadline::Continue(1))
    });
    let result = thread::scope(|scope| {
        let (_running, ended) = mpsc::channel::<()>();
        thread::Builder::new().name("generator-clock".into()).spawn_scoped(scope, move || {
            while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                engine.increment_epoch();
            }
        })?;
        let instance = module.instantiate(&mut store)?;
        let result = work(&mut store, instance);
        if let Some(memory) = instance.get_memory(&mut store, "memory") {
            wipe(memory.data_mut(&mut store));
        }
        result
    });
    result.map_err(explain)
}

/// Pages that were never written are left unmapped.
fn wipe(memory: &mut [u8]) {
    const BLANK: [u8; 4096] = [0; 4096];
    for page in memory.chunks_mut(BLANK.len()).filter(|page| **page != BLANK) {
        page.fill(0);
        zeroize::optimization_barrier(page);
    }
}
