//! Running L1 programs through the host's registers.

use std::{
    io,
    time::{Duration, Instant},
};

use proverd_engine::{Clocked, EngineError};

use crate::{
    isa::{self, Command, Csr, State},
    port::Port,
};

/// How long the transfers under way get to end after an abort.
const ABORT_TIMEOUT: Duration = Duration::from_secs(10);
/// The offset of the high half of a 64-bit register from its low half.
const HIGH_HALF: u32 = 4;

/// Turns a port's error into a fault of the device.
pub fn fault(error: io::Error) -> EngineError {
    EngineError::Fault(error.to_string())
}

/// Reads a register that never has all its bits set on a live card.
fn read_live(port: &mut dyn Port, csr: Csr) -> io::Result<u32> {
    match port.read_register(csr as u32)? {
        u32::MAX => Err(io::Error::other("it reads as all ones, as a card does that is dead or off the bus")),
        value => Ok(value),
    }
}

/// Checks that the processor has not been reset since [`attach`].
///
/// A reset or a new bitstream clears the interrupt's enable, and may have lost the resident keys too.
pub fn check_attached(port: &mut dyn Port) -> io::Result<()> {
    match read_live(port, Csr::InterruptEnable)? {
        1 => Ok(()),
        _ => Err(io::Error::other("it has been reset")),
    }
}

/// Checks that this is our design, and stops whatever an earlier driver left running.
pub fn attach(port: &mut dyn Port) -> io::Result<()> {
    let id = read_live(port, Csr::Id)?;
    let version = read_live(port, Csr::Version)?;
    if id != isa::ID || version != isa::VERSION {
        let expected = format!("{:#x} version {}", isa::ID, isa::VERSION);
        return Err(io::Error::other(format!("the design is {id:#x} version {version}, not {expected}")));
    }
    port.write_register(Csr::InterruptEnable as u32, 1)?;
    abort(port)
}

/// Reads how many cores the design has.
pub fn cores(port: &mut dyn Port) -> io::Result<u32> {
    match read_live(port, Csr::Cores)? {
        cores @ 1..=isa::MAX_CORES => Ok(cores),
        other => Err(io::Error::other(format!("it says that it has {other} cores"))),
    }
}

/// Runs the L1 programs of the first `cores` cores to their end, and gives the hardware's counters.
///
/// The programs lie from `address` on, and the longest has `words` instructions. `check` is called between waits, and
/// its error stops the run.
pub fn run(
    port: &mut dyn Port,
    cores: u32,
    address: u64,
    words: u32,
    check: impl Fn() -> Result<(), EngineError>,
) -> Result<Clocked, EngineError> {
    start(port, cores, address, words).map_err(fault)?;
    loop {
        if let Err(reason) = check() {
            abort(port).map_err(fault)?;
            return Err(reason);
        }
        // The state is read even with no interrupt, which a card can lose.
        port.await_interrupt().map_err(fault)?;
        match state(port).map_err(fault)? {
            State::Running => {}
            State::Halted => return finish(port).map_err(fault),
            other => return Err(EngineError::Fault(format!("the processor stopped in the state {other:?}"))),
        }
    }
}

fn send(port: &mut dyn Port, command: Command) -> io::Result<()> {
    port.write_register(Csr::Command as u32, command as u32)
}

fn start(port: &mut dyn Port, cores: u32, address: u64, words: u32) -> io::Result<()> {
    port.write_register(Csr::Program as u32, address as u32)?;
    port.write_register(Csr::Program as u32 + HIGH_HALF, (address >> 32) as u32)?;
    port.write_register(Csr::ProgramLength as u32, words)?;
    port.write_register(Csr::CoreMask as u32, u32::MAX >> (isa::MAX_CORES - cores))?;
    send(port, Command::Start)
}

fn state(port: &mut dyn Port) -> io::Result<State> {
    let bits = read_live(port, Csr::State)?;
    State::from_bits(bits.into()).ok_or_else(|| io::Error::other(format!("its state reads {bits:#x}")))
}

fn read_counter(port: &mut dyn Port, csr: Csr) -> io::Result<u64> {
    let low = port.read_register(csr as u32)?;
    let high = port.read_register(csr as u32 + HIGH_HALF)?;
    Ok(u64::from(high) << 32 | u64::from(low))
}

/// Reads the counters of a run that has halted, and returns the processor to idle.
fn finish(port: &mut dyn Port) -> io::Result<Clocked> {
    let pes = cores(port)? * isa::PES;
    let cycles = read_counter(port, Csr::Cycles)?;
    let clocked = Clocked {
        cycles,
        pe_cycles: cycles.saturating_mul(pes.into()),
        busy_pe_cycles: read_counter(port, Csr::BusyPes)?,
        memory_stalls: read_counter(port, Csr::MemoryStalls)?,
        bucket_stalls: read_counter(port, Csr::BucketStalls)?,
    };
    check_attached(port)?;
    send(port, Command::Acknowledge)?;
    Ok(clocked)
}

/// Asks any run to stop, and does not wait for that.
pub fn request_abort(port: &mut dyn Port) -> io::Result<()> {
    send(port, Command::Abort)
}

/// Stops any run, waits until it has ended, and returns the processor to idle.
fn abort(port: &mut dyn Port) -> io::Result<()> {
    request_abort(port)?;
    let asked = Instant::now();
    while state(port)? == State::Running {
        if asked.elapsed() > ABORT_TIMEOUT {
            return Err(io::Error::other("the processor does not stop"));
        }
        port.await_interrupt()?;
    }
    send(port, Command::Acknowledge)
}
