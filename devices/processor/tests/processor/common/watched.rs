use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
};

use parking_lot::Mutex;
use proverd_engine::{Cancel, DeviceKind};
use proverd_processor::{Board, Port, simulator::Simulator};

use super::simulator;

type Hook = Box<dyn FnMut(&mut dyn Port) -> io::Result<()> + Send>;

/// A simulator that a test can look into.
#[derive(Clone)]
pub struct Watched {
    simulator: Simulator,
    port: Arc<Mutex<Option<Box<dyn Port>>>>,
    pub bytes_written: Arc<AtomicU64>,
    /// Runs in place of each wait for the interrupt.
    pub on_wait: Arc<Mutex<Option<Hook>>>,
}

impl Watched {
    pub fn new(stall_seed: u64, memory_bytes: u64) -> Self {
        Self::of(Simulator { memory_bytes, ..simulator(stall_seed) })
    }

    pub fn of(simulator: Simulator) -> Self {
        Self { simulator, port: Arc::default(), bytes_written: Arc::default(), on_wait: Arc::default() }
    }

    /// With no waits, only the reads of the state move the clock, by a few cycles each.
    pub fn cancel_after(&self, mut reads: u32) -> Cancel {
        let cancel = Cancel::default();
        let signal = cancel.clone();
        *self.on_wait.lock() = Some(Box::new(move |_| {
            reads = reads.saturating_sub(1);
            (reads == 0).then(|| signal.cancel());
            Ok(())
        }));
        cancel
    }

    fn with<T>(&self, work: impl FnOnce(&mut dyn Port) -> T) -> T {
        work(&mut **self.port.lock().as_mut().unwrap())
    }
}

impl Board for Watched {
    const KIND: DeviceKind = DeviceKind::Rtl;
    const DESCRIPTION: &'static str = "watched";
    const CYCLES_PER_SECOND: f64 = Simulator::CYCLES_PER_SECOND;
    const STARTS_BLANK: bool = true;

    fn memory_bytes(&self) -> u64 {
        self.simulator.memory_bytes
    }

    fn open(&self) -> io::Result<Box<dyn Port>> {
        *self.port.lock() = Some(self.simulator.open()?);
        Ok(Box::new(self.clone()))
    }
}

impl Port for Watched {
    fn read_register(&mut self, offset: u32) -> io::Result<u32> {
        self.with(|port| port.read_register(offset))
    }

    fn write_register(&mut self, offset: u32, value: u32) -> io::Result<()> {
        self.with(|port| port.write_register(offset, value))
    }

    fn read_memory(&mut self, address: u64, bytes: &mut [u8]) -> io::Result<()> {
        self.with(|port| port.read_memory(address, bytes))
    }

    fn write_memory(&mut self, address: u64, bytes: &[u8]) -> io::Result<()> {
        self.bytes_written.fetch_add(bytes.len() as u64, SeqCst);
        self.with(|port| port.write_memory(address, bytes))
    }

    fn await_interrupt(&mut self) -> io::Result<bool> {
        match &mut *self.on_wait.lock() {
            Some(hook) => self.with(hook).map(|()| false),
            None => self.with(|port| port.await_interrupt()),
        }
    }
}
