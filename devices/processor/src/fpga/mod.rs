//! The processor on a card. docs/fpga.md says what the card must be like.

mod bars;
mod xdma;

use std::{
    fs::{File, OpenOptions, TryLockError},
    io,
    ops::RangeInclusive,
    path::{Path, PathBuf},
    time::Duration,
};

use proverd_engine::{DeviceKind, Link};

use crate::{Board, Port};

/// Each word that is read from a BAR is a round trip.
const BAR_READ_BYTES_PER_SECOND: f64 = 4e6;

#[derive(Clone, Debug)]
pub struct Card {
    /// A PCI function's folder in sysfs, or what the names of the XDMA driver's nodes start with.
    path: PathBuf,
    is_mapped: bool,
    memory_bytes: u64,
}

impl Card {
    /// One DDR4 channel of an Alveo U250.
    pub const USUAL_MEMORY: u64 = 16 << 30;
    /// More could not be zeroed within the watchdog's usual time.
    pub const MEMORY: RangeInclusive<u64> = 1 << 20..=64 << 30;

    /// The card need not be there yet. Only whole mebibytes of its memory are used.
    pub fn at(path: &Path, memory_bytes: u64) -> Self {
        let is_mapped = path.is_dir() || path.starts_with("/sys");
        Self { path: path.into(), is_mapped, memory_bytes: memory_bytes >> 20 << 20 }
    }
}

impl Board for Card {
    const KIND: DeviceKind = DeviceKind::Fpga;
    const DESCRIPTION: &'static str = "on an FPGA";
    /// What fpga/u250.tcl asks for. It has not been measured, and the pool corrects it.
    const CYCLES_PER_SECOND: f64 = 100e6;
    const STARTS_BLANK: bool = false;

    fn memory_bytes(&self) -> u64 {
        self.memory_bytes
    }

    fn link(&self) -> Link {
        let bytes_per_second = if self.is_mapped { 1e9 } else { 3e9 };
        Link { latency: Duration::from_micros(200), bytes_per_second, ..Link::NONE }
    }

    fn slow_read(&self, bytes: u64) -> Duration {
        Duration::from_secs_f64(if self.is_mapped { bytes as f64 / BAR_READ_BYTES_PER_SECOND } else { 0.0 })
    }

    fn open(&self) -> io::Result<Box<dyn Port>> {
        Ok(match self.is_mapped {
            true => Box::new(bars::Bars::open(&self.path, self.memory_bytes)?),
            false => Box::new(xdma::Xdma::open(&self.path)?),
        })
    }
}

fn naming(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

fn open(path: &Path, reads: bool, writes: bool) -> io::Result<File> {
    OpenOptions::new().read(reads).write(writes).open(path).map_err(naming(path))
}

/// Two drivers on one card would overwrite each other's memory. The lock lasts while the file is open.
fn open_locked(path: &Path) -> io::Result<File> {
    let file = open(path, true, true)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => {
            Err(naming(path)(io::Error::other("the card is in use by another driver")))
        }
        Err(TryLockError::Error(error)) => Err(naming(path)(error)),
    }
}
