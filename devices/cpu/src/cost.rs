//! A model of a program's running time, by counting field multiplications.

use std::time::Duration;

use proverd_algebra::lanes::{Backend, Isa, Kernel, Lanes, TunedField};
use proverd_algebra::{Bn254, PairingCurve};
use proverd_engine::{Kind, Op, Program, Step};

/// One 256-bit product and its share of additions, as `proverd bench` finds them on AMD Zen 5.
const SINGLE_NANOS: f64 = 16.0;
const VECTOR_NANOS: f64 = 4.0;

/// Base-field products for each of these.
const AFFINE_ADDITION: f64 = 6.0;
const SCALAR_MULTIPLICATION: f64 = 2500.0;
const MILLER_LOOP: f64 = 7000.0;
const FINAL_EXPONENTIATION: f64 = 8000.0;

struct IsVector;

impl Kernel for IsVector {
    type Output = bool;

    fn run<B: Backend>(self) -> bool {
        <<Bn254 as PairingCurve>::Fr as TunedField>::On::<B>::WIDTH > 1
    }
}

pub(crate) fn on_one_core(program: &Program, isa: Isa) -> Duration {
    let batched = if isa.run(IsVector) { VECTOR_NANOS } else { SINGLE_NANOS };
    let base_field = (program.curve().coordinate_bytes() as f64 / 32.0).powi(2);
    let nanos = |step: &Step| {
        let operand = step.op.operands().first().map_or(0.0, |&id| program.steps()[id].len as f64);
        let group = base_field * if step.kind == Kind::G2 { 3.0 } else { 1.0 };
        match step.op {
            Op::Input(_) => 0.0,
            Op::Ntt { .. } => operand * (operand.log2() / 2.0 + 1.0) * batched,
            Op::Msm { .. } => {
                let windows = 256.0 / (operand.log2() - 4.0).max(3.0);
                group * (operand * windows * AFFINE_ADDITION * batched + SCALAR_MULTIPLICATION * SINGLE_NANOS)
            }
            Op::ScalarMul { .. } => operand * group * SCALAR_MULTIPLICATION * SINGLE_NANOS,
            Op::MillerLoop { .. } => operand * base_field * MILLER_LOOP * SINGLE_NANOS,
            Op::FinalExponentiation(_) => operand * base_field * FINAL_EXPONENTIATION * SINGLE_NANOS,
            _ => step.len as f64 * batched,
        }
    };
    Duration::from_nanos(program.steps().iter().map(nanos).sum::<f64>() as u64)
}
