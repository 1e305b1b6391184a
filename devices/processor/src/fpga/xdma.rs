//! The device nodes of Xilinx's XDMA driver, in which a file offset is an address on the card.

use std::{
    fs::File,
    io::{self, ErrorKind, Read},
    ops::Range,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use zeroize::Zeroize;

use super::{open, open_locked};
use crate::Port;

const PAGE: usize = 4096;
const TRANSFER_BYTES: usize = 1 << 20;
const EVENT_WAIT: Timespec = Timespec { tv_sec: 0, tv_nsec: 10_000_000 };
/// The kernel's own ERESTARTSYS, which the driver lets through when a transfer times out.
const TIMED_OUT: i32 = 512;

pub struct Xdma {
    registers: File,
    to_card: File,
    from_card: File,
    events: File,
    /// The driver pins a buffer's pages for writing in either direction, and an engine may need the buffer to be
    /// aligned as the card's address is. So all data passes through here.
    bounce: Vec<u8>,
}

fn whole_register(moved: usize) -> io::Result<()> {
    if moved == 4 { Ok(()) } else { Err(io::Error::other(format!("a register access moved {moved} bytes"))) }
}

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
    pub fn open(prefix: &Path) -> io::Result<Self> {
        let node = |suffix| {
            PathBuf::from(std::ffi::OsString::from_iter([prefix.as_os_str(), std::ffi::OsStr::new(suffix)]))
        };
        Ok(Self {
            registers: open_locked(&node("_user"))?,
            to_card: open(&node("_h2c_0"), false, true)?,
            from_card: open(&node("_c2h_0"), true, false)?,
            events: open(&node("_events_0"), true, false)?,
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
        whole_register(self.registers.read_at(&mut bytes, offset.into())?)?;
        Ok(u32::from_ne_bytes(bytes))
    }

    fn write_register(&mut self, offset: u32, value: u32) -> io::Result<()> {
        whole_register(self.registers.write_at(&value.to_ne_bytes(), offset.into())?)
    }

    fn read_memory(&mut self, address: u64, bytes: &mut [u8]) -> io::Result<()> {
        bytes.chunks_mut(TRANSFER_BYTES).zip((address..).step_by(TRANSFER_BYTES)).try_for_each(
            |(part, address)| {
                let window = self.window(address, part.len());
                let bounce = &mut self.bounce[window];
                let moved = dma(part.len(), |done| {
                    self.from_card.read_at(&mut bounce[done..], address + done as u64)
                });
                part.copy_from_slice(bounce);
                bounce.zeroize();
                moved
            },
        )
    }

    fn write_memory(&mut self, address: u64, bytes: &[u8]) -> io::Result<()> {
        bytes.chunks(TRANSFER_BYTES).zip((address..).step_by(TRANSFER_BYTES)).try_for_each(
            |(part, address)| {
                let window = self.window(address, part.len());
                let bounce = &mut self.bounce[window];
                bounce.copy_from_slice(part);
                let moved =
                    dma(part.len(), |done| self.to_card.write_at(&bounce[done..], address + done as u64));
                bounce.zeroize();
                moved
            },
        )
    }

    /// An event is a flag, which may be left from an earlier run. A read without one would block for good.
    fn await_interrupt(&mut self) -> io::Result<bool> {
        match poll(&mut [PollFd::new(&self.events, PollFlags::IN)], Some(&EVENT_WAIT)) {
            Ok(0) | Err(rustix::io::Errno::INTR) => Ok(false),
            Ok(_) => whole_register(self.events.read(&mut [0; 4])?).map(|()| true),
            Err(error) => Err(error.into()),
        }
    }
}
