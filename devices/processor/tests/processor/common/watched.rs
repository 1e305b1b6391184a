//! A board around the simulator, through which a test can watch and disturb the driver.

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

/// A simulator that a test can look into. Its clones share one running process.
#[derive(Clone)]
pub struct Watched {
    simulator: Simulator,
    port: Arc<Mutex<Option<Box<dyn Port>>>>,
    /// The bytes that have been written to the device's memory.
    pub bytes_written: Arc<AtomicU64>,
    /// Runs in place of each wait for the interrupt.
    on_wait: Arc<Mutex<Option<Hook>>>,
}

impl Watched {
    /// Watches the usual simulator, with this much memory.
    pub fn new(stall_seed: u64, memory_bytes: u64) -> Self {
        Self::of(Simulator { memory_bytes, ..simulator(stall_seed) })
    }

    /// Watches any simulator.
    pub fn of(simulator: Simulator) -> Self {
        Self { simulator, port: Arc::default(), bytes_written: Arc::default(), on_wait: Arc::default() }
    }

    /// Runs `hook` in place of each of the driver's waits for the interrupt.
    pub fn replace_waits(&self, hook: impl FnMut(&mut dyn Port) -> io::Result<()> + Send + 'static) {
        *self.on_wait.lock() = Some(Box::new(hook));
    }

    /// Lets the driver wait for the interrupt again.
    pub fn restore_waits(&self) {
        *self.on_wait.lock() = None;
    }

    /// Gives a signal that cancels once the driver has read the state this many times.
    ///
    /// The driver does not wait meanwhile, so only those reads move the clock, by a few cycles each.
    pub fn cancel_after(&self, mut reads: u32) -> Cancel {
        let cancel = Cancel::default();
        let signal = cancel.clone();
        self.replace_waits(move |_| {
            reads = reads.saturating_sub(1);
            if reads == 0 {
                signal.cancel();
            }
            Ok(())
        });
        cancel
    }

    fn with_port<T>(&self, work: impl FnOnce(&mut dyn Port) -> T) -> T {
        let mut port = self.port.lock();
        work(&mut **port.as_mut().unwrap())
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
        self.with_port(|port| port.read_register(offset))
    }

    fn write_register(&mut self, offset: u32, value: u32) -> io::Result<()> {
        self.with_port(|port| port.write_register(offset, value))
    }

    fn read_memory(&mut self, address: u64, bytes: &mut [u8]) -> io::Result<()> {
        self.with_port(|port| port.read_memory(address, bytes))
    }

    fn write_memory(&mut self, address: u64, bytes: &[u8]) -> io::Result<()> {
        self.bytes_written.fetch_add(bytes.len() as u64, SeqCst);
        self.with_port(|port| port.write_memory(address, bytes))
    }

    fn await_interrupt(&mut self) -> io::Result<bool> {
        match &mut *self.on_wait.lock() {
            Some(hook) => self.with_port(hook).map(|()| false),
            None => self.with_port(|port| port.await_interrupt()),
        }
    }
}
