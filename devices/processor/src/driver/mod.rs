//! Runs engine programs on a processor, with one L1 program for each step and core.
//!
//! From the bottom up: [`control`] and `transfer` speak to the port, and `chip` runs L1 programs with them.
//! `memory` hands out addresses, and `placement` gives them to a program's buffers. `scripted` and `steps` then run
//! the program, or `terms` and `sorted_msm` do if it is a lone MSM, and [`Driver`] cleans up around it.

mod chip;
pub mod control;
mod memory;
mod placement;
mod scripted;
mod sorted_msm;
mod steps;
mod terms;
mod transfer;

use proverd_algebra::with_curve;
use proverd_engine::{Cancel, EngineError, Program};

use self::{
    chip::Chip,
    memory::{Block, End, Memory},
    placement::Placement,
    sorted_msm::{MsmPlacement, MsmRun},
    steps::Steps,
};
pub use self::{memory::DeviceId, steps::Results, terms::SortedMsm};
use crate::{board::Board, countermeasures::Countermeasures, lower};

/// An open processor, with the record of what is in its memory.
pub struct Driver {
    chip: Chip,
    memory: Memory,
    countermeasures: Countermeasures,
}

fn too_small() -> EngineError {
    EngineError::Fault("the program does not fit its memory".into())
}

impl Driver {
    /// Takes over the processor on a board. It cleans up first, since the last driver may have had no chance to.
    pub fn attach<B: Board>(
        board: &B,
        device: DeviceId,
        countermeasures: Countermeasures,
    ) -> Result<Self, EngineError> {
        let port = board.open().map_err(control::fault)?;
        let memory_bytes = board.memory_bytes();
        let mut chip = Chip::attach(port, B::CYCLES_PER_SECOND)?;
        if !B::STARTS_BLANK {
            chip.zero_memory(memory_bytes)?;
        }
        let mut memory = Memory::new(device, memory_bytes);
        let arena = memory.allocate(chip.scrub_bytes(), End::High).ok_or_else(too_small)?;
        chip.scrub(&arena, true)?;
        Ok(Self { chip, memory, countermeasures })
    }

    /// The number of cores that the design has.
    pub fn cores(&self) -> u32 {
        self.chip.cores()
    }

    /// Runs a program. If it has secrets, they are then erased from the device, however it ended.
    pub fn run(&mut self, program: &Program, cancel: &Cancel) -> Result<Results, EngineError> {
        let placement = self.place(|chip, memory| Placement::allocate(program, chip, memory))?;
        let steps = Steps {
            chip: &mut self.chip,
            memory: &mut self.memory,
            countermeasures: self.countermeasures,
            program,
            placement: &placement,
            cancel,
        };
        let results = with_curve!(program.curve(), E => steps.run::<E>());
        self.clean_up(program, &placement.arena, results)
    }

    /// Does what [`Self::run`] does, for a program whose terms have been sorted.
    pub fn run_sorted(
        &mut self,
        program: &Program,
        msm: &SortedMsm,
        cancel: &Cancel,
    ) -> Result<Results, EngineError> {
        let least_bytes = if program.needs().secrets { self.chip.scrub_bytes() } else { 0 };
        let placement = self.place(|chip, memory| MsmPlacement::allocate(msm, chip, memory, least_bytes))?;
        let run =
            MsmRun { chip: &mut self.chip, memory: &mut self.memory, msm, placement: &placement, cancel };
        let results = with_curve!(program.curve(), E => run.run::<E>()).map(|(sums, clocked)| Results {
            outputs: vec![program.join_msm_parts(&sums)],
            clocked: program.operators().map(|operator| (operator, clocked)).collect(),
        });
        self.clean_up(program, &placement.arena, results)
    }

    /// Erases a program's secrets, and passes its results on.
    fn clean_up(
        &mut self,
        program: &Program,
        arena: &Block,
        results: Result<Results, EngineError>,
    ) -> Result<Results, EngineError> {
        if !program.needs().secrets {
            return results;
        }
        if let Err(EngineError::Fault(_)) = results {
            // The device runs nothing more, but its memory may still be in reach.
            let _ = self.chip.erase(arena);
        } else {
            let used_pairing_engine = program.operators().any(lower::uses_pairing_engine);
            self.chip.scrub(arena, used_pairing_engine)?;
        }
        results
    }

    fn place<T>(&mut self, allocate: impl Fn(&Chip, &mut Memory) -> Option<T>) -> Result<T, EngineError> {
        if let Some(placement) = allocate(&self.chip, &mut self.memory) {
            return Ok(placement);
        }
        // The program's own residents may be what splits the free memory.
        self.memory.evict_all();
        allocate(&self.chip, &mut self.memory).ok_or_else(too_small)
    }
}
