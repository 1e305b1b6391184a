//! The code for element-wise operations, a tile at a time. Operands and targets are addresses.

use super::{
    program::L1Program,
    registers::{SECOND_SOURCE, SOURCE, TARGET},
};
use crate::{
    assembler::Assembler,
    isa::{Instruction, Lanewise, Layout, Part, Register, Slot, TILE_COLUMNS, Twiddle},
    layout::SCALAR_BYTES,
    partition::vector::{HALF_TILE, TILE},
};

/// Emits `body` for each `tile_len` of `len` scalars, and then for the rest.
///
/// Each of the `pointers` is a register and the address that it starts at. They move on after each tile.
fn for_each_tile(
    code: &mut Assembler,
    len: u64,
    tile_len: u32,
    pointers: &[(Register, u64)],
    body: impl Fn(&mut Assembler, u32),
) {
    for &(register, address) in pointers {
        code.set(register, address);
    }
    code.repeat(len / u64::from(tile_len), |code| {
        body(code, tile_len);
        for &(register, _) in pointers {
            code.add(register, u64::from(tile_len) * SCALAR_BYTES);
        }
    });
    let rest = (len % u64::from(tile_len)) as u32;
    if rest > 0 {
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

/// Emits the sum, difference or product of the vectors at `a` and `b`.
pub fn combine(l1: &mut L1Program, operation: Lanewise, [a, b]: [u64; 2], target: u64, len: u64) {
    let pointers = [(SOURCE, a), (SECOND_SOURCE, b), (TARGET, target)];
    for_each_tile(&mut l1.code, len, HALF_TILE, &pointers, |code, count| {
        load(code, SOURCE, count, Part::First);
        load(code, SECOND_SOURCE, count, Part::Second);
        apply_and_store(code, operation, count);
    });
}

/// Emits the product of a vector with the one scalar at the address `factor`.
pub fn scale(l1: &mut L1Program, source: u64, factor: u64, target: u64, len: u64) {
    l1.load_slots(Slot::Factor, 1, factor);
    for_each_tile(&mut l1.code, len, HALF_TILE, &[(SOURCE, source), (TARGET, target)], |code, count| {
        load(code, SOURCE, count, Part::Whole);
        apply_and_store(code, Lanewise::Scale, count);
    });
}

/// Emits a copy of `len` scalars.
pub fn copy(l1: &mut L1Program, source: u64, target: u64, len: u64) {
    for_each_tile(&mut l1.code, len, TILE, &[(SOURCE, source), (TARGET, target)], |code, count| {
        load(code, SOURCE, count, Part::Whole);
        apply_and_store(code, Lanewise::Copy, count);
    });
}

/// Emits code that writes `len` zeros.
pub fn zero(l1: &mut L1Program, target: u64, len: u64) {
    for_each_tile(&mut l1.code, len, TILE, &[(TARGET, target)], |code, count| {
        code.emit(Instruction::Zero { address: TARGET, count });
    });
}
