//! A model of a program's running time, by counting field multiplications.

use std::time::Duration;

use proverd_algebra::{
    Bn254, PairingCurve,
    lanes::{Backend, Isa, Kernel, Lanes, TunedField},
};
use proverd_engine::{Kind, Op, Pairs, Program, Step};

/// One 256-bit product and its share of additions, on one core of AMD Zen 5; see algebra/benches.
const SINGLE_NANOS: f64 = 16.0;
/// The time of the same product in one lane of a vector.
const VECTOR_NANOS: f64 = 4.0;

// The number of base-field products that each of these takes.
const AFFINE_ADDITION: f64 = 6.0;
const SCALAR_MULTIPLICATION: f64 = 2500.0;
const FRESH_PAIR: f64 = 5000.0;
const PREPARED_PAIR: f64 = 3000.0;
const MILLER_SQUARINGS: f64 = 2300.0;
const FQ12_PRODUCT: f64 = 54.0;
const FINAL_EXPONENTIATION: f64 = 8000.0;

/// How many times as much a group operation costs in G2 as in G1.
const G2_OVER_G1: f64 = 3.0;

/// Tells whether a backend has more than one lane.
struct IsVector;

impl Kernel for IsVector {
    type Output = bool;

    fn run<B: Backend>(self) -> bool {
        <<Bn254 as PairingCurve>::Fr as TunedField>::On::<B>::WIDTH > 1
    }
}

/// The modelled time of a program on one core.
pub(crate) fn on_one_core(program: &Program, isa: Isa) -> Duration {
    let batched_nanos = if isa.run(IsVector) { VECTOR_NANOS } else { SINGLE_NANOS };
    // The cost of a product grows with the square of the field's size.
    let field_scale = (program.curve().coordinate_bytes() as f64 / 32.0).powi(2);
    let nanos = |step: &Step| {
        let operand_len = step.op.operands().first().map_or(0.0, |&id| program.steps()[id].len as f64);
        let group_scale = field_scale * if step.kind == Kind::G2 { G2_OVER_G1 } else { 1.0 };
        match step.op {
            Op::Input(_) => 0.0,
            Op::Ntt { .. } => operand_len * (operand_len.log2() / 2.0 + 1.0) * batched_nanos,
            Op::Msm { .. } => {
                let windows = 256.0 / (operand_len.log2() - 4.0).max(3.0);
                group_scale
                    * (operand_len * windows * AFFINE_ADDITION * batched_nanos
                        + SCALAR_MULTIPLICATION * SINGLE_NANOS)
            }
            Op::ScalarMul { .. } | Op::SecretMul { .. } | Op::MapToG1(_) => {
                operand_len * group_scale * SCALAR_MULTIPLICATION * SINGLE_NANOS
            }
            Op::SecretPairing { .. } => {
                (operand_len * FRESH_PAIR + MILLER_SQUARINGS + FINAL_EXPONENTIATION)
                    * field_scale
                    * SINGLE_NANOS
            }
            Op::MillerLoop(ref lists) => {
                let each = |pairs: &Pairs| if pairs.is_prepared { PREPARED_PAIR } else { FRESH_PAIR };
                let lines: f64 =
                    lists.iter().map(|pairs| program.steps()[pairs.g1].len as f64 * each(pairs)).sum();
                (lines + MILLER_SQUARINGS) * field_scale * SINGLE_NANOS
            }
            Op::Product(ref factors) => {
                factors.len() as f64 * operand_len * field_scale * FQ12_PRODUCT * SINGLE_NANOS
            }
            Op::FinalExponentiation(_) => operand_len * field_scale * FINAL_EXPONENTIATION * SINGLE_NANOS,
            _ => step.len as f64 * batched_nanos,
        }
    };
    let total_nanos: f64 = program.steps().iter().map(nanos).sum();
    Duration::from_nanos(total_nanos as u64)
}
