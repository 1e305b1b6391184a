//! The crypto-processor as a device. docs/processor.md describes the hardware.
//!
//! This crate is a part of `proverd`; its Rust interface is not stable.
#![doc(hidden)]

pub mod compiler;
mod countermeasures;
mod driver;
pub mod fpga;
pub mod isa;
mod lower;
pub mod model;
mod port;
pub mod simulator;

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use proverd_engine::{
    Cancel, Curve, Data, Device, DeviceInfo, DeviceKind, Engine, EngineError, Link, Operator, Outcome,
    Pending, Program, Ran, Report,
};

use self::driver::{Driver, Owner, control::fault};
pub use self::{countermeasures::Countermeasures, driver::control, port::Port};

const CANCEL_POLL: Duration = Duration::from_millis(20);
/// A shorter run says more about transfers than about the clock.
const TELLING_SECONDS: f64 = 0.5;

/// What the processor is on.
pub trait Board: Send + Sync + 'static {
    const KIND: DeviceKind;
    /// It follows the number of PEs.
    const DESCRIPTION: &'static str;
    const CYCLES_PER_SECOND: f64;
    /// Whether its memory is all zeros whenever it is opened.
    const STARTS_BLANK: bool;

    fn memory_bytes(&self) -> u64;

    /// The model counts the loading of constants, which is all that a change of mode takes.
    fn link(&self) -> Link {
        Link { latency: Duration::from_micros(200), bytes_per_second: 1e9, ..Link::NONE }
    }

    /// What reading this many bytes takes beyond the link's rate.
    fn slow_read(&self, _bytes: u64) -> Duration {
        Duration::ZERO
    }

    /// The last port is closed first.
    fn open(&self) -> io::Result<Box<dyn Port>>;
}

/// Runs one program at a time.
pub struct Processor<B>(Arc<Shared<B>>);

struct Shared<B> {
    board: B,
    countermeasures: Countermeasures,
    owner: Owner,
    /// `None` until the first program, and after a fault.
    driver: Mutex<Option<Driver>>,
    /// How many faults there have been, and the last.
    faults: Mutex<(u64, String)>,
    /// As last seen. A simulator that has a small share of a core is far slower than its board says.
    cycles_per_second: Mutex<f64>,
    /// As the hardware last said, and 1 until it has been opened.
    cores: AtomicU32,
}

impl<B: Board> Processor<B> {
    pub fn new(board: B) -> Self {
        Self::with(board, Countermeasures::USUAL)
    }

    pub fn with(board: B, countermeasures: Countermeasures) -> Self {
        Self(Arc::new(Shared {
            board,
            countermeasures,
            owner: Owner::unique(),
            driver: Mutex::default(),
            faults: Mutex::default(),
            cycles_per_second: Mutex::new(B::CYCLES_PER_SECOND),
            cores: AtomicU32::new(1),
        }))
    }
}

impl<B: Board> Shared<B> {
    fn attach(&self) -> Result<Driver, EngineError> {
        Driver::attach(
            self.board.open().map_err(fault)?,
            self.owner,
            self.board.memory_bytes(),
            B::STARTS_BLANK,
            self.countermeasures,
        )
        .inspect(|driver| self.cores.store(driver.cores(), Ordering::Relaxed))
    }

    fn run(&self, program: &Program, cancel: &Cancel) -> Result<Outcome, EngineError> {
        let earlier_faults = self.faults.lock().0;
        let mut driver = loop {
            cancel.check()?;
            if let Some(driver) = self.driver.try_lock_for(CANCEL_POLL) {
                break driver;
            }
        };
        // The queue fails with the device, so that it is tested before it gets more work.
        let (faults, last_fault) = self.faults.lock().clone();
        if faults != earlier_faults {
            return Err(EngineError::Fault(last_fault));
        }
        let mut open = driver.take().map_or_else(|| self.attach(), Ok)?;
        let start = Instant::now();
        let results = open.run(program, cancel);
        match &results {
            Err(EngineError::Fault(cause)) => *self.faults.lock() = (faults + 1, cause.clone()),
            _ => *driver = Some(open),
        }
        let (outputs, clocked) = results?;
        let cycles = clocked.values().map(|clocked| clocked.cycles as f64).sum::<f64>();
        if cycles > TELLING_SECONDS * B::CYCLES_PER_SECOND {
            *self.cycles_per_second.lock() = B::CYCLES_PER_SECOND.min(cycles / start.elapsed().as_secs_f64());
        }
        let ran = Ran { clocked, ..Ran::all_on(B::KIND, program) };
        Ok(Outcome { outputs, report: Report { elapsed: start.elapsed(), ..Report::of(ran) } })
    }
}

impl<B: Board> Engine for Processor<B> {
    fn submit(&self, program: Program, cancel: &Cancel) -> Pending {
        let (shared, cancel) = (self.0.clone(), cancel.clone());
        Pending::spawn(move || shared.run(&program, &cancel))
    }
}

impl<B: Board> Device for Processor<B> {
    fn info(&self) -> DeviceInfo {
        // The rest is for scratch space, which is no larger than the largest buffer, and for padding.
        let for_buffers = self.0.board.memory_bytes() / 16 * 7;
        let description = match self.0.cores.load(Ordering::Relaxed) {
            1 => format!("{} PEs, {}", isa::PES, B::DESCRIPTION),
            cores => format!("{cores} cores of {} PEs, {}", isa::PES, B::DESCRIPTION),
        };
        DeviceInfo { kind: B::KIND, description, memory_bytes: Some(for_buffers) }
    }

    fn supports(&self, curve: Curve, operator: Operator) -> bool {
        operator != Operator::ScalarMul && operator.exists_on(curve)
    }

    fn cost(&self, program: &Program) -> Duration {
        let output_bytes = program.outputs().iter().map(|&id| program.bytes_of(id)).sum();
        let cycles =
            model::cycles_with(program, self.0.cores.load(Ordering::Relaxed), self.0.countermeasures);
        Duration::from_secs_f64(cycles as f64 / *self.0.cycles_per_second.lock())
            + self.0.board.slow_read(output_bytes)
    }

    fn link(&self) -> Link {
        self.0.board.link()
    }

    fn holds(&self, input: &Data) -> bool {
        self.0.owner.holds(input)
    }

    fn reopen(&self) -> Result<(), EngineError> {
        *self.0.driver.try_lock().ok_or_else(|| EngineError::Fault("it is still busy".into()))? = None;
        Ok(())
    }
}
