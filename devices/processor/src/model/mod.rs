//! The cycles that a program takes, from its shape alone, with a memory that never stalls.
//!
//! It assumes full-width scalars and finite points; an MSM of others is faster. The small constants are handshakes between units,
//! read off the RTL. tests/processor/model.rs holds the whole to the RTL's counter.

mod latency;
pub(crate) mod msm;
mod pairing;
mod tiles;

use ark_ff::One;
use proverd_algebra::{Curve, PairingCurve, with_curve};
use proverd_engine::{BufferId, Kind, Op, Program};

use crate::{
    compiler::{ladder::Ladder, map},
    countermeasures::Countermeasures,
    partition::msm::shares,
};

/// The beats of code in a typical step's L1 program.
const CODE_BEATS: u32 = 2;

/// The cycles that a program takes on one core, with the usual countermeasures.
pub fn cycles(program: &Program) -> u64 {
    cycles_on(program, 1)
}

/// The cycles that a program takes on a design of this many cores, which is at least 1.
pub fn cycles_on(program: &Program, cores: u32) -> u64 {
    cycles_with(program, cores, Countermeasures::USUAL)
}

/// The cycles that a program takes on this many cores, with these countermeasures.
pub fn cycles_with(program: &Program, cores: u32, countermeasures: Countermeasures) -> u64 {
    let steps = (0..program.steps().len()).map(|id| step_cycles(program, id, cores, countermeasures));
    steps.sum::<f64>() as u64
}

/// How often the MSM of this step reads its terms. It is 0 for any other step.
pub fn msm_passes(program: &Program, id: BufferId, cores: u32) -> usize {
    match shares(program, id, cores).first() {
        Some(&longest) => msm::fastest_windows(longest).passes().count(),
        None => 0,
    }
}

/// The cycles of one multiplication by a secret, for a step whose result is of this kind.
fn ladder_cycles(curve: Curve, kind: Kind, countermeasures: Countermeasures) -> f64 {
    let ladder =
        if kind == Kind::Jubjub { Ladder::JUBJUB } else { with_curve!(curve, E => Ladder::of::<E>()) };
    pairing::script(&ladder.script(countermeasures))
}

fn step_cycles(program: &Program, id: BufferId, cores: u32, countermeasures: Countermeasures) -> f64 {
    let step = &program.steps()[id];
    let curve = program.curve();
    let len_of = |buffer: BufferId| program.steps()[buffer].len as u64;
    let len = step.len as u64;
    // The arms that return either run nothing, or count their own start-up.
    let work = match step.op {
        Op::Add(..) | Op::Sub(..) | Op::Mul(..) => tiles::combine(len),
        Op::Scale { .. } => tiles::scale(len),
        Op::Window { values, start } => {
            let kept = len.min(len_of(values) - start as u64);
            tiles::copy(&[kept], len - kept)
        }
        Op::RotateLeft { by, .. } => tiles::copy(&[len - by as u64, by as u64], 0),
        Op::Ntt { domain, direction, .. } => {
            let Op::Input(domain) = &program.steps()[domain].op else { return 0.0 };
            // The domain's second scalar is its shift.
            let on_coset = with_curve!(curve, E => !domain.values::<<E as PairingCurve>::Fr>()[1].is_one());
            tiles::ntt(len.ilog2(), direction, on_coset)
        }
        Op::Msm { .. } if countermeasures.pads(program) => {
            return msm::worst_case(&shares(program, id, cores)) as f64;
        }
        // The host prepares the scalars of a lone MSM, so the core loads only the curve's constants.
        Op::Msm { .. } if program.lone_msm_len().is_some() => {
            return latency::fetch(CODE_BEATS) + msm::summing(shares(program, id, cores)[0]);
        }
        Op::Msm { bases, .. } => msm::converting_and_summing(len_of(bases), shares(program, id, cores)[0]),
        Op::MillerLoop(_) | Op::Product(_) | Op::FinalExponentiation(_) => {
            with_curve!(curve, E => pairing::step::<E>(program, &step.op))
        }
        Op::SecretPairing { g1, .. } => {
            let blinding = if countermeasures.blinds_pairings {
                2.0 * len_of(g1) as f64 * ladder_cycles(curve, step.kind, countermeasures)
            } else {
                0.0
            };
            blinding + with_curve!(curve, E => pairing::step::<E>(program, &step.op))
        }
        Op::SecretMul { .. } => return len as f64 * ladder_cycles(curve, step.kind, countermeasures),
        Op::MapToG1(_) => {
            let one_point: f64 = map::scripts().iter().map(pairing::script).sum();
            return len as f64 * one_point;
        }
        Op::Input(_) | Op::ScalarMul { .. } => return 0.0,
    };
    latency::start_up(CODE_BEATS) + work
}
