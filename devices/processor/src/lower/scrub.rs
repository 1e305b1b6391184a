//! Erasing what earlier programs left on the chip.
//!
//! `wipe` clears only the banks and the running sum. Queues and pipeline registers have no reset, which would cost a
//! gate for each bit, so public filler is run through each of them instead.

use ark_ff::One;
use proverd_algebra::{Bls12_381, Bn254, PairingCurve};
use proverd_engine::Direction;

use super::{
    Routine, SCALAR_BYTES, SECOND_SOURCE, SOURCE, TARGET, ntt::Transform, script::ENTRY_BYTES, vector,
};
use crate::isa::{BANK_ENTRIES, DIVIDER_LATENCY, GLOBAL_ENTRIES, Instruction, Micro, Operation, Space};

/// The shortest transform that has twiddles.
const LOG_LEN: u32 = 9;
/// More than any queue holds.
const TERMS: u64 = 64;

/// Every element that it spells is in range. Its scalars' bytes go from 1 to 16, so that as digits they reach the
/// read register of every RAM.
pub static FILLER: [u8; (SCALAR_BYTES as usize) << LOG_LEN] = {
    let (mut bytes, mut index) = ([0; _], 0);
    while index < bytes.len() {
        bytes[index] = (index / SCALAR_BYTES as usize % 16) as u8 + 1;
        index += 1;
    }
    bytes
};
/// The filler, and two buffers of its size.
pub const BYTES: u64 = 3 * FILLER.len() as u64;

/// Several cores may run it at once on the same buffers, since nothing reads its results.
pub fn lower(routine: &mut Routine, filler: u64, has_paired: bool) {
    let [target, scratch] = [1, 2].map(|index| filler + index * FILLER.len() as u64);
    let one = <Bls12_381 as PairingCurve>::Fr::one();
    routine.use_scalars::<Bls12_381>();
    vector::scale(routine, filler, filler, target, 1 << LOG_LEN);
    Transform { log_len: LOG_LEN, root: one, shift: one, direction: Direction::Forward }
        .lower(routine, filler, target, scratch);

    // The upper lane's registers load only for narrow points, and the top bits of the others only for wide ones.
    sum_filler::<Bn254>(routine, filler);
    sum_filler::<Bls12_381>(routine, filler);
    routine.code.emit(Instruction::Wipe);
    if has_paired {
        fill_pairing_engine(routine, filler);
    }
}

/// Its global bank, then the other three, and then each bank's read ports and each unit.
fn fill_pairing_engine(routine: &mut Routine, filler: u64) {
    let micro = |operation, from, result_space, result, pause| Micro {
        operation,
        left_space: from,
        left: 0,
        right_space: from,
        right: 0,
        result_space,
        result,
        pause,
        is_last: false,
    };
    let banks = [Space::Bank0, Space::Bank1, Space::Bank2];
    let copy =
        |bank| (0..BANK_ENTRIES).map(move |index| micro(Operation::Copy, Space::Constant, bank, index, 0));
    let mut code = Vec::from_iter(banks.into_iter().flat_map(copy));
    code.extend(banks.map(|bank| micro(Operation::Multiply, bank, Space::Bypass, 0, 0)));
    code.push(Micro {
        is_last: true,
        ..micro(Operation::Divide, Space::Constant, Space::Bypass, 0, DIVIDER_LATENCY + 1)
    });

    let address = routine.push_bytes(code.iter().flat_map(|micro| micro.encode().to_le_bytes()));
    routine.code.set(SOURCE, address);
    routine.code.emit(Instruction::Microcode { address: SOURCE, beats: code.len().div_ceil(8) as u32 });
    routine.code.set(SOURCE, filler);
    let count = (FILLER.len() as u64 / ENTRY_BYTES) as u32;
    for index in (0..GLOBAL_ENTRIES).step_by(count as usize) {
        routine.code.emit(Instruction::GlobalLoad { address: SOURCE, index, count });
    }
    routine.code.emit(Instruction::Call {
        start: 0,
        result: 0,
        first: 0,
        second: 0,
        times: 1,
        advances: false,
    });
}

fn sum_filler<E: PairingCurve>(routine: &mut Routine, filler: u64) {
    routine.use_points::<E>();
    let (code, count, lowest_bit) = (&mut routine.code, SECOND_SOURCE, TARGET);
    for (register, value) in [(SOURCE, filler), (count, TERMS), (lowest_bit, 0)] {
        code.set(register, value);
    }
    for (in_g2, windows) in [(false, 8), (true, 2)] {
        code.emit(Instruction::MsmBegin { in_g2, window_bits: 8 });
        code.emit(Instruction::MsmAccumulate { points: SOURCE, scalars: SOURCE, count, lowest_bit, windows });
    }
}
