//! Running a lone MSM whose terms the host has sorted.

use std::sync::Arc;

use proverd_algebra::PairingCurve;
use proverd_engine::{Cancel, Clocked, Data, EngineError};

use super::{
    chip::Chip,
    control::{self, fault},
    memory::{Block, End, Form, Memory},
    placement::Resident,
    terms::{Points, SortedMsm, TermList},
    transfer,
};
use crate::{
    isa::MSM_CHUNK,
    layout::{SCALAR_BYTES, SUM_BYTES},
    lower::{L1Program, msm},
};

/// The memory of a sorted MSM, for as long as it runs.
pub struct MsmPlacement {
    /// The L1 programs, the cores' sums, and then the scalars and any gathered points of one list at a time.
    pub arena: Block,
    key: Option<Resident>,
}

/// The room for so many items of a list. The engine reads whole chunks.
fn room(list: &TermList, item_bytes: u64) -> u64 {
    list.shape.len.next_multiple_of(MSM_CHUNK.into()) * item_bytes
}

fn point_room(list: &TermList) -> u64 {
    room(list, list.shape.point_bytes())
}

impl MsmPlacement {
    /// Allocates all that the MSM needs, or gives `None` if it does not fit. The arena has at least `least_bytes`.
    pub fn allocate(msm: &SortedMsm, chip: &Chip, memory: &mut Memory, least_bytes: u64) -> Option<Self> {
        // A key that is there already is held first, so that the arena cannot take its room.
        let mut key = None;
        let mut list_bytes = 0;
        for list in &msm.lists {
            let mut bytes = room(list, SCALAR_BYTES);
            match &list.points {
                Points::FiniteOf(data) => {
                    key = Some((memory.use_resident(data, Form::Finite), point_room(list)))
                }
                Points::Gathered(_) => bytes += point_room(list),
            }
            list_bytes = list_bytes.max(bytes);
        }
        let arena_bytes = chip.l1_bytes() + sum_bytes(chip) + list_bytes;
        let arena = memory.allocate(arena_bytes.max(least_bytes), End::High)?;
        let key = match key {
            None => None,
            Some((Some(block), _)) => Some(Resident { block, is_new: false }),
            Some((None, bytes)) => {
                Some(Resident { block: Arc::new(memory.allocate(bytes, End::Low)?), is_new: true })
            }
        };
        Some(Self { arena, key })
    }
}

fn sum_bytes(chip: &Chip) -> u64 {
    u64::from(chip.cores()) * SUM_BYTES
}

/// One run of a sorted MSM, and all that it needs.
pub struct MsmRun<'a> {
    pub chip: &'a mut Chip,
    pub memory: &'a mut Memory,
    pub msm: &'a SortedMsm,
    pub placement: &'a MsmPlacement,
    pub cancel: &'a Cancel,
}

impl MsmRun<'_> {
    /// Gives the sum of each list, and the counters of all.
    pub fn run<E: PairingCurve>(mut self) -> Result<(Vec<Data>, Clocked), EngineError> {
        let mut sums = Vec::new();
        let mut clocked = Clocked::default();
        for list in &self.msm.lists {
            self.cancel.check()?;
            let addresses = self.upload::<E>(list).map_err(fault)?;
            let shares = list.shape.among(self.chip.cores());
            let cores = shares.len() as u32;
            let mut per_core = L1Program::for_cores(self.placement.arena.address, cores);
            msm::lower::<E>(&mut per_core, &shares, addresses);
            clocked += self.chip.execute(per_core, || Ok(self.cancel.check()?))?;
            let sum = transfer::combine_sums::<E>(self.chip.port(), addresses.target, self.msm.kind, cores);
            sums.push(sum.map_err(fault)?);
        }
        // A card that was reset meanwhile may have given zeros, which look like values.
        control::check_attached(self.chip.port()).map_err(fault)?;
        Ok((sums, clocked))
    }

    /// Writes what the device lacks of a list.
    fn upload<E: PairingCurve>(&mut self, list: &TermList) -> std::io::Result<msm::Addresses> {
        let target = self.placement.arena.address + self.chip.l1_bytes();
        let plain_scalars = target + sum_bytes(self.chip);
        transfer::write_integers(self.chip.port(), plain_scalars, &list.scalars)?;

        let kind = self.msm.kind;
        let points = match (&list.points, &self.placement.key) {
            (Points::FiniteOf(data), Some(key)) => {
                if key.is_new {
                    transfer::write_finite::<E>(self.chip.port(), key.block.address, kind, data)?;
                    self.memory.keep_resident(data, Form::Finite, key.block.clone());
                }
                key.block.address
            }
            (Points::FiniteOf(data) | Points::Gathered(data), _) => {
                let address = plain_scalars + room(list, SCALAR_BYTES);
                transfer::write_finite::<E>(self.chip.port(), address, kind, data)?;
                address
            }
        };
        Ok(msm::Addresses { points, montgomery_scalars: None, plain_scalars, target })
    }
}
