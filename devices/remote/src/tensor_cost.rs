//! A first estimate of a tensor worker's time. Nearly all of it goes to reductions, one for each multiplication.

use std::time::Duration;

use proverd_engine::{Op, Program, Step};

/// The multiplications in one addition of points.
const POINT_ADDITION: f64 = 9.0;
/// The multiplications for each element of an NTT: two or three matrix products, which each cost about
/// one more, and the twiddles between them.
const NTT_ELEMENT: f64 = 7.0;
/// The fixed time of an MSM. It ends with some 400 additions in a row, which no number of chips makes faster.
const MSM_SECONDS: f64 = 0.01;
/// The fixed time of any other step.
const STEP_SECONDS: f64 = 2e-4;
const SCALAR_BITS: f64 = 256.0;
/// The least and the most multiplications a second that a worker is believed to do.
const MIN_SPEED: f64 = 1e3;
const MAX_SPEED: f64 = 1e13;

/// Estimates a program's time. `speed` is in 256-bit multiplications a second, and is the worker's own word.
pub(crate) fn estimate(speed: f64, program: &Program) -> Duration {
    let speed = speed.clamp(MIN_SPEED, MAX_SPEED);
    // The cost of a multiplication of coordinates, where that of 32-byte numbers is 1.
    let coordinate_cost = program.curve().coordinate_bytes() as f64 / 32.0;
    let seconds = |step: &Step| match step.op {
        Op::Input(_) if step.is_resident => 0.0,
        Op::Ntt { .. } => STEP_SECONDS + step.len as f64 * NTT_ELEMENT / speed,
        Op::Msm { bases, .. } => {
            let points = program.steps()[bases].len as f64;
            let window_bits = (points.log2() - 4.0).clamp(4.0, 13.0);
            let windows = SCALAR_BITS / window_bits;
            MSM_SECONDS + points * windows * POINT_ADDITION * coordinate_cost / speed
        }
        _ => STEP_SECONDS + step.len as f64 / speed,
    };
    Duration::from_secs_f64(program.steps().iter().map(seconds).sum())
}
