//! The cycles of the pairing engine, whose routines take the same time whatever their values.

use proverd_algebra::PairingCurve;
use proverd_engine::{Op, Pairs, Program};

use super::latency::{WRITE_LATENCY, fetch, start_up};
use crate::{
    compiler::{
        Microcode,
        plan::{self, ACCUMULATOR, Call, FP12_ENTRIES},
        script::{Action, Script},
    },
    isa::{PAIR_ENTRIES, WORDS_PER_BEAT},
    partition::pairing::{finite_pairs, loops, operand_count, pair_lists},
};

/// The cycles from the end of one call to the start of the next.
const BETWEEN_CALLS: u32 = 3;

fn calls<R: Copy + Eq>(microcode: &Microcode<R>, calls: &[Call<R>]) -> f64 {
    calls.iter().map(|call| f64::from(call.times * microcode.cycles(call.routine) + BETWEEN_CALLS)).sum()
}

fn load_code<R: Copy + Eq>(microcode: &Microcode<R>) -> f64 {
    let words = microcode.words().count() as u32;
    fetch(words.div_ceil(WORDS_PER_BEAT))
}

fn load(entries: u32) -> f64 {
    fetch(2 * entries)
}

fn store(entries: u32) -> f64 {
    f64::from(3 * entries) + WRITE_LATENCY
}

/// The cycles of a script's whole L1 program, with its start-up.
pub fn script<R: Copy + Eq>(script: &Script<R>) -> f64 {
    let action_cycles = |action: &Action<R>| match *action {
        Action::Load { count, .. } => load(count),
        Action::Call(call) => calls(script.microcode, &[call]),
        Action::Store { count, .. } => store(count),
    };
    let code_beats = script.actions.len() as u32 / WORDS_PER_BEAT;
    let work: f64 = script.actions.iter().map(action_cycles).sum();
    start_up(code_beats) + load_code(script.microcode) + work
}

/// The pairs of a list that reach the device. Points that are not inputs are taken to be finite.
fn finite_count<E: PairingCurve>(program: &Program, pairs: &Pairs) -> usize {
    let g1_step = &program.steps()[pairs.g1];
    let g2_step = &program.steps()[pairs.g2];
    match (&g1_step.op, &g2_step.op) {
        (Op::Input(g1), Op::Input(g2)) => finite_pairs::<E>(g1.values(), g2.values()).count(),
        _ => g1_step.len,
    }
}

/// The cycles of a step that makes values of Fp12, without its start-up.
pub fn step<E: PairingCurve>(program: &Program, op: &Op) -> f64 {
    let microcode = Microcode::of(E::CURVE);
    let run = |plan: &[Call]| calls(microcode, plan);
    let exponentiation = || run(&plan::final_exponentiation::<E>());
    let store_result = store(FP12_ENTRIES);

    let work = if let Some(lists) = pair_lists(op) {
        let pair_count: usize = lists.iter().map(|pairs| finite_count::<E>(program, pairs)).sum();
        let mut looping = 0.0;
        for group in loops(pair_count as u64) {
            let one_loop = load(group.pairs * PAIR_ENTRIES) + run(&plan::miller_loop::<E>(group.pairs));
            looping += group.count as f64 * one_loop;
        }
        let ending = if let Op::SecretPairing { .. } = op { exponentiation() } else { 0.0 };
        run(&[plan::RESET]) + looping + ending + store_result
    } else if let Op::Product(_) = op {
        let one_factor = load(FP12_ENTRIES) + run(&[plan::ACCUMULATE]);
        run(&[plan::RESET]) + operand_count(program, op) as f64 * one_factor + store_result
    } else {
        let one_value = load(FP12_ENTRIES) + exponentiation() + store_result;
        operand_count(program, op) as f64 * one_value
    };
    // The constants lie before the accumulator.
    load_code(microcode) + load(ACCUMULATOR) + work
}
