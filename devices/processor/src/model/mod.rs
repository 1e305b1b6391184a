//! The cycles that a program takes, from its shape alone, with a memory that never stalls.
//!
//! It assumes full-width scalars; an MSM of small ones is faster. The small constants are handshakes between units,
//! read off the RTL. tests/processor/model.rs holds the whole to the RTL's counter.

pub(crate) mod msm;
mod pairing;
mod tiles;

use ark_ff::One;
use proverd_algebra::{PairingCurve, with_curve};
use proverd_engine::{BufferId, Kind, Op, Program};

use crate::{
    Countermeasures,
    compiler::{ladder::Shape, map},
    lower::msm::shares,
};

/// From asking for a beat until it is used.
const READ_LATENCY: f64 = 45.0;
/// From sending the last beat until its write is acknowledged.
const WRITE_LATENCY: f64 = 45.0;
const PE_LATENCY: f64 = 18.0;

/// On one core.
pub fn cycles(program: &Program) -> u64 {
    cycles_on(program, 1)
}

/// On a design of this many cores, which is at least 1.
pub fn cycles_on(program: &Program, cores: u32) -> u64 {
    cycles_with(program, cores, Countermeasures::USUAL)
}

pub fn cycles_with(program: &Program, cores: u32, countermeasures: Countermeasures) -> u64 {
    (0..program.steps().len()).map(|id| step_cycles(program, id, cores, countermeasures)).sum::<f64>() as u64
}

/// How often the MSM of this step reads its terms.
pub fn msm_passes(program: &Program, id: BufferId, cores: u32) -> usize {
    shares(program, id, cores).first().map_or(0, |longest| longest.windows().passes().count())
}

/// Reading some beats while nothing else runs, and the instructions around that.
fn fetch(beats: u32) -> f64 {
    READ_LATENCY + f64::from(beats) + 3.0
}

fn step_cycles(program: &Program, id: BufferId, cores: u32, countermeasures: Countermeasures) -> f64 {
    let step = &program.steps()[id];
    let len_of = |buffer: usize| program.steps()[buffer].len as u64;
    let len = step.len as u64;
    let ladder = || {
        let in_a_group = || with_curve!(program.curve(), E => Shape::of::<E>());
        pairing::script(
            &if step.kind == Kind::Jubjub { Shape::JUBJUB } else { in_a_group() }.script(countermeasures),
        )
    };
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
            let on_coset =
                with_curve!(program.curve(), E => !domain.values::<<E as PairingCurve>::Fr>()[1].is_one());
            tiles::ntt(len.ilog2(), direction, on_coset)
        }
        Op::Msm { .. } if countermeasures.pads(program) => {
            return msm::ceiling(&shares(program, id, cores)) as f64;
        }
        Op::Msm { bases, .. } => {
            // All the scalars pass through the one port.
            let longest = shares(program, id, cores)[0];
            tiles::scale(len_of(bases)) + fetch(7) + msm::passes(longest, longest.windows()) + WRITE_LATENCY
        }
        Op::MillerLoop(_) | Op::Product(_) | Op::FinalExponentiation(_) => {
            with_curve!(program.curve(), E => pairing::step::<E>(program, &step.op))
        }
        Op::SecretPairing { g1, .. } => {
            let blinding =
                if countermeasures.blinds_pairings { 2.0 * len_of(g1) as f64 * ladder() } else { 0.0 };
            blinding + with_curve!(program.curve(), E => pairing::step::<E>(program, &step.op))
        }
        Op::SecretMul { .. } => return len as f64 * ladder(),
        Op::MapToG1(_) => return len as f64 * map::scripts().iter().map(pairing::script).sum::<f64>(),
        Op::Input(_) | Op::ScalarMul { .. } => return 0.0,
    };
    // The program, and the field's constants.
    fetch(2) + fetch(4) + work
}
