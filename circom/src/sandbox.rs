//! The bounds within which a tenant's module runs. It can reach nothing but its own memory and the
//! functions of [`crate::imports`] and [`crate::field`].

use std::{
    ptr, slice,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use bytesize::ByteSize;
use proverd_engine::{Cancel, EngineError};
use proverd_protocols::{Error, Reason, Refusal, Result};
use rustix::{
    mm::{Advice, madvise},
    time::{ClockId, clock_gettime},
};
use wasmtime::{
    Caller, Config, Engine, Instance, InstancePre, Memory, ResourceLimiter, Store, Trap, UpdateDeadline,
};

use crate::{
    log::Log,
    refusal::{GENERATOR, INPUT, invalid_generator, refusal},
};

/// How often running work is checked for a cancel and against its time limit.
pub(crate) const TICK: Duration = Duration::from_millis(10);
/// The stack that a module may use, which is half of what the threads that run modules have.
const STACK_BYTES: usize = 1 << 20;
/// The size of a module's table. circom has one entry for each instance of a template.
const MAX_TABLE_ENTRIES: usize = 1 << 20;
/// About a millisecond of imported arithmetic, which the clock cannot interrupt.
const PRODUCTS_BETWEEN_CHECKS: u32 = 100_000;
const HUGE_PAGE: usize = 2 << 20;

/// What running or compiling a module may take.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The most memory.
    pub memory_bytes: u64,
    /// The most time on the processor. Waiting does not count, so that a busy machine does not fail an honest module.
    pub time: Duration,
}

/// What the host keeps for one run of a module.
pub(crate) struct State {
    limits: Limits,
    cancel: Cancel,
    /// When the run began, in the thread's processor time.
    started_at: Duration,
    /// The imported arithmetic done since the last check of the limits.
    unchecked_products: u32,
    /// The module's memory, once the instance exists.
    pub memory: Option<Memory>,
    /// The address and the size of that memory, until it grows.
    extent: Option<(usize, usize)>,
    /// Where assertions failed, innermost first.
    pub failed_at: Vec<String>,
    /// Where `log()` goes, if anywhere.
    pub log: Option<Log>,
}

impl State {
    /// Fails if the module must stop.
    fn check(&self) -> wasmtime::Result<()> {
        self.cancel.check().map_err(EngineError::from)?;
        if thread_time() - self.started_at > self.limits.time {
            let message = format!(
                "the witness generator hit its time limit of {:?} (--generator-timeout or PROVERD_GENERATOR_TIMEOUT)",
                self.limits.time
            );
            return Err(refusal(Reason::GeneratorTimedOut, GENERATOR, message).into());
        }
        Ok(())
    }

    /// Counts work that an import is about to do, and now and then checks whether the module must stop.
    #[inline]
    pub fn spend(&mut self, products: u32) -> wasmtime::Result<()> {
        self.unchecked_products += products;
        if self.unchecked_products < PRODUCTS_BETWEEN_CHECKS {
            return Ok(());
        }
        self.unchecked_products = 0;
        self.check()
    }
}

/// The module's memory. Asking wasmtime for it would take a third of each field operation.
#[inline(always)]
#[allow(unsafe_code)]
pub(crate) fn memory_of<'a>(caller: &'a mut Caller<State>) -> wasmtime::Result<&'a mut [u8]> {
    let (address, len) = match caller.data().extent {
        Some(extent) => extent,
        None => locate_memory(caller)?,
    };
    // SAFETY: a memory moves or changes its size only after `memory_growing`, which forgets the place. It lives as
    // long as the store, and no other reference to it can be made while the caller is borrowed.
    Ok(unsafe { slice::from_raw_parts_mut(ptr::with_exposed_provenance_mut(address), len) })
}

#[cold]
fn locate_memory(caller: &mut Caller<State>) -> wasmtime::Result<(usize, usize)> {
    let memory = caller.data().memory.ok_or_else(|| invalid_generator("it computes before it is started"))?;
    let extent = (memory.data_ptr(&*caller).expose_provenance(), memory.data_size(&*caller));
    caller.data_mut().extent = Some(extent);
    Ok(extent)
}

/// A wasmtime engine with the settings under which modules are both compiled and run.
pub(crate) fn engine() -> wasmtime::Result<Engine> {
    let mut config = Config::new();
    config.epoch_interruption(true).max_wasm_stack(STACK_BYTES).memory_init_cow(false);
    // What circom does not use stays off.
    config.wasm_relaxed_simd(false).wasm_simd(false).wasm_multi_memory(false).wasm_memory64(false);
    config.wasm_backtrace_max_frames(None).generate_address_map(false).native_unwind_info(false);
    Engine::new(&config)
}

impl ResourceLimiter for State {
    fn memory_growing(&mut self, _: usize, wanted: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.extent = None;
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
            let cause = format!("its table hit the memory limit of {MAX_TABLE_ENTRIES} entries");
            return Err(invalid_generator(cause).into());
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

/// Sorts a failure into a refusal or a fault. No message quotes the module's memory, which holds secrets.
fn to_error(error: wasmtime::Error) -> Error {
    if let Some(refusal) = error.downcast_ref::<Refusal>() {
        return refusal.clone().into();
    }
    if let Some(fault) = error.downcast_ref::<EngineError>() {
        return fault.clone().into();
    }
    let is_host_failure = error.is::<rustix::io::Errno>()
        || error.is::<std::io::Error>()
        || error.is::<wasmtime::OutOfMemory>();
    if is_host_failure {
        return EngineError::Fault(format!("the witness generator could not be started: {error:#}")).into();
    }
    let failed = |message: String| refusal(Reason::GeneratorInvalid, GENERATOR, message);
    Error::Refused(match error.downcast_ref::<Trap>() {
        Some(Trap::IntegerDivisionByZero) => {
            refusal(Reason::AssertionFailed, INPUT, "the inputs make the circuit divide by zero")
        }
        Some(Trap::StackOverflow) => failed(format!(
            "the witness generator hit the memory limit of its stack, {}",
            ByteSize(STACK_BYTES as u64)
        )),
        Some(trap) => failed(format!("the witness generator crashed: {trap}")),
        None => invalid_generator(error.root_cause()),
    })
}

/// Runs `work` on a new instance, on this thread, and then wipes the instance's memory.
pub(crate) fn run<R>(
    module: &InstancePre<State>,
    limits: Limits,
    cancel: &Cancel,
    work: impl FnOnce(&mut Store<State>, Instance) -> wasmtime::Result<R>,
) -> Result<R> {
    let state = State {
        limits,
        cancel: cancel.clone(),
        started_at: thread_time(),
        unchecked_products: 0,
        memory: None,
        extent: None,
        failed_at: Vec::new(),
        log: None,
    };
    let engine = module.module().engine();
    let mut store = Store::new(engine, state);
    store.limiter(|state| state);
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(|store| store.data().check().map(|()| UpdateDeadline::Continue(1)));
    let result = thread::scope(|scope| {
        // The clock's thread ends when `_running` is dropped, at the end of this closure.
        let (_running, ended) = mpsc::channel::<()>();
        thread::Builder::new().name("generator-clock".into()).spawn_scoped(scope, move || {
            while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                engine.increment_epoch();
            }
        })?;
        let instance = module.instantiate(&mut store)?;
        let memory = instance
            .get_memory(&mut store, "memory")
            .ok_or_else(|| invalid_generator("it exports no memory"))?;
        store.data_mut().memory = Some(memory);
        ask_for_huge_pages(memory.data_mut(&mut store));
        let result = work(&mut store, instance);
        wipe(memory.data_mut(&mut store));
        result
    });
    result.map_err(to_error)
}

/// Asks for huge pages under a large memory. A generator writes all of its signals once, and on small pages the
/// faults take longer than the arithmetic.
#[allow(unsafe_code)]
fn ask_for_huge_pages(memory: &mut [u8]) {
    if memory.len() >= 2 * HUGE_PAGE {
        // SAFETY: the memory is whole pages that this instance owns, and the advice changes none of its bytes.
        let _ = unsafe { madvise(memory.as_mut_ptr().cast(), memory.len(), Advice::LinuxHugepage) };
    }
}

/// Zeroes a memory. Pages that were never written are left unmapped.
fn wipe(memory: &mut [u8]) {
    const BLANK: [u8; 4096] = [0; 4096];
    for page in memory.chunks_mut(BLANK.len()).filter(|page| **page != BLANK) {
        page.fill(0);
        zeroize::optimization_barrier(page);
    }
}
