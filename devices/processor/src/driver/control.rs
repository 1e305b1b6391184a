//! Running L1 programs through the host's registers.

use std::{
    io,
    time::{Duration, Instant},
};

use proverd_engine::{Clocked, EngineError};

use crate::{
    Port,
    isa::{self, Command, Csr, State},
};

/// How long the transfers under way get to end.
const ABORT_TIMEOUT: Duration = Duration::from_secs(10);

pub fn fault(error: io::Error) -> EngineError {
    EngineError::Fault(error.to_string())
}

/// For a register that never has all its bits set.
fn read_live(port: &mut dyn Port, csr: Csr) -> io::Result<u32> {
    match port.read_register(csr as u32)? {
        u32::MAX => Err(io::Error::other("it reads as all ones, as a card does that is dead or off the bus")),
        value => Ok(value),
    }
}

/// A reset or a new bitstream clears the interrupt's enable, and may have lost the resident keys too.
pub fn check_attached(port: &mut dyn Port) -> io::Result<()> {
    match read_live(port, Csr::InterruptEnable)? {
        1 => Ok(()),
        _ => Err(io::Error::other("it has been reset")),
    }
}

/// Checks that this is our design, and stops whatever an earlier driver left running.
pub fn attach(port: &mut dyn Port) -> io::Result<()> {
    let (id, version) = (read_live(port, Csr::Id)?, read_live(port, Csr::Version)?);
    if (id, version) != (isa::ID, isa::VERSION) {
        let expected = format!("{:#x} version {}", isa::ID, isa::VERSION);
        return Err(io::Error::other(format!("the design is {id:#x} version {version}, not {expected}")));
    }
    port.write_register(Csr::InterruptEnable as u32, 1)?;
    abort(port)
}

/// How many cores the design has.
pub fn cores(port: &mut dyn Port) -> io::Result<u32> {
    match read_live(port, Csr::Cores)? {
        cores @ 1..=isa::MAX_CORES => Ok(cores),
        other => Err(io::Error::other(format!("it says that it has {other} cores"))),
    }
}

/// Runs the programs of the first `cores` cores, which lie from this address on, and stops them if `check` fails.
pub fn run(
    port: &mut dyn Port,
    cores: u32,
    address: u64,
    words: u32,
    check: impl Fn() -> Result<(), EngineError>,
) -> Result<Clocked, EngineError> {
    let writes = [
        (Csr::Program as u32, address as u32),
        (Csr::Program as u32 + 4, (address >> 32) as u32),
        (Csr::ProgramLength as u32, words),
        (Csr::CoreMask as u32, u32::MAX >> (isa::MAX_CORES - cores)),
        (Csr::Command as u32, Command::Start as u32),
    ];
    writes.into_iter().try_for_each(|(offset, value)| port.write_register(offset, value)).map_err(fault)?;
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

fn state(port: &mut dyn Port) -> io::Result<State> {
    let bits = read_live(port, Csr::State)?;
    State::from_bits(bits.into()).ok_or_else(|| io::Error::other(format!("its state reads {bits:#x}")))
}

fn finish(port: &mut dyn Port) -> io::Result<Clocked> {
    let pes = cores(port)? * isa::PES;
    let mut counter = |csr: Csr| {
        let (low, high) = (port.read_register(csr as u32)?, port.read_register(csr as u32 + 4)?);
        io::Result::Ok(u64::from(high) << 32 | u64::from(low))
    };
    let cycles = counter(Csr::Cycles)?;
    let clocked = Clocked {
        cycles,
        pe_cycles: cycles.saturating_mul(pes.into()),
        busy_pe_cycles: counter(Csr::BusyPes)?,
        memory_stalls: counter(Csr::MemoryStalls)?,
        bucket_stalls: counter(Csr::BucketStalls)?,
    };
    check_attached(port)?;
    port.write_register(Csr::Command as u32, Command::Acknowledge as u32)?;
    Ok(clocked)
}

fn abort(port: &mut dyn Port) -> io::Result<()> {
    port.write_register(Csr::Command as u32, Command::Abort as u32)?;
    let start = Instant::now();
    while state(port)? == State::Running {
        if start.elapsed() > ABORT_TIMEOUT {
            return Err(io::Error::other("the processor does not stop"));
        }
        port.await_interrupt()?;
    }
    port.write_register(Csr::Command as u32, Command::Acknowledge as u32)
}
