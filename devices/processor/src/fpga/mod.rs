//! The processor on a card. docs/fpga.md says what the card must be like.

mod bars;
mod files;
mod xdma;

use std::{
    io,
    ops::RangeInclusive,
    path::{Path, PathBuf},
    time::Duration,
};

use proverd_engine::{DeviceKind, Link};

use self::{bars::Bars, xdma::Xdma};
use crate::{board::Board, port::Port};

const MEBIBYTE: u64 = 1 << 20;
/// The rate of reading from a BAR, where each word is a round trip.
const BAR_READ_BYTES_PER_SECOND: f64 = 4e6;

/// How the host reaches a card.
#[derive(Clone, Copy, Debug)]
enum Transport {
    /// Through its mapped BARs. The card's path is a PCI function's folder in sysfs.
    Bars,
    /// Through the XDMA driver. The card's path is what the names of the driver's nodes start with.
    Xdma,
}

/// An FPGA card on the PCI bus, as a board.
#[derive(Clone, Debug)]
pub struct Card {
    path: PathBuf,
    transport: Transport,
    memory_bytes: u64,
}

impl Card {
    /// The default size of a card's memory: one DDR4 channel of an Alveo U250.
    pub const USUAL_MEMORY: u64 = 16 << 30;
    /// The sizes of memory that are accepted. More could not be zeroed within the watchdog's usual time.
    pub const MEMORY: RangeInclusive<u64> = MEBIBYTE..=64 << 30;

    /// Describes the card at a path, where it need not be yet. Only whole mebibytes of its memory are used.
    pub fn at(path: &Path, memory_bytes: u64) -> Self {
        let transport =
            if path.is_dir() || path.starts_with("/sys") { Transport::Bars } else { Transport::Xdma };
        Self { path: path.into(), transport, memory_bytes: memory_bytes / MEBIBYTE * MEBIBYTE }
    }
}

impl Board for Card {
    const KIND: DeviceKind = DeviceKind::Fpga;
    const DESCRIPTION: &'static str = "on an FPGA";
    /// The clock that fpga/u250.tcl asks for. It has not been measured, and the pool corrects it.
    const CYCLES_PER_SECOND: f64 = 100e6;
    const STARTS_BLANK: bool = false;

    fn memory_bytes(&self) -> u64 {
        self.memory_bytes
    }

    fn link(&self) -> Link {
        let bytes_per_second = match self.transport {
            Transport::Bars => 1e9,
            Transport::Xdma => 3e9,
        };
        Link { latency: Duration::from_micros(200), bytes_per_second, ..Link::NONE }
    }

    fn slow_read(&self, bytes: u64) -> Duration {
        match self.transport {
            Transport::Bars => Duration::from_secs_f64(bytes as f64 / BAR_READ_BYTES_PER_SECOND),
            Transport::Xdma => Duration::ZERO,
        }
    }

    fn open(&self) -> io::Result<Box<dyn Port>> {
        Ok(match self.transport {
            Transport::Bars => Box::new(Bars::open(&self.path, self.memory_bytes)?),
            Transport::Xdma => Box::new(Xdma::open(&self.path)?),
        })
    }
}
