//! The code for the steps of a pairing, as calls to compiled routines.
//!
//! Their operands are few and come from many buffers, so the host lays them out in the scratch space, after the
//! microcode and the constants. It leaves out the pairs that have a point at infinity.

use std::collections::BTreeMap;

use proverd_algebra::{G1, G2, PairingCurve};
use proverd_engine::{BufferId, Data, Op, Pairs, Program};

use super::{
    program::L1Program,
    registers::TARGET,
    script::{self, MICROCODE_BYTES, load, stage},
};
use crate::{
    assembler::Assembler,
    compiler::{
        self, Microcode, entries,
        plan::{self, ACCUMULATOR, Call, FACTOR, FP12_ENTRIES, PAIRS},
    },
    isa::PAIR_ENTRIES,
    layout::ENTRY_BYTES,
    partition::pairing::{finite_pairs, loops, operand_count, pair_lists},
};

/// The scratch space that a step of a pairing needs.
pub fn scratch_bytes(program: &Program, op: &Op) -> u64 {
    let entries_per_operand = if pair_lists(op).is_some() { PAIR_ENTRIES } else { FP12_ENTRIES };
    let operand_entries = operand_count(program, op) * u64::from(entries_per_operand);
    // The constants fit in the entries before the accumulator.
    MICROCODE_BYTES + (u64::from(ACCUMULATOR) + operand_entries) * ENTRY_BYTES
}

/// Lowers a step that makes values of Fp12. `on_host` has its operands.
pub fn lower<E: PairingCurve>(
    l1: &mut L1Program,
    op: &Op,
    on_host: &BTreeMap<BufferId, Data>,
    target: u64,
    scratch: u64,
) {
    l1.use_points::<E>();
    l1.code.set(TARGET, target);
    script::load_microcode(l1, Microcode::of(E::CURVE), scratch);
    let constants = compiler::constants::<E>();
    load(&mut l1.code, 0, constants.len() as u32);
    stage(l1, constants);

    if let Some(lists) = pair_lists(op) {
        let count = stage_pairs::<E>(l1, &lists, on_host);
        miller_loops::<E>(&mut l1.code, count);
        if let Op::SecretPairing { .. } = op {
            call_all::<E>(&mut l1.code, &plan::final_exponentiation::<E>());
        }
        store_accumulator(&mut l1.code);
        return;
    }
    let count = stage_values::<E>(l1, &op.operands(), on_host);
    if let Op::Product(_) = op {
        product::<E>(&mut l1.code, count);
    } else {
        final_exponentiations::<E>(&mut l1.code, count);
    }
}

/// Stages the finite pairs of these lists, and counts them.
fn stage_pairs<E: PairingCurve>(
    l1: &mut L1Program,
    lists: &[Pairs],
    on_host: &BTreeMap<BufferId, Data>,
) -> u64 {
    let g1 = lists.iter().flat_map(|pairs| on_host[&pairs.g1].values::<G1<E>>());
    let g2 = lists.iter().flat_map(|pairs| on_host[&pairs.g2].values::<G2<E>>());
    let mut count = 0;
    for pair in finite_pairs::<E>(g1, g2) {
        stage(l1, entries::of_pair::<E>(&pair));
        count += 1;
    }
    count
}

/// Stages the values of Fp12 in these buffers, and counts them.
fn stage_values<E: PairingCurve>(
    l1: &mut L1Program,
    buffers: &[BufferId],
    on_host: &BTreeMap<BufferId, Data>,
) -> u64 {
    let mut count = 0;
    for value in buffers.iter().flat_map(|id| on_host[id].values::<E::Fq12>()) {
        stage(l1, entries::of_fq12::<E>(value));
        count += 1;
    }
    count
}

fn call_all<E: PairingCurve>(code: &mut Assembler, calls: &[Call]) {
    let microcode = Microcode::of(E::CURVE);
    for call in calls {
        script::call(code, microcode, call);
    }
}

fn store_accumulator(code: &mut Assembler) {
    script::store(code, ACCUMULATOR, FP12_ENTRIES);
}

/// Leaves the Miller value of this many staged pairs in the accumulator.
fn miller_loops<E: PairingCurve>(code: &mut Assembler, pair_count: u64) {
    call_all::<E>(code, &[plan::RESET]);
    for group in loops(pair_count) {
        code.repeat(group.count, |code| {
            load(code, PAIRS, group.pairs * PAIR_ENTRIES);
            call_all::<E>(code, &plan::miller_loop::<E>(group.pairs));
        });
    }
}

/// Stores the product of this many staged values.
fn product<E: PairingCurve>(code: &mut Assembler, count: u64) {
    call_all::<E>(code, &[plan::RESET]);
    code.repeat(count, |code| {
        load(code, FACTOR, FP12_ENTRIES);
        call_all::<E>(code, &[plan::ACCUMULATE]);
    });
    store_accumulator(code);
}

/// Stores the final exponentiation of each of this many staged values.
fn final_exponentiations<E: PairingCurve>(code: &mut Assembler, count: u64) {
    code.repeat(count, |code| {
        load(code, ACCUMULATOR, FP12_ENTRIES);
        call_all::<E>(code, &plan::final_exponentiation::<E>());
        store_accumulator(code);
    });
}
