//! A card's PCI BARs, mapped through sysfs, with the registers in BAR 0 and the memory in BAR 4 as on AWS F2.
//!
//! No kernel driver is bound, so there is neither DMA nor an interrupt.
#![allow(unsafe_code, reason = "a transport")]

use std::{
    fs::File,
    io,
    path::Path,
    sync::atomic::{Ordering, fence},
    thread,
    time::Duration,
};

use memmap2::{MmapOptions, MmapRaw};

use super::files::{Access, open, open_locked, with_path};
use crate::port::Port;

const REGISTER_BYTES: u64 = 4096;
/// The size of each access to the memory.
const WORD_BYTES: usize = size_of::<u64>();
/// The pause that stands in for a wait for the interrupt.
const POLL: Duration = Duration::from_micros(50);

/// A mapping that is only ever touched by volatile accesses of whole words.
struct Bar {
    map: MmapRaw,
    /// Kept open for its lock.
    _file: File,
}

impl Bar {
    fn map(file: File, path: &Path, bytes: u64) -> io::Result<Self> {
        // An access past the end would be a signal rather than an error.
        if file.metadata()?.len() < bytes {
            let error = io::Error::other(format!("the BAR has fewer than {bytes} bytes"));
            return Err(with_path(path, error));
        }
        let map =
            MmapOptions::new().len(bytes as usize).map_raw(&file).map_err(|error| with_path(path, error))?;
        Ok(Self { map, _file: file })
    }

    /// Points to the word at this offset, if that is aligned and inside the mapping.
    fn word<T>(&self, offset: u64) -> io::Result<*mut T> {
        let size = size_of::<T>() as u64;
        if !offset.is_multiple_of(size) || offset > self.map.len() as u64 - size {
            return Err(io::Error::other(format!("{offset:#x} is no word of the BAR")));
        }
        Ok(self.map.as_mut_ptr().wrapping_add(offset as usize).cast())
    }

    fn read<T: Copy + From<u8> + Into<u64>>(&self, offset: u64) -> io::Result<T> {
        let word = self.word::<T>(offset)?;
        // SAFETY: `word` found it aligned and inside the mapping, and any bits are a valid integer.
        Ok(unsafe { word.read_volatile() })
    }

    fn write<T: Copy>(&mut self, offset: u64, value: T) -> io::Result<()> {
        let word = self.word::<T>(offset)?;
        // SAFETY: it is aligned and inside the mapping, to which no reference exists.
        unsafe { word.write_volatile(value) };
        Ok(())
    }
}

/// A port through a card's two mapped BARs.
pub struct Bars {
    registers: Bar,
    memory: Bar,
}

impl Bars {
    /// Locks and maps the card whose PCI function has this folder in sysfs.
    pub fn open(folder: &Path, memory_bytes: u64) -> io::Result<Self> {
        // Linux offers a write-combining view of a prefetchable BAR, in which stores become bursts.
        let write_combining = folder.join("resource4_wc");
        let memory_path = if write_combining.exists() { write_combining } else { folder.join("resource4") };
        let registers_path = folder.join("resource0");

        let registers = Bar::map(open_locked(&registers_path)?, &registers_path, REGISTER_BYTES)?;
        let memory = Bar::map(open(&memory_path, Access::ReadWrite)?, &memory_path, memory_bytes)?;
        Ok(Self { registers, memory })
    }
}

fn partial_word() -> io::Error {
    io::Error::other("a transfer is not of whole 64-bit words")
}

impl Port for Bars {
    fn read_register(&mut self, offset: u32) -> io::Result<u32> {
        self.registers.read(offset.into()).map(u32::from_le)
    }

    fn write_register(&mut self, offset: u32, value: u32) -> io::Result<()> {
        self.registers.write(offset.into(), value.to_le())
    }

    fn read_memory(&mut self, address: u64, bytes: &mut [u8]) -> io::Result<()> {
        let (words, []) = bytes.as_chunks_mut() else { return Err(partial_word()) };
        // Reads of write-combining memory could otherwise pass the read that saw the run end.
        fence(Ordering::SeqCst);
        for (word, address) in words.iter_mut().zip((address..).step_by(WORD_BYTES)) {
            *word = self.memory.read::<u64>(address)?.to_ne_bytes();
        }
        Ok(())
    }

    fn write_memory(&mut self, address: u64, bytes: &[u8]) -> io::Result<()> {
        let (words, []) = bytes.as_chunks() else { return Err(partial_word()) };
        for (word, address) in words.iter().zip((address..).step_by(WORD_BYTES)) {
            self.memory.write(address, u64::from_ne_bytes(*word))?;
        }
        // Writes are posted, and a command takes another path on the card. A read behind them waits until they land.
        fence(Ordering::SeqCst);
        if !words.is_empty() {
            let last_word = address + (bytes.len() - WORD_BYTES) as u64;
            self.memory.read::<u64>(last_word)?;
        }
        Ok(())
    }

    fn await_interrupt(&mut self) -> io::Result<bool> {
        thread::sleep(POLL);
        Ok(false)
    }
}
