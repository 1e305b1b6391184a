//! The steps of a pairing, as calls to compiled routines.
//!
//! Their operands are few and come from many buffers, so the host lays them out in the scratch space, after the
//! microcode and the constants. It leaves out the pairs that have a point at infinity.

use std::collections::BTreeMap;

use ark_ec::AffineRepr;
use proverd_algebra::{G1, G2, PairingCurve};
use proverd_engine::{BufferId, Data, Op, Program};

use super::{Routine, SOURCE, TARGET};
use crate::{
    compiler::{
        self, Microcode, entries,
        plan::{self, ACCUMULATOR, Call, FACTOR, FP12_ENTRIES, PAIRS, PAIRS_AT_ONCE},
    },
    driver::put_element,
    isa::{Assembler, BEAT_BYTES, Instruction, MICROCODE_WORDS, PAIR_ENTRIES},
};

/// A beat for each part.
const ENTRY_BYTES: u64 = 2 * BEAT_BYTES;
pub const FQ12_BYTES: u64 = FP12_ENTRIES as u64 * ENTRY_BYTES;

/// The pairs or values that a step of a pairing takes.
pub fn operand_count(program: &Program, op: &Op) -> u64 {
    let len_of = |buffer: BufferId| program.steps()[buffer].len as u64;
    match op {
        Op::MillerLoop(lists) => lists.iter().map(|pairs| len_of(pairs.g1)).sum(),
        other => other.operands().into_iter().map(len_of).sum(),
    }
}

pub fn scratch_bytes(program: &Program, op: &Op) -> u64 {
    let entries = if let Op::MillerLoop(_) = op { PAIR_ENTRIES } else { FP12_ENTRIES };
    8 * u64::from(MICROCODE_WORDS)
        + (u64::from(ACCUMULATOR) + operand_count(program, op) * u64::from(entries)) * ENTRY_BYTES
}

fn stage<E: PairingCurve>(routine: &mut Routine, values: impl IntoIterator<Item = E::Fq2>) {
    for part in values.into_iter().flat_map(entries::parts::<E>) {
        put_element(&mut routine.scratch, &part);
        routine.end_scratch_beat();
    }
}

fn load(code: &mut Assembler, index: u32, count: u32) {
    code.emit(Instruction::GlobalLoad { address: SOURCE, index, count });
    code.add(SOURCE, u64::from(count) * ENTRY_BYTES);
}

fn store(code: &mut Assembler) {
    code.emit(Instruction::GlobalStore { address: TARGET, index: ACCUMULATOR, count: FP12_ENTRIES });
    code.add(TARGET, FQ12_BYTES);
}

pub fn finite<'a, E: PairingCurve>(
    g1: impl IntoIterator<Item = &'a G1<E>>,
    g2: impl IntoIterator<Item = &'a G2<E>>,
) -> impl Iterator<Item = (G1<E>, G2<E>)> {
    g1.into_iter().copied().zip(g2.into_iter().copied()).filter(|(p, q)| !p.is_zero() && !q.is_zero())
}

/// `on_host` has the step's operands.
pub fn lower<E: PairingCurve>(
    routine: &mut Routine,
    op: &Op,
    on_host: &BTreeMap<BufferId, Data>,
    target: u64,
    scratch: u64,
) {
    let (microcode, constants) = (Microcode::of(E::CURVE), compiler::constants::<E>());
    let call_all = |code: &mut Assembler, calls: &[Call]| {
        for &Call { routine, arguments: [result, first, second], times, advances } in calls {
            code.emit(Instruction::Call {
                start: microcode.start(routine),
                result,
                first,
                second,
                times,
                advances,
            });
        }
    };
    routine.use_points::<E>();
    routine.scratch.extend(microcode.words().flat_map(u64::to_le_bytes));
    routine.end_scratch_beat();
    let microcode_bytes = routine.scratch.len() as u64;
    routine.code.set(SOURCE, scratch);
    routine.code.set(TARGET, target);
    routine
        .code
        .emit(Instruction::Microcode { address: SOURCE, beats: (microcode_bytes / BEAT_BYTES) as u32 });
    routine.code.add(SOURCE, microcode_bytes);
    load(&mut routine.code, 0, constants.len() as u32);
    stage::<E>(routine, constants);

    if let Op::MillerLoop(lists) = op {
        let g1 = lists.iter().flat_map(|pairs| on_host[&pairs.g1].values::<G1<E>>());
        let g2 = lists.iter().flat_map(|pairs| on_host[&pairs.g2].values::<G2<E>>());
        let pairs = finite::<E>(g1, g2);
        let count = pairs.map(|pair| stage::<E>(routine, entries::of_pair::<E>(&pair))).count() as u64;
        call_all(&mut routine.code, &[plan::RESET]);
        for (times, pairs) in groups(count) {
            routine.code.repeat(times, |code| {
                load(code, PAIRS, pairs * PAIR_ENTRIES);
                call_all(code, &plan::miller_loop::<E>(pairs));
            });
        }
        return store(&mut routine.code);
    }
    let values = op.operands().into_iter().flat_map(|id| on_host[&id].values::<E::Fq12>());
    let count = values.map(|value| stage::<E>(routine, entries::of_fq12::<E>(value))).count() as u64;
    let code = &mut routine.code;
    if let Op::Product(_) = op {
        call_all(code, &[plan::RESET]);
        code.repeat(count, |code| {
            load(code, FACTOR, FP12_ENTRIES);
            call_all(code, &[plan::ACCUMULATE]);
        });
        return store(code);
    }
    code.repeat(count, |code| {
        load(code, ACCUMULATOR, FP12_ENTRIES);
        call_all(code, &plan::final_exponentiation::<E>());
        store(code);
    });
}

/// How many loops there are of how many pairs: the full ones, and one for the rest.
pub fn groups(pairs: u64) -> [(u64, u32); 2] {
    let (full, rest) = (pairs / u64::from(PAIRS_AT_ONCE), pairs % u64::from(PAIRS_AT_ONCE));
    [(full, PAIRS_AT_ONCE), (rest.min(1), rest as u32)]
}
