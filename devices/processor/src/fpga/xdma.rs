//! The device nodes of Xilinx's XDMA driver, in which a file offset is an address on the card.

use std::{
    fs::File,
    io::{self, ErrorKind, Read},
    ops::Range,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::Errno,
};
use zeroize::Zeroize;

use super::files::{Access, open, open_locked};
use crate::port::Port;

const PAGE: usize = 4096;
/// The most bytes in one DMA transfer.
const TRANSFER_BYTES: usize = 1 << 20;
/// The length of one wait for the interrupt: 10 ms.
const EVENT_WAIT: Timespec = Timespec { tv_sec: 0, tv_nsec: 10_000_000 };
/// The kernel's own ERESTARTSYS, which the driver lets through when a transfer times out.
const TIMED_OUT: i32 = 512;

/// A port through the XDMA driver's device nodes.
pub struct Xdma {
    registers: File,
    to_card: File,
    from_card: File,
    events: File,
    /// The buffer that all data passes through. The driver pins a buffer's pages for writing in either direction, and
    /// an engine may need the buffer to be aligned as the card's address is.
    bounce: Vec<u8>,
}

fn check_whole_register(moved: usize) -> io::Result<()> {
    if moved != size_of::<u32>() {
        return Err(io::Error::other(format!("a register access moved {moved} bytes")));
    }
    Ok(())
}

/// Moves `len` bytes by calls to `transfer`, which is told how many are done.
///
/// A transfer that came up short goes on from there. One that failed is not repeated, since the card's state is unknown.
fn dma(len: usize, mut transfer: impl FnMut(usize) -> io::Result<usize>) -> io::Result<()> {
    let mut done = 0;
    while done < len {
        done += match transfer(done) {
            Ok(0) => return Err(io::Error::other("a DMA transfer moved nothing")),
            Ok(moved) => moved,
            Err(error) if error.raw_os_error() == Some(TIMED_OUT) => {
                return Err(io::Error::new(ErrorKind::TimedOut, "a DMA transfer timed out"));
            }
            Err(error) => return Err(io::Error::other(format!("a DMA transfer failed: {error}"))),
        };
    }
    Ok(())
}

impl Xdma {
    /// Locks and opens the card whose nodes' names start with this prefix, such as `/dev/xdma0`.
    pub fn open(prefix: &Path) -> io::Result<Self> {
        let node = |suffix: &str| {
            let mut name = prefix.as_os_str().to_owned();
            name.push(suffix);
            PathBuf::from(name)
        };
        Ok(Self {
            registers: open_locked(&node("_user"))?,
            to_card: open(&node("_h2c_0"), Access::Write)?,
            from_card: open(&node("_c2h_0"), Access::Read)?,
            events: open(&node("_events_0"), Access::Read)?,
            bounce: vec![0; TRANSFER_BYTES + PAGE],
        })
    }

    /// The part of the bounce buffer that lies in its page as the address does in the card's.
    fn window(&self, address: u64, len: usize) -> Range<usize> {
        let start = (address as usize).wrapping_sub(self.bounce.as_ptr().addr()) % PAGE;
        start..start + len
    }
}

impl Port for Xdma {
    fn read_register(&mut self, offset: u32) -> io::Result<u32> {
        let mut bytes = [0; 4];
        let moved = self.registers.read_at(&mut bytes, offset.into())?;
        check_whole_register(moved)?;
        Ok(u32::from_ne_bytes(bytes))
    }

    fn write_register(&mut self, offset: u32, value: u32) -> io::Result<()> {
        let moved = self.registers.write_at(&value.to_ne_bytes(), offset.into())?;
        check_whole_register(moved)
    }

    fn read_memory(&mut self, mut address: u64, bytes: &mut [u8]) -> io::Result<()> {
        for part in bytes.chunks_mut(TRANSFER_BYTES) {
            let window = self.window(address, part.len());
            let bounce = &mut self.bounce[window];
            let outcome =
                dma(part.len(), |done| self.from_card.read_at(&mut bounce[done..], address + done as u64));
            part.copy_from_slice(bounce);
            // The data may be secret, so it is wiped after a failure too.
            bounce.zeroize();
            outcome?;
            address += part.len() as u64;
        }
        Ok(())
    }

    fn write_memory(&mut self, mut address: u64, bytes: &[u8]) -> io::Result<()> {
        for part in bytes.chunks(TRANSFER_BYTES) {
            let window = self.window(address, part.len());
            let bounce = &mut self.bounce[window];
            bounce.copy_from_slice(part);
            let outcome =
                dma(part.len(), |done| self.to_card.write_at(&bounce[done..], address + done as u64));
            // The data may be secret, so it is wiped after a failure too.
            bounce.zeroize();
            outcome?;
            address += part.len() as u64;
        }
        Ok(())
    }

    /// Polls for an event before it reads one, since a read without one would block for good.
    ///
    /// An event is a flag, which may be left from an earlier run.
    fn await_interrupt(&mut self) -> io::Result<bool> {
        let ready = poll(&mut [PollFd::new(&self.events, PollFlags::IN)], Some(&EVENT_WAIT));
        match ready {
            Ok(0) | Err(Errno::INTR) => Ok(false),
            Ok(_) => {
                let moved = self.events.read(&mut [0; 4])?;
                check_whole_register(moved)?;
                Ok(true)
            }
            Err(error) => Err(error.into()),
        }
    }
}
