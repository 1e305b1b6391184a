//! Giving each buffer of a program its address in the device's memory.

use std::{collections::BTreeMap, sync::Arc};

use proverd_engine::{BufferId, Kind, Op, Program};

use super::{
    chip::Chip,
    memory::{Block, End, Form, Memory},
};
use crate::{
    isa::MSM_CHUNK,
    layout::{FQ12_BYTES, SUM_BYTES},
    lower::{pairing, script},
};

/// Where a program's buffers are, for as long as it runs.
pub struct Placement {
    /// The address of each buffer.
    pub addresses: Vec<u64>,
    /// The address of the scratch space, which the steps use in turn.
    pub scratch: u64,
    /// The block that holds the L1 programs, then every buffer that is not resident, and then the scratch space.
    pub arena: Block,
    /// The blocks of the resident inputs. Holding them keeps them from being reused meanwhile.
    pub residents: BTreeMap<BufferId, Resident>,
}

/// The block of a resident input.
pub struct Resident {
    pub block: Arc<Block>,
    /// Whether the input has yet to be written there.
    pub is_new: bool,
}

/// The memory that a buffer takes.
fn buffer_bytes(program: &Program, buffer: BufferId) -> u64 {
    let step = &program.steps()[buffer];
    if step.kind == Kind::Fq12 {
        return step.len as u64 * FQ12_BYTES;
    }
    // An MSM reads whole chunks.
    let len = step.len.next_multiple_of(MSM_CHUNK as usize);
    (len * step.kind.bytes(program.curve())) as u64
}

/// The scratch space that a step needs.
fn scratch_bytes(program: &Program, op: &Op) -> u64 {
    match *op {
        Op::Ntt { values, .. } => buffer_bytes(program, values),
        Op::Msm { scalars, .. } => buffer_bytes(program, scalars),
        Op::MillerLoop(_) | Op::Product(_) | Op::FinalExponentiation(_) => {
            pairing::scratch_bytes(program, op)
        }
        // Blinding its points takes a script.
        Op::SecretPairing { .. } => pairing::scratch_bytes(program, op).max(script::SCRATCH_BYTES),
        Op::SecretMul { .. } | Op::MapToG1(_) => script::SCRATCH_BYTES,
        Op::Input(_)
        | Op::Add(..)
        | Op::Sub(..)
        | Op::Mul(..)
        | Op::Scale { .. }
        | Op::Window { .. }
        | Op::RotateLeft { .. }
        | Op::ScalarMul { .. } => 0,
    }
}

impl Placement {
    /// Allocates all that a program needs, or gives `None` if it does not fit.
    pub fn allocate(program: &Program, chip: &Chip, memory: &mut Memory) -> Option<Self> {
        // The residents that are there already are held first, so that the arena cannot take their room.
        let mut resident_inputs = Vec::new();
        let mut offsets = Vec::new();
        let mut buffers_end = chip.l1_bytes();
        let mut most_scratch = 0;
        for (id, step) in program.steps().iter().enumerate() {
            offsets.push(buffers_end);
            match &step.op {
                Op::Input(data) if step.is_resident => {
                    resident_inputs.push((id, memory.use_resident(data, Form::Whole)))
                }
                Op::Msm { .. } => {
                    let all_sums = u64::from(chip.cores()) * SUM_BYTES;
                    buffers_end += buffer_bytes(program, id).max(all_sums);
                }
                _ => buffers_end += buffer_bytes(program, id),
            }
            most_scratch = most_scratch.max(scratch_bytes(program, &step.op));
        }

        let mut arena_bytes = buffers_end + most_scratch;
        if program.needs().secrets {
            arena_bytes = arena_bytes.max(chip.scrub_bytes());
        }
        let arena = memory.allocate(arena_bytes, End::High)?;
        let mut addresses: Vec<_> = offsets.into_iter().map(|offset| arena.address + offset).collect();

        let mut residents = BTreeMap::new();
        for (id, held) in resident_inputs {
            let resident = match held {
                Some(block) => Resident { block, is_new: false },
                None => {
                    let block = memory.allocate(buffer_bytes(program, id), End::Low)?;
                    Resident { block: Arc::new(block), is_new: true }
                }
            };
            addresses[id] = resident.block.address;
            residents.insert(id, resident);
        }
        Some(Self { addresses, scratch: arena.address + buffers_end, arena, residents })
    }
}
