//! Element-wise operations, a tile at a time.

use super::{Routine, SCALAR_BYTES, SECOND_SOURCE, SOURCE, TARGET};
use crate::isa::{
    Assembler, Instruction, LOG_TILE_ROWS, Lanewise, Layout, Part, Register, Slot, TILE_COLUMNS, Twiddle,
};

pub const TILE: u32 = TILE_COLUMNS << LOG_TILE_ROWS;
/// The operands of an operation share a tile.
pub const HALF_TILE: u32 = TILE / 2;

/// Emits `body` for each `step` scalars and then for the rest, moving the registers on from their addresses.
fn in_steps(
    code: &mut Assembler,
    (len, step): (u64, u32),
    pointers: &[(Register, u64)],
    body: impl Fn(&mut Assembler, u32),
) {
    pointers.iter().for_each(|&(register, address)| code.set(register, address));
    code.repeat(len / u64::from(step), |code| {
        body(code, step);
        pointers.iter().for_each(|&(register, _)| code.add(register, u64::from(step) * SCALAR_BYTES));
    });
    if let rest @ 1.. = (len % u64::from(step)) as u32 {
        body(code, rest);
    }
}

fn load(code: &mut Assembler, address: Register, count: u32, part: Part) {
    code.emit(Instruction::Load { address, count, layout: Layout::Rows, log_rows: 0, log_stride: 0, part });
}

fn apply_and_store(code: &mut Assembler, operation: Lanewise, count: u32) {
    let rows = if operation == Lanewise::Copy { 0 } else { count.div_ceil(TILE_COLUMNS) };
    code.emit(Instruction::Vector { operation, rows });
    code.emit(Instruction::Store {
        address: TARGET,
        count,
        layout: Layout::Rows,
        log_rows: 0,
        log_stride: 0,
        bit_reversed: false,
        twiddle: Twiddle::None,
    });
}

pub fn combine(routine: &mut Routine, operation: Lanewise, [a, b]: [u64; 2], target: u64, len: u64) {
    let pointers = [(SOURCE, a), (SECOND_SOURCE, b), (TARGET, target)];
    in_steps(&mut routine.code, (len, HALF_TILE), &pointers, |code, count| {
        load(code, SOURCE, count, Part::First);
        load(code, SECOND_SOURCE, count, Part::Second);
        apply_and_store(code, operation, count);
    });
}

/// `factor` is the address of one scalar.
pub fn scale(routine: &mut Routine, source: u64, factor: u64, target: u64, len: u64) {
    routine.load_slots(Slot::Factor, 1, factor);
    in_steps(&mut routine.code, (len, HALF_TILE), &[(SOURCE, source), (TARGET, target)], |code, count| {
        load(code, SOURCE, count, Part::Whole);
        apply_and_store(code, Lanewise::Scale, count);
    });
}

pub fn copy(routine: &mut Routine, source: u64, target: u64, len: u64) {
    in_steps(&mut routine.code, (len, TILE), &[(SOURCE, source), (TARGET, target)], |code, count| {
        load(code, SOURCE, count, Part::Whole);
        apply_and_store(code, Lanewise::Copy, count);
    });
}

pub fn zero(routine: &mut Routine, target: u64, len: u64) {
    in_steps(&mut routine.code, (len, TILE), &[(TARGET, target)], |code, count| {
        code.emit(Instruction::Zero { address: TARGET, count });
    });
}
