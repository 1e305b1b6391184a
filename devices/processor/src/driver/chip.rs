//! Running L1 programs on an attached processor, and cleaning it.

use std::time::{Duration, Instant};

use proverd_engine::{Clocked, EngineError};

use super::{
    control::{self, fault},
    memory::Block,
    transfer,
};
use crate::{
    isa::WORD_BYTES,
    layout::SCALAR_BYTES,
    lower::{L1Program, scrub, vector},
    port::Port,
};

/// The longest that an L1 program which cleans the device may take, beside the time for the memory that it zeroes.
const CLEANING_TIMEOUT: Duration = Duration::from_secs(20);
/// The bytes that are zeroed in a cycle of the expected clock, even by a simulator with a small share of a core. It is a
/// sixteenth of the port's rate.
const SLOWEST_ZEROING: f64 = 4.0;

/// A processor that has answered as our design.
pub struct Chip {
    port: Box<dyn Port>,
    cores: u32,
    cycles_per_second: f64,
}

impl Chip {
    /// Checks the design behind a port, and stops whatever it is running.
    pub fn attach(mut port: Box<dyn Port>, cycles_per_second: f64) -> Result<Self, EngineError> {
        control::attach(&mut *port).map_err(fault)?;
        let cores = control::cores(&mut *port).map_err(fault)?;
        Ok(Self { port, cores, cycles_per_second })
    }

    /// The port, for transfers.
    pub fn port(&mut self) -> &mut dyn Port {
        &mut *self.port
    }

    /// The number of cores that the design has.
    pub fn cores(&self) -> u32 {
        self.cores
    }

    /// The memory that an L1 program for every core needs.
    pub fn l1_bytes(&self) -> u64 {
        u64::from(self.cores) * L1Program::BYTES
    }

    /// The smallest arena that [`Self::scrub`] can work in.
    pub fn scrub_bytes(&self) -> u64 {
        self.l1_bytes() + scrub::BYTES
    }

    /// Runs an L1 program on each of the first cores, and stops them if `check` fails meanwhile.
    pub fn execute(
        &mut self,
        per_core: Vec<L1Program>,
        check: impl Fn() -> Result<(), EngineError>,
    ) -> Result<Clocked, EngineError> {
        let images: Vec<_> = per_core.into_iter().map(L1Program::finish).collect();
        let mut most_words = 0;
        for image in &images {
            self.port.write_memory(image.code_address, &image.code).map_err(fault)?;
            self.port.write_memory(image.constants_address, &image.constants).map_err(fault)?;
            most_words = most_words.max(image.code.len() as u64 / WORD_BYTES);
        }
        control::run(self.port(), images.len() as u32, images[0].code_address, most_words as u32, check)
    }

    /// Runs L1 programs that clean the device. No caller may cancel those, so they have a deadline instead.
    fn execute_cleaning(&mut self, per_core: Vec<L1Program>, timeout: Duration) -> Result<(), EngineError> {
        let start = Instant::now();
        let check_deadline = || {
            if start.elapsed() >= timeout {
                return Err(EngineError::Fault("it did not finish wiping itself".into()));
            }
            Ok(())
        };
        self.execute(per_core, check_deadline)?;
        Ok(())
    }

    /// Has the device fill its whole memory with zeros.
    ///
    /// Memory with ECC also needs this, as it answers with an error where it has never been written.
    pub fn zero_memory(&mut self, memory_bytes: u64) -> Result<(), EngineError> {
        transfer::erase(self.port(), 0, L1Program::BYTES).map_err(fault)?;
        let mut l1 = L1Program::at(0);
        vector::zero(&mut l1, 0, memory_bytes / SCALAR_BYTES);
        self.execute_cleaning(vec![l1], CLEANING_TIMEOUT)
    }

    /// Leaves no value of earlier programs on the chip or in the arena. The arena's own address stays in some registers.
    pub fn scrub(&mut self, arena: &Block, includes_pairing_engine: bool) -> Result<(), EngineError> {
        let filler = arena.address + self.l1_bytes();
        let mut per_core = L1Program::for_cores(arena.address, self.cores);
        for l1 in &mut per_core {
            scrub::lower(l1, filler, includes_pairing_engine);
        }
        self.port.write_memory(filler, &scrub::FILLER).map_err(fault)?;
        let scrubbed =
            self.execute_cleaning(per_core, CLEANING_TIMEOUT).and_then(|()| self.zero_arena(arena));
        if scrubbed.is_err() {
            // The device runs nothing more, but its memory may still be in reach.
            let _ = self.erase(arena);
        }
        scrubbed
    }

    /// Has the device zero an arena, which spares the link all but the room of the L1 programs.
    pub fn zero_arena(&mut self, arena: &Block) -> Result<(), EngineError> {
        let l1_bytes = self.l1_bytes();
        let bytes = arena.bytes - l1_bytes;
        let mut l1 = L1Program::at(arena.address);
        vector::zero(&mut l1, arena.address + l1_bytes, bytes / SCALAR_BYTES);
        let zeroing = Duration::from_secs_f64(bytes as f64 / SLOWEST_ZEROING / self.cycles_per_second);
        self.execute_cleaning(vec![l1], CLEANING_TIMEOUT + zeroing)?;
        transfer::erase(self.port(), arena.address, l1_bytes).map_err(fault)?;
        control::check_attached(self.port()).map_err(fault)
    }

    /// Overwrites a block with zeros from the host, for a device that cannot do that itself.
    pub fn erase(&mut self, block: &Block) -> Result<(), EngineError> {
        // A run that the host has lost sight of could write more behind the zeros.
        let _ = control::request_abort(self.port());
        transfer::erase(self.port(), block.address, block.bytes).map_err(fault)?;
        // Writes to a dead card vanish without an error.
        control::check_attached(self.port()).map_err(fault)
    }
}
