//! The trait that the simulator and the FPGA card both implement.

use std::{io, time::Duration};

use proverd_engine::{DeviceKind, Link};

use crate::port::Port;

/// What a processor runs on: its memory, its speed and the way to reach it.
pub trait Board: Send + Sync + 'static {
    /// The kind of device that users see.
    const KIND: DeviceKind;
    /// The end of the device's description, after the number of PEs.
    const DESCRIPTION: &'static str;
    /// The expected rate of the clock.
    const CYCLES_PER_SECOND: f64;
    /// Whether the memory is all zeros whenever the board is opened.
    const STARTS_BLANK: bool;

    /// The size of the device's memory.
    fn memory_bytes(&self) -> u64;

    /// The latency and rate of transfers to the device.
    ///
    /// A change of mode adds nothing here. It only loads constants, which the cycle model counts.
    fn link(&self) -> Link {
        Link { latency: Duration::from_micros(200), bytes_per_second: 1e9, ..Link::NONE }
    }

    /// The time that reading this many bytes takes beyond the link's rate.
    fn slow_read(&self, _bytes: u64) -> Duration {
        Duration::ZERO
    }

    /// Connects to the processor. The caller closes its previous port first.
    fn open(&self) -> io::Result<Box<dyn Port>>;
}
