//! The processor on a card. docs/fpga.md says what the card must be like.

mod bars;
mod xdma;

use std::{
    fs::{File, OpenOptions, TryLockError},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use proverd_engine::{DeviceKind, Link};

use crate::{Board, Port};

/// One DDR4 channel of an Alveo U250.
const MEMORY_BYTES: u64 = 16 << 30;

#[derive(Clone, Debug)]
pub enum Card {
    /// What the names of the XDMA driver's nodes start with, such as `/dev/xdma0`.
    Xdma(PathBuf),
    /// A PCI function's folder in sysfs.
    Bars(PathBuf),
}

impl Card {
    /// The card need not be there yet.
    pub fn at(path: &Path) -> Self {
        if path.is_dir() || path.starts_with("/sys") {
            Self::Bars(path.into())
        } else {
            Self::Xdma(path.into())
        }
    }
}

impl Board for Card {
    const KIND: DeviceKind = DeviceKind::Fpga;
    const DESCRIPTION: &'static str = "12 PEs, on an FPGA";
    /// What fpga/u250.tcl asks for. It has not been measured, and the pool corrects it.
    const CYCLES_PER_SECOND: f64 = 100e6;

    fn memory_bytes(&self) -> u64 {
        MEMORY_BYTES
    }

    fn link(&self) -> Link {
        let bytes_per_second = if let Self::Xdma(_) = self { 3e9 } else { 1e9 };
        Link { latency: Duration::from_micros(200), bytes_per_second, ..Link::NONE }
    }

    fn open(&self) -> io::Result<Box<dyn Port>> {
        Ok(match self {
            Self::Xdma(prefix) => Box::new(xdma::Xdma::open(prefix)?),
            Self::Bars(folder) => Box::new(bars::Bars::open(folder)?),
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
