use std::io;

/// All that the driver can do to a processor, whether simulated or on a card.
pub trait Port: Send {
    fn read_register(&mut self, offset: u32) -> io::Result<u32>;

    fn write_register(&mut self, offset: u32, value: u32) -> io::Result<()>;

    fn read_memory(&mut self, address: u64, bytes: &mut [u8]) -> io::Result<()>;

    fn write_memory(&mut self, address: u64, bytes: &[u8]) -> io::Result<()>;

    /// Waits some tens of milliseconds at most, and says whether the interrupt came.
    fn await_interrupt(&mut self) -> io::Result<bool>;
}
