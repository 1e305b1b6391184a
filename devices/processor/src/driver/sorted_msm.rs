//! Running a lone MSM whose scalars the host has sorted and sent.

use std::{io, sync::Arc};

use proverd_algebra::PairingCurve;
use proverd_engine::{Cancel, Clocked, Data, EngineError};

use super::{
    chip::Chip,
    control::{self, fault},
    memory::{Block, End, Form, Memory},
    placement::Resident,
    sent::SentScalars,
    terms::{LoneMsm, TermList, Terms},
    transfer,
};
use crate::{
    isa::{BEAT_BYTES, MSM_CHUNK},
    layout::{SCALAR_BYTES, SUM_BYTES},
    lower::{L1Program, msm},
};

/// The memory of a sorted MSM, for as long as it runs.
pub struct MsmPlacement {
    /// The L1 programs, the cores' sums, and then the [`ListLayout`] of one list at a time.
    pub arena: Block,
    key: Option<Resident>,
}

/// The addresses of what one list needs in the arena. Those that it does not need take no room.
struct ListLayout {
    sums: u64,
    mask: u64,
    packed_scalars: u64,
    points: u64,
    end: u64,
}

impl ListLayout {
    fn new(list: &TermList, chip: &Chip, arena: u64) -> Self {
        let (mask_bytes, packed_bytes) = match &list.selection.mask {
            Some(mask) => (mask.len() as u64, room(list, SCALAR_BYTES)),
            None => (0, 0),
        };
        let sums = arena + chip.l1_bytes();
        let mask = sums + u64::from(chip.cores()) * SUM_BYTES;
        let packed_scalars = mask + mask_bytes;
        let points = packed_scalars + packed_bytes;
        let end = points + if list.is_resident { 0 } else { point_room(list) };
        Self { sums, mask, packed_scalars, points, end }
    }

    /// The size of an arena that has room for the list.
    fn bytes(list: &TermList, chip: &Chip) -> u64 {
        Self::new(list, chip, 0).end
    }
}

/// The room for so many items of a list. The engine reads whole chunks.
fn room(list: &TermList, item_bytes: u64) -> u64 {
    list.shape.len.next_multiple_of(MSM_CHUNK.into()) * item_bytes
}

fn point_room(list: &TermList) -> u64 {
    room(list, list.shape.point_bytes())
}

/// The way in which a resident list has its key.
fn form(list: &TermList) -> Form {
    if list.selection.mask.is_some() { Form::Finite } else { Form::Whole }
}

impl MsmPlacement {
    /// Allocates all that the MSM needs, or gives `None` if it does not fit. The arena has at least `least_bytes`.
    pub fn allocate(
        bases: &Data,
        Terms { short, long }: &Terms,
        chip: &Chip,
        memory: &mut Memory,
        least_bytes: u64,
    ) -> Option<Self> {
        // A key that is there already is held first, so that the arena cannot take its room.
        let held = short.is_resident.then(|| memory.use_resident(bases, form(short)));
        let arena_bytes = ListLayout::bytes(short, chip).max(ListLayout::bytes(long, chip));
        let arena = memory.allocate(arena_bytes.max(least_bytes), End::High)?;
        let key = match held {
            None => None,
            Some(Some(block)) => Some(Resident { block, is_new: false }),
            Some(None) => {
                let block = memory.allocate(point_room(short), End::Low)?;
                Some(Resident { block: Arc::new(block), is_new: true })
            }
        };
        Some(Self { arena, key })
    }
}

/// One run of a sorted MSM, and all that it needs.
pub struct MsmRun<'a> {
    pub chip: &'a mut Chip,
    pub memory: &'a mut Memory,
    pub msm: LoneMsm<'a>,
    pub placement: &'a MsmPlacement,
    pub cancel: &'a Cancel,
}

impl MsmRun<'_> {
    /// Gives the sum of each list, and the counters of all.
    pub fn run<E: PairingCurve>(
        mut self,
        terms: &Terms,
        sent: &SentScalars,
    ) -> Result<(Vec<Data>, Clocked), EngineError> {
        let mut clocked = Clocked::default();
        let mut sums = vec![self.sum::<E>(&terms.short, sent.short_address, &mut clocked)?];
        if terms.long.shape.len > 0 {
            sums.push(self.sum::<E>(&terms.long, sent.long_address, &mut clocked)?);
        }
        // A card that was reset meanwhile may have given zeros, which look like values.
        control::check_attached(self.chip.port()).map_err(fault)?;
        Ok((sums, clocked))
    }

    /// Sums one list, whose scalars have been sent to the address `scalars`.
    fn sum<E: PairingCurve>(
        &mut self,
        list: &TermList,
        scalars: u64,
        clocked: &mut Clocked,
    ) -> Result<Data, EngineError> {
        self.cancel.check()?;
        let arena = self.placement.arena.address;
        let layout = ListLayout::new(list, self.chip, arena);
        let points = self.upload_points::<E>(list, layout.points).map_err(fault)?;

        let mut plain_scalars = scalars;
        if let Some(mask) = &list.selection.mask {
            self.chip.port().write_memory(layout.mask, mask).map_err(fault)?;
            let mut l1 = L1Program::at(arena);
            msm::pack(&mut l1, scalars, layout.mask, layout.packed_scalars, mask.len() as u64 / BEAT_BYTES);
            *clocked += self.execute(vec![l1])?;
            plain_scalars = layout.packed_scalars;
        }

        let shares = list.shape.among(self.chip.cores());
        let cores = shares.len() as u32;
        let mut per_core = L1Program::for_cores(arena, cores);
        let addresses =
            msm::Addresses { points, montgomery_scalars: None, plain_scalars, target: layout.sums };
        msm::lower::<E>(&mut per_core, &shares, addresses);
        *clocked += self.execute(per_core)?;
        transfer::combine_sums::<E>(self.chip.port(), layout.sums, self.msm.kind, cores).map_err(fault)
    }

    fn execute(&mut self, per_core: Vec<L1Program>) -> Result<Clocked, EngineError> {
        self.chip.execute(per_core, || Ok(self.cancel.check()?))
    }

    /// Gives the address of a list's points, and writes them unless the device has them.
    fn upload_points<E: PairingCurve>(&mut self, list: &TermList, in_arena: u64) -> io::Result<u64> {
        let LoneMsm { kind, bases, .. } = self.msm;
        let mut write_at = |address| {
            transfer::write_picked::<E>(self.chip.port(), address, kind, bases, list.point_indices())
        };
        let Some(key) = self.placement.key.as_ref().filter(|_| list.is_resident) else {
            write_at(in_arena)?;
            return Ok(in_arena);
        };
        if key.is_new {
            write_at(key.block.address)?;
            self.memory.keep_resident(bases, form(list), key.block.clone());
        }
        Ok(key.block.address)
    }
}
