//! The pairing engine, whose routines take the same time whatever their values.

use proverd_algebra::PairingCurve;
use proverd_engine::{Op, Pairs, Program};

use super::{WRITE_LATENCY, fetch};
use crate::{
    compiler::{
        Microcode,
        plan::{self, ACCUMULATOR, Call, FP12_ENTRIES},
        script::{Action, Script},
    },
    isa::PAIR_ENTRIES,
    lower::pairing::{finite, groups, lists, operand_count},
};

/// From the end of one call to the start of the next.
const BETWEEN_CALLS: u32 = 3;

fn calls<R: Copy + Eq>(microcode: &Microcode<R>, calls: &[Call<R>]) -> f64 {
    calls.iter().map(|call| f64::from(call.times * microcode.cycles(call.routine) + BETWEEN_CALLS)).sum()
}

fn load_code<R: Copy + Eq>(microcode: &Microcode<R>) -> f64 {
    fetch(microcode.words().count().div_ceil(8) as u32)
}

fn load(entries: u32) -> f64 {
    fetch(2 * entries)
}

fn store(entries: u32) -> f64 {
    f64::from(3 * entries) + WRITE_LATENCY
}

/// A whole L1 program.
pub fn script<R: Copy + Eq>(script: &Script<R>) -> f64 {
    let action = |action: &Action<R>| match *action {
        Action::Load { count, .. } => load(count),
        Action::Call(call) => calls(script.microcode, &[call]),
        Action::Store { count, .. } => store(count),
    };
    let fetching = fetch(script.actions.len() as u32 / 8) + fetch(4) + load_code(script.microcode);
    fetching + script.actions.iter().map(action).sum::<f64>()
}

pub fn step<E: PairingCurve>(program: &Program, op: &Op) -> f64 {
    let (microcode, count) = (Microcode::of(E::CURVE), operand_count(program, op));
    let (run, store) = (|all: &[Call]| calls(microcode, all), store(FP12_ENTRIES));
    let exponentiation = || run(&plan::final_exponentiation::<E>());
    let work = match (lists(op), op) {
        (Some(lists), _) => {
            let count_in = |pairs: &Pairs| match [pairs.g1, pairs.g2].map(|id| &program.steps()[id].op) {
                [Op::Input(g1), Op::Input(g2)] => finite::<E>(g1.values(), g2.values()).count(),
                _ => program.steps()[pairs.g1].len,
            };
            let count = lists.iter().map(count_in).sum::<usize>() as u64;
            let group = |(times, pairs): (u64, u32)| {
                times as f64 * (load(pairs * PAIR_ENTRIES) + run(&plan::miller_loop::<E>(pairs)))
            };
            let ending = if let Op::SecretPairing { .. } = op { exponentiation() } else { 0.0 };
            run(&[plan::RESET]) + groups(count).map(group).iter().sum::<f64>() + ending + store
        }
        (_, Op::Product(_)) => {
            run(&[plan::RESET]) + count as f64 * (load(FP12_ENTRIES) + run(&[plan::ACCUMULATE])) + store
        }
        _ => count as f64 * (load(FP12_ENTRIES) + exponentiation() + store),
    };
    load_code(microcode) + load(ACCUMULATOR) + work
}
