//! Erasing what earlier programs left on the chip.
//!
//! `wipe` clears only the banks and the running sum. Queues and pipeline registers have no reset, which would cost a
//! gate for each bit, so public filler is run through each of them instead.

use ark_ff::One;
use proverd_algebra::{Bls12_377, Bls12_381, Bn254, PairingCurve};
use proverd_engine::Direction;

use super::{
    msm,
    ntt::Transform,
    program::L1Program,
    registers::{LOWEST_BIT, SECOND_SOURCE, SOURCE, TERM_COUNT},
    vector,
};
use crate::{
    isa::{
        BANK_ENTRIES, DIVIDER_LATENCY, GLOBAL_ENTRIES, Instruction, Micro, Operation, Space, WORDS_PER_BEAT,
    },
    layout::{ENTRY_BYTES, SCALAR_BYTES},
};

/// The logarithm of the filler's length in scalars. It is the shortest transform that has twiddles. The filler must also be
/// longer than the 10 KiB of queues that the wrapper for F2 has on the way to memory.
const LOG_LEN: u32 = 9;
/// The terms in a pass over the filler. The passes together overwrite every queue, but for the one that `wipe` clears.
const TERMS: u64 = 64;

/// Public bytes that serve as scalars and as coordinates. Nothing reads what is made of them, so they need not be in range.
///
/// The bytes of its scalars go from 1 to 16, so that as digits they reach the read register of every RAM.
pub static FILLER: [u8; (SCALAR_BYTES as usize) << LOG_LEN] = {
    let mut bytes = [0; _];
    let mut index = 0;
    while index < bytes.len() {
        bytes[index] = (index / SCALAR_BYTES as usize % 16) as u8 + 1;
        index += 1;
    }
    bytes
};
/// The memory that scrubbing needs: the filler, and two buffers of its size.
pub const BYTES: u64 = 3 * FILLER.len() as u64;

/// Emits code that scrubs one core, with the [`FILLER`] at the address `filler`.
///
/// Several cores may run it at once on the same buffers, since nothing reads its results.
pub fn lower(l1: &mut L1Program, filler: u64, includes_pairing_engine: bool) {
    // The filler is one block. As its own mask it selects 64 scalars, which is more than the packer's queue holds.
    msm::pack(l1, filler, filler, filler + FILLER.len() as u64, 1);
    fill_polynomial_engine(l1, filler);
    // The upper lane's registers load only for narrow points, and the top bits of the others only for wide ones.
    // Some adders of both the MSM and the pairing engine work only on BLS12-377, so that comes last.
    fill_msm_engine::<Bn254>(l1, filler);
    fill_msm_engine::<Bls12_377>(l1, filler);
    l1.code.emit(Instruction::Wipe);
    if includes_pairing_engine {
        fill_pairing_engine(l1, filler);
    }
}

fn fill_polynomial_engine(l1: &mut L1Program, filler: u64) {
    let target = filler + FILLER.len() as u64;
    let scratch = target + FILLER.len() as u64;
    l1.use_scalars::<Bls12_381>();
    vector::scale(l1, filler, filler, target, 1 << LOG_LEN);
    let one = <Bls12_381 as PairingCurve>::Fr::one();
    let transform = Transform { log_len: LOG_LEN, root: one, shift: one, direction: Direction::Forward };
    transform.lower(l1, filler, target, scratch);
}

fn fill_msm_engine<E: PairingCurve>(l1: &mut L1Program, filler: u64) {
    l1.use_points::<E>();
    // What an MSM leaves in its registers tells of its scalars.
    let count = TERM_COUNT;
    let lowest_bit = LOWEST_BIT;
    let code = &mut l1.code;
    code.set(SOURCE, filler);
    code.set(SECOND_SOURCE, filler);
    code.set(count, TERMS);
    code.set(lowest_bit, 0);
    // With the narrow windows, new points meet results on their way back.
    for (in_g2, window_bits, windows) in [(true, 8, 2), (false, 8, 8), (false, 3, 2), (false, 8, 2)] {
        code.emit(Instruction::MsmBegin { in_g2, window_bits });
        code.emit(Instruction::MsmAccumulate {
            points: SOURCE,
            scalars: SECOND_SOURCE,
            count,
            lowest_bit,
            windows,
        });
    }
    // Only a fold reads a bucket as the left operand. The last pass has few windows, so this is quick.
    code.emit(Instruction::MsmReduce);
}

/// Loads the filler into the whole global bank, and runs [`filling_routine`].
fn fill_pairing_engine(l1: &mut L1Program, filler: u64) {
    let routine = filling_routine();
    let address = l1.push_bytes(routine.iter().flat_map(|micro| micro.encode().to_le_bytes()));
    let beats = (routine.len() as u32).div_ceil(WORDS_PER_BEAT);
    let code = &mut l1.code;
    code.set(SOURCE, address);
    code.emit(Instruction::Microcode { address: SOURCE, beats });

    code.set(SOURCE, filler);
    let count = (FILLER.len() as u64 / ENTRY_BYTES) as u32;
    for index in (0..GLOBAL_ENTRIES).step_by(count as usize) {
        code.emit(Instruction::GlobalLoad { address: SOURCE, index, count });
    }
    code.emit(Instruction::Call { start: 0, result: 0, first: 0, second: 0, times: 1, advances: false });
}

/// An L2 routine that fills the three banks from the global one, and then uses each bank's read ports and each unit.
fn filling_routine() -> Vec<Micro> {
    // Both operands are the first entry of a space, and the result goes nowhere.
    let discarded = |operation, space| Micro {
        operation,
        left_space: space,
        left: 0,
        right_space: space,
        right: 0,
        result_space: Space::Bypass,
        result: 0,
        pause: 0,
        is_last: false,
    };
    let mut routine = Vec::new();
    for bank in Space::BANKS {
        for index in 0..BANK_ENTRIES {
            let copy = discarded(Operation::Copy, Space::Constant);
            routine.push(Micro { result_space: bank, result: index, ..copy });
        }
    }
    for bank in Space::BANKS {
        routine.push(discarded(Operation::Multiply, bank));
    }
    routine.push(discarded(Operation::Add, Space::Constant));
    let division = discarded(Operation::Divide, Space::Constant);
    routine.push(Micro { pause: DIVIDER_LATENCY + 1, is_last: true, ..division });
    routine
}
