//! The code for an NTT, in the passes that [`crate::partition::ntt`] describes.
//!
//! Row q's twiddle is `first[q]·step[q]^s`, from two geometric tables. The coset g·ω^i and the inverse's 1/N change
//! only those tables and the butterflies' roots, so they cost no pass and no multiplication of their own.

use proverd_algebra::PrimeLimbs;
use proverd_engine::Direction;

use super::{
    program::L1Program,
    registers::{SOURCE, TARGET},
    vector,
};
use crate::{
    assembler::Assembler,
    isa::{Instruction, Layout, Part, Slot, TABLE_SLOTS, TILE_COLUMNS, Twiddle},
    layout::SCALAR_BYTES,
    partition::ntt::{LOG_COLUMNS, Pass, passes},
};

const ROW_BYTES: u64 = TILE_COLUMNS as u64 * SCALAR_BYTES;

/// An NTT or its inverse, on a domain or on its odd coset.
pub struct Transform<F> {
    /// The logarithm of the number of values.
    pub log_len: u32,
    /// The domain's root of unity.
    pub root: F,
    /// 1, or on the odd coset a square root of `root`.
    pub shift: F,
    pub direction: Direction,
}

/// `value` to the power of 2^`times`.
fn square_repeatedly<F: PrimeLimbs>(value: F, times: u32) -> F {
    (0..times).fold(value, |value, _| value.square())
}

/// The layout and the `log_stride` of a tile whose rows are 2^`log_gap` scalars apart.
fn tile_layout(log_gap: u32) -> (Layout, u32) {
    if log_gap == 0 { (Layout::Columns, 0) } else { (Layout::Strided, log_gap + SCALAR_BYTES.ilog2()) }
}

impl<F: PrimeLimbs> Transform<F> {
    /// Emits the transform of the values at `source` into `target`. The scratch space must be as large.
    pub fn lower(&self, l1: &mut L1Program, mut source: u64, target: u64, scratch: u64) {
        let passes = passes(self.log_len, self.direction, self.is_on_coset());
        if passes.is_empty() {
            vector::copy(l1, source, target, 1);
        }
        for (index, &pass) in passes.iter().enumerate() {
            // The passes write to the two buffers in turn, and the last one to the target.
            let passes_left = passes.len() - index;
            let destination = if passes_left % 2 == 1 { target } else { scratch };
            // Loading constants also waits for the previous pass.
            let seeds = l1.push_elements(self.table_seeds(pass).as_flattened());
            l1.load_slots(Slot::RootsFirst, TABLE_SLOTS, seeds);
            for &name in pass.tables() {
                l1.code.emit(Instruction::Powers { name, log_len: pass.log_rows });
            }
            l1.code.set(SOURCE, source);
            l1.code.set(TARGET, destination);
            self.sweep(&mut l1.code, pass);
            source = destination;
        }
    }

    fn is_on_coset(&self) -> bool {
        !self.shift.is_one()
    }

    fn starts_on_coset(&self, pass: Pass) -> bool {
        self.direction == Direction::Forward && self.is_on_coset() && pass.is_first()
    }

    /// The first entry and the ratio of each table: the roots, the twiddles and the steps.
    fn table_seeds(&self, pass: Pass) -> [[F; 2]; 3] {
        let mut root = self.root;
        let mut scale = F::ONE;
        let mut unshift = F::ONE;
        if self.direction == Direction::Inverse {
            root = self.root.invert_vartime();
            unshift = self.shift.invert_vartime();
            if pass.is_first() {
                scale = F::from(1u64 << self.log_len).invert_vartime();
            }
        }
        let butterfly_base = if self.starts_on_coset(pass) { self.shift } else { root };
        let first_step = if self.starts_on_coset(pass) { self.shift } else { F::ONE };
        [
            [F::ONE, square_repeatedly(butterfly_base, pass.log_columns())],
            [scale, square_repeatedly(unshift, pass.stages_before)],
            [first_step, square_repeatedly(root, pass.stages_before)],
        ]
    }

    /// Emits the loops over all the tiles of a pass.
    fn sweep(&self, code: &mut Assembler, pass: Pass) {
        let tile_bytes = u64::from(pass.tile_len()) * SCALAR_BYTES;
        if pass.is_first() {
            code.repeat(pass.tiles(), |code| self.tile(code, pass, pass.twiddle, tile_bytes));
            return;
        }
        // The tiles of one s share their twiddles, and the last of them advances those.
        let sharing = 1 << (pass.stages_before - LOG_COLUMNS);
        let without_advancing = if pass.twiddle == Twiddle::None { Twiddle::None } else { Twiddle::Apply };
        let to_next_s = sharing * tile_bytes - (sharing - 1) * ROW_BYTES;
        code.repeat(1 << pass.stages_after, |code| {
            code.repeat(sharing - 1, |code| self.tile(code, pass, without_advancing, ROW_BYTES));
            self.tile(code, pass, pass.twiddle, to_next_s);
        });
    }

    /// Emits the work on one tile, and moves the target on by `target_step` bytes.
    fn tile(&self, code: &mut Assembler, pass: Pass, twiddle: Twiddle, target_step: u64) {
        let count = pass.tile_len();
        let log_rows = pass.log_rows;

        let (layout, log_stride) = tile_layout(pass.log_columns());
        code.emit(Instruction::Load {
            address: SOURCE,
            count,
            layout,
            log_rows,
            log_stride,
            part: Part::Whole,
        });
        code.emit(Instruction::Ntt {
            log_rows,
            on_coset: self.starts_on_coset(pass),
            one_column: pass.is_whole(),
        });
        let (layout, log_stride) = tile_layout(pass.stages_before);
        code.emit(Instruction::Store {
            address: TARGET,
            count,
            layout,
            log_rows,
            log_stride,
            bit_reversed: true,
            twiddle,
        });
        code.add(SOURCE, ROW_BYTES);
        code.add(TARGET, target_step);
    }
}
