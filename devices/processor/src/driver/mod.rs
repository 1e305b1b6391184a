//! Runs engine programs on a processor, one L1 program for each step and core.

pub mod control;
mod memory;
mod scripted;
mod steps;
mod transfer;

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use proverd_algebra::with_curve;
use proverd_engine::{BufferId, Cancel, Clocked, Data, EngineError, Kind, Op, Operator, Program};

use self::{
    control::fault,
    memory::{Block, End, Memory},
    steps::Steps,
};
pub use self::{memory::Owner, transfer::put_element};
use crate::{
    Countermeasures, Port,
    isa::MSM_CHUNK,
    lower::{self, Routine, msm, pairing, script, scrub},
};

const SCRUB_TIMEOUT: Duration = Duration::from_secs(20);

pub type Results = (Vec<Data>, BTreeMap<Operator, Clocked>);

pub struct Driver {
    port: Box<dyn Port>,
    memory: Memory,
    cores: u32,
    countermeasures: Countermeasures,
}

/// Where a program's buffers are. All that is not resident lies in the arena, after the routines' own room.
struct Addresses {
    of: Vec<u64>,
    scratch: u64,
    arena: Block,
    /// Held so that they stay, and each with whether it has yet to be written.
    residents: BTreeMap<BufferId, (Arc<Block>, bool)>,
}

/// An MSM reads whole chunks.
fn room_for(program: &Program, buffer: BufferId) -> u64 {
    let step = &program.steps()[buffer];
    if step.kind == Kind::Fq12 {
        return step.len as u64 * pairing::FQ12_BYTES;
    }
    (step.len.next_multiple_of(MSM_CHUNK as usize) * step.kind.bytes(program.curve())) as u64
}

fn too_small() -> EngineError {
    EngineError::Fault("the program does not fit its memory".into())
}

/// For cleaning, which no caller may cancel.
fn while_in_time() -> impl Fn() -> Result<(), EngineError> {
    let start = Instant::now();
    move || match start.elapsed() < SCRUB_TIMEOUT {
        true => Ok(()),
        false => Err(EngineError::Fault("it did not finish wiping itself".into())),
    }
}

impl Driver {
    /// It cleans up first, since the last driver may have had no chance to.
    pub fn attach(
        mut port: Box<dyn Port>,
        owner: Owner,
        memory_bytes: u64,
        is_blank: bool,
        countermeasures: Countermeasures,
    ) -> Result<Self, EngineError> {
        control::attach(&mut *port).map_err(fault)?;
        let cores = control::cores(&mut *port).map_err(fault)?;
        let mut driver = Self { port, memory: Memory::new(owner, memory_bytes), cores, countermeasures };
        if !is_blank {
            driver.blank(memory_bytes)?;
        }
        let arena = driver.memory.allocate(driver.scrub_bytes(), End::High).ok_or_else(too_small)?;
        driver.scrub(&arena, true).map(|()| driver)
    }

    pub fn cores(&self) -> u32 {
        self.cores
    }

    fn routine_bytes(&self) -> u64 {
        u64::from(self.cores) * Routine::BYTES
    }

    fn scrub_bytes(&self) -> u64 {
        self.routine_bytes() + scrub::BYTES
    }

    /// Memory with ECC also needs this, as it answers with an error where it has never been written.
    fn blank(&mut self, memory_bytes: u64) -> Result<(), EngineError> {
        transfer::erase(&mut *self.port, 0, Routine::BYTES).map_err(fault)?;
        let mut routine = Routine::at(0);
        lower::vector::zero(&mut routine, 0, memory_bytes / lower::SCALAR_BYTES);
        self.execute(vec![routine], while_in_time()).map(drop)
    }

    pub fn run(&mut self, program: &Program, cancel: &Cancel) -> Result<Results, EngineError> {
        // The program's own residents may be what splits the free memory.
        let addresses = self.place(program).or_else(|| {
            self.memory.evict_all();
            self.place(program)
        });
        let addresses = addresses.ok_or_else(too_small)?;
        let steps = Steps { driver: self, program, addresses: &addresses, cancel };
        let results = with_curve!(program.curve(), E => steps.run::<E>());
        if !program.needs().secrets {
            return results;
        }
        match results {
            Err(fault @ EngineError::Fault(_)) => {
                // Its memory may still be in reach, though it runs nothing more.
                let _ = self.erase(&addresses.arena);
                Err(fault)
            }
            results => {
                self.scrub(&addresses.arena, program.operators().any(lower::uses_pairing_engine)).and(results)
            }
        }
    }

    fn place(&mut self, program: &Program) -> Option<Addresses> {
        let (mut found, mut of, mut scratch_bytes, mut end) =
            (Vec::new(), Vec::new(), 0, self.routine_bytes());
        for (id, step) in program.steps().iter().enumerate() {
            of.push(end);
            match &step.op {
                Op::Input(data) if step.is_resident => found.push((id, self.memory.resident(data))),
                Op::Msm { .. } => end += room_for(program, id).max(u64::from(self.cores) * msm::SUM_BYTES),
                _ => end += room_for(program, id),
            }
            if let Op::Ntt { values, .. } | Op::Msm { scalars: values, .. } = step.op {
                scratch_bytes = scratch_bytes.max(room_for(program, values));
            } else if let Some(Operator::Pairing | Operator::SecretPairing) = step.operator() {
                scratch_bytes = scratch_bytes.max(pairing::scratch_bytes(program, &step.op));
            }
            if let Op::SecretMul { .. } | Op::SecretPairing { .. } | Op::MapToG1(_) = step.op {
                scratch_bytes = scratch_bytes.max(script::SCRATCH_BYTES);
            }
        }
        let (least, mut residents) =
            (if program.needs().secrets { self.scrub_bytes() } else { 0 }, BTreeMap::new());
        let arena = self.memory.allocate(least.max(end + scratch_bytes), End::High)?;
        of.iter_mut().for_each(|address| *address += arena.address);
        for (id, block) in found {
            let is_new = block.is_none();
            let block =
                block.or_else(|| self.memory.allocate(room_for(program, id), End::Low).map(Arc::new))?;
            of[id] = block.address;
            residents.insert(id, (block, is_new));
        }
        Some(Addresses { of, scratch: arena.address + end, arena, residents })
    }

    /// Runs a routine on each of the first cores.
    fn execute(
        &mut self,
        routines: Vec<Routine>,
        check: impl Fn() -> Result<(), EngineError>,
    ) -> Result<Clocked, EngineError> {
        let (images, mut words) = (Vec::from_iter(routines.into_iter().map(Routine::finish)), 0);
        for image in &images {
            self.port.write_memory(image.address, &image.code).map_err(fault)?;
            self.port.write_memory(image.constants_address, &image.constants).map_err(fault)?;
            words = words.max(image.code.len() as u32 / 8);
        }
        control::run(&mut *self.port, images.len() as u32, images[0].address, words, check)
    }

    /// Leaves nothing of earlier programs on the chip or in the arena.
    fn scrub(&mut self, arena: &Block, has_paired: bool) -> Result<(), EngineError> {
        let (mut routines, filler) =
            (Routine::for_cores(arena.address, self.cores), arena.address + self.routine_bytes());
        routines.iter_mut().for_each(|routine| scrub::lower(routine, filler, has_paired));
        self.port.write_memory(filler, &scrub::FILLER).map_err(fault)?;
        let on_chip = self.execute(routines, while_in_time());
        on_chip.and(self.erase(arena))
    }

    fn erase(&mut self, block: &Block) -> Result<(), EngineError> {
        transfer::erase(&mut *self.port, block.address, block.bytes).map_err(fault)?;
        // Writes to a dead card vanish without an error.
        control::check_attached(&mut *self.port).map_err(fault)
    }
}
