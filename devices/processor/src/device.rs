//! The processor as an engine device: its queue, its faults and its costs.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use proverd_engine::{
    Cancel, Curve, Data, Device, DeviceInfo, Engine, EngineError, Link, Operator, Outcome, Pending, Program,
    Ran, Report,
};

use crate::{
    board::Board,
    countermeasures::Countermeasures,
    driver::{DeviceId, Driver, LoneMsm, Results, SortedScalars},
    isa,
    lease::{Faults, Lease, ProgramGroup},
    model,
    owned_mutex::OwnedMutex,
};

/// The shortest run that measures the clock. A shorter one says more about transfers.
const MIN_MEASURED_SECONDS: f64 = 0.5;

/// A crypto-processor on a board, as a device of the pool. It runs one program at a time.
pub struct Processor<B>(Arc<Shared<B>>);

/// The state that the threads of a processor's programs share.
struct Shared<B> {
    board: B,
    countermeasures: Countermeasures,
    id: DeviceId,
    /// `None` until the first program, and after a fault.
    driver: Arc<OwnedMutex<Option<Driver>>>,
    /// Held by the one program that sorts its scalars while it waits, which bounds the memory that those take.
    next_in_line: Arc<OwnedMutex<()>>,
    faults: Arc<Mutex<Faults>>,
    /// The clock's rate as last measured. A simulator with a small share of a core is far slower than its board says.
    cycles_per_second: Mutex<f64>,
    /// The number of cores that the hardware last reported, and 1 until it has been opened.
    cores: AtomicU32,
}

impl<B: Board> Processor<B> {
    /// Makes a processor with the usual countermeasures. The board is not opened until the first program.
    pub fn new(board: B) -> Self {
        Self::with(board, Countermeasures::USUAL)
    }

    /// Makes a processor with these countermeasures.
    pub fn with(board: B, countermeasures: Countermeasures) -> Self {
        Self(Arc::new(Shared {
            board,
            countermeasures,
            id: DeviceId::unique(),
            driver: Arc::default(),
            next_in_line: Arc::default(),
            faults: Arc::default(),
            cycles_per_second: Mutex::new(B::CYCLES_PER_SECOND),
            cores: AtomicU32::new(1),
        }))
    }
}

impl<B: Board> Shared<B> {
    fn attach(&self) -> Result<Driver, EngineError> {
        let driver = Driver::attach(&self.board, self.id, self.countermeasures)?;
        self.cores.store(driver.cores(), Ordering::Relaxed);
        Ok(driver)
    }

    /// The program as an MSM whose scalars may be sorted. A padded MSM must show nothing of its scalars.
    fn sortable<'a>(&self, program: &'a Program) -> Option<LoneMsm<'a>> {
        LoneMsm::of(program).filter(|_| !self.countermeasures.pads(program))
    }

    /// Waits for the device. The host sorts while the device is still busy with the program before.
    fn acquire_lease(&self, program: &Program, cancel: &Cancel) -> Result<Lease, EngineError> {
        let _next_in_line = self.next_in_line.lock(cancel)?;
        let cores = self.cores.load(Ordering::Relaxed);
        let scalars =
            self.sortable(program).map(|msm| SortedScalars::of(msm.scalars, program.curve(), cores));
        Ok(Lease { driver: self.driver.lock(cancel)?, scalars, faults: self.faults.clone() })
    }

    /// Runs a program, unless the device has had more faults than the `earlier_faults` at its submission.
    fn run(
        &self,
        program: &Program,
        group: &ProgramGroup,
        earlier_faults: u64,
        cancel: &Cancel,
    ) -> Result<Outcome, EngineError> {
        let mut slot = group.lock_lease(cancel)?;
        let lease = match &mut *slot {
            Some(lease) => lease,
            empty => empty.insert(self.acquire_lease(program, cancel)?),
        };
        // The queue fails with the device, so that the device is tested before it gets more work.
        let faults = self.faults.lock().clone();
        if faults.count != earlier_faults {
            return Err(EngineError::Fault(faults.last_cause));
        }
        let mut driver = match lease.driver.take() {
            Some(driver) => driver,
            None => self.attach()?,
        };

        let start = Instant::now();
        let results = match LoneMsm::of(program).zip(lease.scalars.as_ref()) {
            Some((msm, scalars)) => driver.run_msm(program, msm, scalars, cancel),
            None => driver.run(program, cancel),
        };
        lease.keep_unless_faulty(driver, &results);
        let Results { outputs, clocked } = results?;

        let cycles: f64 = clocked.values().map(|counters| counters.cycles as f64).sum();
        self.measure_clock(cycles, start.elapsed());
        let ran = Ran { clocked, ..Ran::all_on(B::KIND, program) };
        let report = Report { elapsed: start.elapsed(), ..Report::of(ran) };
        Ok(Outcome { outputs, report })
    }

    fn measure_clock(&self, cycles: f64, elapsed: Duration) {
        if cycles > MIN_MEASURED_SECONDS * B::CYCLES_PER_SECOND {
            let measured = cycles / elapsed.as_secs_f64();
            *self.cycles_per_second.lock() = B::CYCLES_PER_SECOND.min(measured);
        }
    }
}

impl<B: Board> Engine for Processor<B> {
    fn submit(&self, program: Program, cancel: &Cancel) -> Pending {
        let shared = self.0.clone();
        let cancel = cancel.clone();
        let earlier_faults = shared.faults.lock().count;
        let group = match shared.sortable(&program) {
            Some(msm) => ProgramGroup::sharing(msm.scalars, shared.id),
            None => ProgramGroup::default(),
        };
        Pending::spawn(move || {
            let outcome = shared.run(&program, &group, earlier_faults, &cancel);
            group.leave()?;
            outcome
        })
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
        let cores = self.0.cores.load(Ordering::Relaxed);
        let cycles = model::cycles_with(program, cores, self.0.countermeasures);
        let cycles_per_second = *self.0.cycles_per_second.lock();
        let running = Duration::from_secs_f64(cycles as f64 / cycles_per_second);
        let output_bytes = program.outputs().iter().map(|&id| program.bytes_of(id)).sum();
        running + self.0.board.slow_read(output_bytes)
    }

    fn link(&self) -> Link {
        self.0.board.link()
    }

    fn holds(&self, input: &Data) -> bool {
        self.0.id.holds(input)
    }

    fn reopen(&self) -> Result<(), EngineError> {
        let Some(mut slot) = self.0.driver.try_lock() else {
            return Err(EngineError::Fault("it is still busy".into()));
        };
        *slot = None;
        Ok(())
    }
}
