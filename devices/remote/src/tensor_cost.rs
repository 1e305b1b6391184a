//! A first estimate of a tensor worker's time. Nearly all of it goes to reductions, one for each multiplication.

use std::time::Duration;

use proverd_engine::{Op, Program, Step};

const POINT_ADDITION: f64 = 9.0;
/// Two or three matrix products, which each cost about one more, and the twiddles between them.
const NTT: f64 = 7.0;
/// An MSM ends with some 400 additions in a row, which no number of chips makes faster.
const MSM_SECONDS: f64 = 0.01;
const STEP_SECONDS: f64 = 2e-4;

/// `speed` is in 256-bit multiplications a second, and is the worker's own word.
pub(crate) fn at(speed: f64, program: &Program) -> Duration {
    let (speed, base_field) = (speed.clamp(1e3, 1e13), program.curve().coordinate_bytes() as f64 / 32.0);
    let seconds = |step: &Step| match step.op {
        Op::Input(_) if step.is_resident => 0.0,
        Op::Ntt { .. } => STEP_SECONDS + step.len as f64 * NTT / speed,
        Op::Msm { bases, .. } => {
            let points = program.steps()[bases].len as f64;
            let windows = 256.0 / (points.log2() - 4.0).clamp(4.0, 13.0);
            MSM_SECONDS + points * windows * POINT_ADDITION * base_field / speed
        }
        _ => STEP_SECONDS + step.len as f64 / speed,
    };
    Duration::from_secs_f64(program.steps().iter().map(seconds).sum())
}
