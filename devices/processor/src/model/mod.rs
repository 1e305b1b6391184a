//! The cycles that a program takes, from its shape alone, with a memory that never stalls.
//!
//! It assumes full-width scalars; an MSM of small ones is faster. The small constants are handshakes between units,
//! read off the RTL. tests/model.rs holds the whole to the RTL's counter.

pub(crate) mod msm;
mod pairing;
mod tiles;

use ark_ff::One;
use proverd_algebra::{PairingCurve, with_curve};
use proverd_engine::{Kind, Op, Program, Step};

use crate::lower::msm::Shape;

/// From asking for a beat until it is used.
const READ_LATENCY: f64 = 45.0;
/// From sending the last beat until its write is acknowledged.
const WRITE_LATENCY: f64 = 45.0;
const PE_LATENCY: f64 = 18.0;

pub fn cycles(program: &Program) -> u64 {
    program.steps().iter().map(|step| step_cycles(program, step)).sum::<f64>() as u64
}

/// Reading some beats while nothing else runs, and the instructions around that.
fn fetch(beats: u32) -> f64 {
    READ_LATENCY + f64::from(beats) + 3.0
}

fn step_cycles(program: &Program, step: &Step) -> f64 {
    let len_of = |buffer: usize| program.steps()[buffer].len as u64;
    let len = step.len as u64;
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
        Op::Msm { bases, .. } => {
            let shape = Shape { curve: program.curve(), in_g2: step.kind == Kind::G2, len: len_of(bases) };
            tiles::scale(shape.len) + fetch(7) + msm::passes(shape, shape.windows()) + WRITE_LATENCY
        }
        Op::MillerLoop(_) | Op::Product(_) | Op::FinalExponentiation(_) => {
            with_curve!(program.curve(), E => pairing::step::<E>(program, &step.op))
        }
        _ => return 0.0,
    };
    // The program, and the field's constants.
    fetch(2) + fetch(4) + work
}
