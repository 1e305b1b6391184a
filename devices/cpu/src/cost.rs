//! A model of a program's running time, by counting field multiplications.

use std::time::Duration;

use proverd_algebra::lanes::{Backend, Isa, Kernel, Lanes, TunedField};
use proverd_algebra::{Bn254, PairingCurve};
use proverd_engine::{Kind, Op, Pairs, Program, Step};

/// One 256-bit product and its share of additions, on one core of AMD Zen 5; see algebra/benches.
const SINGLE_NANOS: f64 = 16.0;
const VECTOR_NANOS: f64 = 4.0;

/// Base-field products for each of these.
const AFFINE_ADDITION: f64 = 6.0;
const SCALAR_MULTIPLICATION: f64 = 2500.0;
const FRESH_PAIR: f64 = 5000.0;
const PREPARED_PAIR: f64 = 3000.0;
const MILLER_SQUARINGS: f64 = 2300.0;
const FQ12_PRODUCT: f64 = 54.0;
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
            Op::ScalarMul { .. } | Op::SecretMul { .. } | Op::MapToG1(_) => {
                operand * group * SCALAR_MULTIPLICATION * SINGLE_NANOS
            }
            Op::SecretPairing { .. } => {
                (operand * FRESH_PAIR + MILLER_SQUARINGS + FINAL_EXPONENTIATION) * base_field * SINGLE_NANOS
            }
            Op::MillerLoop(ref lists) => {
                let each = |pairs: &Pairs| if pairs.is_prepared { PREPARED_PAIR } else { FRESH_PAIR };
                let lines: f64 =
                    lists.iter().map(|pairs| program.steps()[pairs.g1].len as f64 * each(pairs)).sum();
                (lines + MILLER_SQUARINGS) * base_field * SINGLE_NANOS
            }
            Op::Product(ref factors) => {
                factors.len() as f64 * operand * base_field * FQ12_PRODUCT * SINGLE_NANOS
            }
            Op::FinalExponentiation(_) => operand * base_field * FINAL_EXPONENTIATION * SINGLE_NANOS,
            _ => step.len as f64 * batched,
        }
    };
    Duration::from_nanos(program.steps().iter().map(nanos).sum::<f64>() as u64)
}
