//! The code for an MSM. Each core sums its share of the terms, in passes from the top windows down.

use proverd_algebra::{PairingCurve, PrimeLimbs};

use super::{
    program::L1Program,
    registers::{BLOCK_COUNT, LOWEST_BIT, PAD_PERIOD, SECOND_SOURCE, SOURCE, TARGET, TERM_COUNT},
    vector,
};
use crate::{
    assembler::Assembler,
    isa::Instruction,
    layout::{SCALAR_BYTES, SUM_BYTES},
    model,
    partition::msm::Share,
};

/// Where the buffers of an MSM, or of one share, start in the device's memory.
#[derive(Clone, Copy)]
pub struct Addresses {
    pub points: u64,
    /// The scalars in Montgomery form, unless the host has written them as plain integers.
    pub montgomery_scalars: Option<u64>,
    /// The room for the sum of each core.
    pub target: u64,
    /// The scalars as plain integers, or the room for those.
    pub plain_scalars: u64,
}

/// Lowers each share into the L1 program of its core.
pub fn lower<E: PairingCurve>(per_core: &mut [L1Program], shares: &[Share], mut addresses: Addresses) {
    for (l1, &share) in per_core.iter_mut().zip(shares) {
        lower_share::<E>(l1, share, addresses);
        addresses.points += share.len * share.point_bytes();
        if let Some(scalars) = &mut addresses.montgomery_scalars {
            *scalars += share.len * SCALAR_BYTES;
        }
        addresses.plain_scalars += share.len * SCALAR_BYTES;
        addresses.target += SUM_BYTES;
    }
}

/// Emits code that copies those scalars of some blocks whose bits in the mask are set.
pub fn pack(l1: &mut L1Program, source: u64, mask: u64, target: u64, blocks: u64) {
    let code = &mut l1.code;
    code.set(SOURCE, source);
    code.set(SECOND_SOURCE, mask);
    code.set(TARGET, target);
    code.set(BLOCK_COUNT, blocks);
    code.emit(Instruction::MsmPack {
        source: SOURCE,
        mask: SECOND_SOURCE,
        target: TARGET,
        blocks: BLOCK_COUNT,
    });
}

/// Makes every core stop at one cycle, whatever its scalars.
///
/// If memory is so slow that a core misses that cycle, the core stops at the next multiple of it.
pub fn pad(per_core: &mut [L1Program], shares: &[Share]) {
    let period = model::msm::worst_case(shares);
    for l1 in per_core {
        l1.code.set(PAD_PERIOD, period);
        l1.code.emit(Instruction::Pad { period: PAD_PERIOD });
    }
}

fn lower_share<E: PairingCurve>(l1: &mut L1Program, share: Share, addresses: Addresses) {
    // Digits come from plain integers, so the scalars first leave their Montgomery form.
    if let Some(scalars) = addresses.montgomery_scalars {
        l1.use_scalars::<E>();
        let unit = l1.push_elements(&[E::Fr::montgomery_unit()]);
        vector::scale(l1, scalars, unit, addresses.plain_scalars, share.len);
    }

    l1.use_points::<E>();
    let code = &mut l1.code;
    code.set(SOURCE, addresses.points);
    code.set(SECOND_SOURCE, addresses.plain_scalars);
    code.set(TARGET, addresses.target);
    code.set(TERM_COUNT, share.len);

    let windows = model::msm::fastest_windows(share);
    code.emit(Instruction::MsmBegin { in_g2: share.in_g2, window_bits: windows.bits });
    // The top pass may have fewer windows. The others are alike, and share a loop.
    let mut passes = windows.passes();
    if let Some(top) = passes.next() {
        code.set(LOWEST_BIT, top.lowest_bit.into());
        emit_pass(code, top.windows);
    }
    code.repeat(passes.count() as u64, |code| {
        code.subtract(LOWEST_BIT, (windows.per_pass * windows.bits).into());
        emit_pass(code, windows.per_pass);
    });
    code.emit(Instruction::MsmStore { address: TARGET });
}

fn emit_pass(code: &mut Assembler, windows: u32) {
    code.emit(Instruction::MsmAccumulate {
        points: SOURCE,
        scalars: SECOND_SOURCE,
        count: TERM_COUNT,
        lowest_bit: LOWEST_BIT,
        windows,
    });
    code.emit(Instruction::MsmReduce);
    code.emit(Instruction::MsmAggregate);
}
