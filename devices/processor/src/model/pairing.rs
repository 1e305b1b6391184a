//! The pairing engine, whose routines take the same time whatever their values.

use proverd_algebra::PairingCurve;
use proverd_engine::{Op, Pairs, Program};

use super::{WRITE_LATENCY, fetch};
use crate::{
    compiler::{
        Microcode,
        plan::{self, ACCUMULATOR, Call, FP12_ENTRIES},
    },
    isa::PAIR_ENTRIES,
    lower::pairing::{finite, groups, operand_count},
};

/// From the end of one call to the start of the next.
const BETWEEN_CALLS: u32 = 3;

pub fn step<E: PairingCurve>(program: &Program, op: &Op) -> f64 {
    let (microcode, count) = (Microcode::of(E::CURVE), operand_count(program, op));
    let run = |calls: &[Call]| -> f64 {
        calls.iter().map(|call| f64::from(call.times * microcode.cycles(call.routine) + BETWEEN_CALLS)).sum()
    };
    let (load, store) = (|entries| fetch(2 * entries), f64::from(3 * FP12_ENTRIES) + WRITE_LATENCY);
    let work = match op {
        Op::MillerLoop(lists) => {
            let count_in = |pairs: &Pairs| match [pairs.g1, pairs.g2].map(|id| &program.steps()[id].op) {
                [Op::Input(g1), Op::Input(g2)] => finite::<E>(g1.values(), g2.values()).count(),
                _ => program.steps()[pairs.g1].len,
            };
            let count = lists.iter().map(count_in).sum::<usize>() as u64;
            let group = |(times, pairs): (u64, u32)| {
                times as f64 * (load(pairs * PAIR_ENTRIES) + run(&plan::miller_loop::<E>(pairs)))
            };
            run(&[plan::RESET]) + groups(count).map(group).iter().sum::<f64>() + store
        }
        Op::Product(_) => {
            run(&[plan::RESET]) + count as f64 * (load(FP12_ENTRIES) + run(&[plan::ACCUMULATE])) + store
        }
        _ => count as f64 * (load(FP12_ENTRIES) + run(&plan::final_exponentiation::<E>()) + store),
    };
    let words: usize = microcode.routines.iter().map(|(_, code)| code.len()).sum();
    fetch(words.div_ceil(8) as u32) + load(ACCUMULATOR) + work
}
