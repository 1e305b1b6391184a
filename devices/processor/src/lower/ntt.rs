//! The four-step NTT, applied again to its own rows above 2^16, with the result in natural order.
//!
//! Before a pass there are L transforms left, each of M·S values, and value r·S + s of transform k lies at
//! k + L·(s + S·r). The pass transforms over r, eight columns (k, s) to a tile, multiplies output q by ω^(L·q·s), and
//! stores it at k + L·(q + M·s): value s of the next pass's transform k + L·q. So every access covers at least eight
//! neighbours, and only the first pass, where L is 1, transposes.
//!
//! Row q's twiddle is first[q]·step[q]^s, from two geometric tables. The coset g·ω^i and the inverse's 1/N change
//! only those tables and the butterflies' roots, so they cost no pass and no multiplication of their own.

use proverd_algebra::PrimeLimbs;
use proverd_engine::Direction;

use super::{Routine, SCALAR_BYTES, SOURCE, TARGET, vector};
use crate::isa::{Assembler, Instruction, LOG_TILE_ROWS, Layout, Part, Slot, TILE_COLUMNS, Table, Twiddle};

const LOG_COLUMNS: u32 = TILE_COLUMNS.ilog2();
const ROW_BYTES: u64 = TILE_COLUMNS as u64 * SCALAR_BYTES;
/// What the storer needs to advance its twiddles from one column to the next.
const LEAST_FIRST_LOG_ROWS: u32 = 6;

/// The logarithms of L, M and S.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    pub before: u32,
    pub log_rows: u32,
    pub after: u32,
    pub twiddle: Twiddle,
}

impl Pass {
    pub fn is_whole(self) -> bool {
        self.before + self.after == 0
    }

    pub fn tiles(self) -> u64 {
        1 << (self.before + self.after).saturating_sub(LOG_COLUMNS)
    }

    pub fn tile_len(self) -> u32 {
        (if self.is_whole() { 1 } else { TILE_COLUMNS }) << self.log_rows
    }

    pub fn tables(self) -> &'static [Table] {
        &[Table::Roots, Table::Twiddles, Table::Steps][..=self.twiddle as usize]
    }
}

pub fn passes(log_len: u32, direction: Direction, on_coset: bool) -> Vec<Pass> {
    let (count, mut before) = (log_len.div_ceil(LOG_TILE_ROWS), 0);
    let pass = |index| {
        let even_share = (log_len - before).div_ceil(count - index);
        let log_rows =
            if index == 0 && count > 1 { even_share.max(LEAST_FIRST_LOG_ROWS) } else { even_share };
        let after = log_len - before - log_rows;
        let twiddle = match direction {
            _ if after > 0 => Twiddle::Advance,
            Direction::Inverse if on_coset || index == 0 => Twiddle::Apply,
            _ => Twiddle::None,
        };
        before += log_rows;
        Pass { before: before - log_rows, log_rows, after, twiddle }
    };
    (0..count).map(pass).collect()
}

pub struct Transform<F> {
    pub log_len: u32,
    pub root: F,
    /// 1, or a square root of `root`.
    pub shift: F,
    pub direction: Direction,
}

impl<F: PrimeLimbs> Transform<F> {
    pub fn lower(&self, routine: &mut Routine, mut source: u64, target: u64, scratch: u64) {
        let passes = passes(self.log_len, self.direction, !self.shift.is_one());
        if passes.is_empty() {
            vector::copy(routine, source, target, 1);
        }
        for (index, &pass) in passes.iter().enumerate() {
            let next = if (passes.len() - index) % 2 == 1 { target } else { scratch };
            // Loading constants also waits for the last pass.
            let seeds = routine.push(self.seeds(pass).as_flattened());
            routine.load_slots(Slot::RootsFirst, 6, seeds);
            for &name in pass.tables() {
                routine.code.emit(Instruction::Powers { name, log_len: pass.log_rows });
            }
            routine.code.set(SOURCE, source);
            routine.code.set(TARGET, next);
            self.sweep(&mut routine.code, pass);
            source = next;
        }
    }

    fn starts_on_coset(&self, pass: Pass) -> bool {
        self.direction == Direction::Forward && !self.shift.is_one() && pass.before == 0
    }

    /// The first entry and the ratio of each table.
    fn seeds(&self, pass: Pass) -> [[F; 2]; 3] {
        let power = |value: F, log_exponent: u32| (0..log_exponent).fold(value, |value, _| value.square());
        let (root, scale, unshift) = match self.direction {
            Direction::Forward => (self.root, F::ONE, F::ONE),
            Direction::Inverse => {
                let len = F::from(if pass.before == 0 { 1u64 << self.log_len } else { 1 });
                (self.root.invert_vartime(), len.invert_vartime(), self.shift.invert_vartime())
            }
        };
        let (base, shift) =
            if self.starts_on_coset(pass) { (self.shift, self.shift) } else { (root, F::ONE) };
        [
            [F::ONE, power(base, pass.before + pass.after)],
            [scale, power(unshift, pass.before)],
            [shift, power(root, pass.before)],
        ]
    }

    fn sweep(&self, code: &mut Assembler, pass: Pass) {
        let tile_bytes = u64::from(pass.tile_len()) * SCALAR_BYTES;
        if pass.before == 0 {
            return code.repeat(pass.tiles(), |code| self.tile(code, pass, pass.twiddle, tile_bytes));
        }
        // The tiles of one s share their twiddles, and the last of them advances those.
        let sharing = 1 << (pass.before - LOG_COLUMNS);
        let keep = if pass.twiddle == Twiddle::None { Twiddle::None } else { Twiddle::Apply };
        code.repeat(1 << pass.after, |code| {
            code.repeat(sharing - 1, |code| self.tile(code, pass, keep, ROW_BYTES));
            self.tile(code, pass, pass.twiddle, sharing * tile_bytes - (sharing - 1) * ROW_BYTES);
        });
    }

    fn tile(&self, code: &mut Assembler, pass: Pass, twiddle: Twiddle, target_step: u64) {
        let (count, log_rows) = (pass.tile_len(), pass.log_rows);
        let layout = |log_gap: u32| match log_gap {
            0 => (Layout::Columns, 0),
            _ => (Layout::Strided, log_gap + SCALAR_BYTES.ilog2()),
        };
        let (from, to) = (layout(pass.before + pass.after), layout(pass.before));
        let (address, part) = (SOURCE, Part::Whole);
        code.emit(Instruction::Load { address, count, layout: from.0, log_rows, log_stride: from.1, part });
        code.emit(Instruction::Ntt {
            log_rows,
            on_coset: self.starts_on_coset(pass),
            one_column: pass.is_whole(),
        });
        let (address, bit_reversed) = (TARGET, true);
        code.emit(Instruction::Store {
            address,
            count,
            layout: to.0,
            log_rows,
            log_stride: to.1,
            bit_reversed,
            twiddle,
        });
        code.add(SOURCE, ROW_BYTES);
        code.add(TARGET, target_step);
    }
}
