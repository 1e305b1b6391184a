//! The connection between the driver and a processor.

use std::io;

/// All that the driver can do to a processor, whether simulated or on a card.
pub trait Port: Send {
    /// Reads the host register at this byte offset.
    fn read_register(&mut self, offset: u32) -> io::Result<u32>;

    /// Writes the host register at this byte offset.
    fn write_register(&mut self, offset: u32, value: u32) -> io::Result<()>;

    /// Fills `bytes` from the device's memory.
    fn read_memory(&mut self, address: u64, bytes: &mut [u8]) -> io::Result<()>;

    /// Copies `bytes` into the device's memory.
    fn write_memory(&mut self, address: u64, bytes: &[u8]) -> io::Result<()>;

    /// Waits some tens of milliseconds at most, and says whether the interrupt came.
    fn await_interrupt(&mut self) -> io::Result<bool>;
}
