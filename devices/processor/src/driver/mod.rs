//! Runs engine programs on a processor, with one L1 program for each step and core.
//!
//! From the bottom up: [`control`] and `transfer` speak to the port, and `chip` runs L1 programs with them.
//! `memory` hands out addresses, and `placement` gives them to a program's buffers. `scripted` and `steps` then run
//! the program. A lone MSM goes another way: `scalars` sorts its scalars, `sent` puts them on the device, `terms`
//! chooses among them, and `sorted_msm` sums those. [`Driver`] cleans up around either.

mod chip;
pub mod control;
mod memory;
mod placement;
mod scalars;
mod scripted;
mod sent;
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
    sent::SentScalars,
    sorted_msm::{MsmPlacement, MsmRun},
    steps::Steps,
    terms::Terms,
};
pub use self::{memory::DeviceId, scalars::SortedScalars, steps::Results, terms::LoneMsm};
use crate::{board::Board, countermeasures::Countermeasures, lower};

/// An open processor, with the record of what is in its memory.
pub struct Driver {
    chip: Chip,
    memory: Memory,
    countermeasures: Countermeasures,
    /// The scalars of the lone MSMs that are under way.
    sent: Option<SentScalars>,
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
        Ok(Self { chip, memory, countermeasures, sent: None })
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

    /// Does what [`Self::run`] does for a lone MSM, except that its scalars stay on the device.
    ///
    /// Until [`Self::release_scalars`], only MSMs over the same scalars may follow.
    pub fn run_msm(
        &mut self,
        program: &Program,
        msm: LoneMsm,
        sorted: &SortedScalars,
        cancel: &Cancel,
    ) -> Result<Results, EngineError> {
        let is_sent = self.sent.is_some();
        let allocate = || SentScalars::allocate(sorted, &self.chip, &mut self.memory);
        let mut sent = self.sent.take().or_else(allocate).ok_or_else(too_small)?;
        sent.is_secret |= program.needs().secrets;

        // A write that fails halfway must be erased too.
        let written =
            if is_sent { Ok(()) } else { sent.write(sorted, &mut self.chip).map_err(control::fault) };
        let results = written.and_then(|()| self.sum_sent(program, msm, &msm.terms(sorted), &sent, cancel));
        self.erase_after_fault(&sent, &results);
        self.sent = Some(sent);
        results
    }

    fn sum_sent(
        &mut self,
        program: &Program,
        msm: LoneMsm,
        terms: &Terms,
        sent: &SentScalars,
        cancel: &Cancel,
    ) -> Result<Results, EngineError> {
        let least_bytes = if program.needs().secrets { self.chip.scrub_bytes() } else { 0 };
        let placement =
            self.place(|chip, memory| MsmPlacement::allocate(msm.bases, terms, chip, memory, least_bytes))?;
        let run =
            MsmRun { chip: &mut self.chip, memory: &mut self.memory, msm, placement: &placement, cancel };
        let sums = with_curve!(program.curve(), E => run.run::<E>(terms, sent));
        let results = sums.map(|(sums, clocked)| Results {
            outputs: vec![program.join_msm_parts(&sums)],
            clocked: program.operators().map(|operator| (operator, clocked)).collect(),
        });
        self.clean_up(program, &placement.arena, results)
    }

    /// Frees the scalars that lone MSMs have left on the device, and zeroes them if they are secret.
    pub fn release_scalars(&mut self) -> Result<(), EngineError> {
        let Some(sent) = self.sent.take().filter(|sent| sent.is_secret) else { return Ok(()) };
        let zeroed = self.chip.zero_arena(&sent.block);
        self.erase_after_fault(&sent, &zeroed);
        zeroed
    }

    /// After a fault the device runs nothing more, but its memory may still be in reach.
    fn erase_after_fault<T>(&mut self, sent: &SentScalars, result: &Result<T, EngineError>) {
        if sent.is_secret && matches!(result, Err(EngineError::Fault(_))) {
            let _ = self.chip.erase(&sent.block);
        }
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
