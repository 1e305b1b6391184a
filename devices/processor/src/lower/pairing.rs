//! The steps of a pairing, as calls to compiled routines.
//!
//! Their operands are few and come from many buffers, so the host lays them out in the scratch space, after the
//! microcode and the constants. It leaves out the pairs that have a point at infinity.

use std::collections::BTreeMap;

use ark_ec::AffineRepr;
use proverd_algebra::{G1, G2, PairingCurve};
use proverd_engine::{BufferId, Data, Op, Pairs, Program};

use super::{
    Routine, TARGET,
    script::{self, ENTRY_BYTES, MICROCODE_BYTES, load, stage},
};
use crate::{
    compiler::{
        self, Microcode, entries,
        plan::{self, ACCUMULATOR, Call, FACTOR, FP12_ENTRIES, PAIRS, PAIRS_AT_ONCE},
    },
    isa::{Assembler, PAIR_ENTRIES},
};

pub const FQ12_BYTES: u64 = FP12_ENTRIES as u64 * ENTRY_BYTES;

/// What the step's Miller loop pairs, if it has one.
pub fn lists(op: &Op) -> Option<Vec<Pairs>> {
    match *op {
        Op::MillerLoop(ref lists) => Some(lists.clone()),
        Op::SecretPairing { g1, g2 } => Some(vec![Pairs { g1, g2, is_prepared: false }]),
        _ => None,
    }
}

/// The pairs or values that a step of a pairing takes.
pub fn operand_count(program: &Program, op: &Op) -> u64 {
    let len_of = |buffer: BufferId| program.steps()[buffer].len as u64;
    match lists(op) {
        Some(lists) => lists.iter().map(|pairs| len_of(pairs.g1)).sum(),
        None => op.operands().into_iter().map(len_of).sum(),
    }
}

pub fn scratch_bytes(program: &Program, op: &Op) -> u64 {
    let entries = if lists(op).is_some() { PAIR_ENTRIES } else { FP12_ENTRIES };
    MICROCODE_BYTES + (u64::from(ACCUMULATOR) + operand_count(program, op) * u64::from(entries)) * ENTRY_BYTES
}

fn store(code: &mut Assembler) {
    script::store(code, ACCUMULATOR, FP12_ENTRIES);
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
        calls.iter().for_each(|call| script::call(code, microcode, call))
    };
    routine.use_points::<E>();
    routine.code.set(TARGET, target);
    script::begin(routine, microcode, scratch);
    load(&mut routine.code, 0, constants.len() as u32);
    stage(routine, constants);

    if let Some(lists) = lists(op) {
        let g1 = lists.iter().flat_map(|pairs| on_host[&pairs.g1].values::<G1<E>>());
        let g2 = lists.iter().flat_map(|pairs| on_host[&pairs.g2].values::<G2<E>>());
        let pairs = finite::<E>(g1, g2);
        let count = pairs.map(|pair| stage(routine, entries::of_pair::<E>(&pair))).count() as u64;
        call_all(&mut routine.code, &[plan::RESET]);
        for (times, pairs) in groups(count) {
            routine.code.repeat(times, |code| {
                load(code, PAIRS, pairs * PAIR_ENTRIES);
                call_all(code, &plan::miller_loop::<E>(pairs));
            });
        }
        if let Op::SecretPairing { .. } = op {
            call_all(&mut routine.code, &plan::final_exponentiation::<E>());
        }
        return store(&mut routine.code);
    }
    let values = op.operands().into_iter().flat_map(|id| on_host[&id].values::<E::Fq12>());
    let count = values.map(|value| stage(routine, entries::of_fq12::<E>(value))).count() as u64;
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
