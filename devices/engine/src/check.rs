//! Checking a program that came from outside, so that it is as well formed as one from the builder.

use ark_ff::Field;
use proverd_algebra::{Curve, PairingCurve, with_curve};

use crate::{
    data::Kind,
    domain::has_order,
    program::{BufferId, Op, Program, Step},
    trust::Trust,
};

/// The error for a program that is not well formed. It holds the index of the step, or the buffer that an
/// output names.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("step {0} of the program does not suit its operands, or an output names no step")]
pub struct Malformed(pub usize);

impl Program {
    /// Checks the steps and the outputs, and makes a program of them.
    ///
    /// The caller sees to it that each input holds as many values of its kind as its step says.
    pub fn from_parts(curve: Curve, steps: Vec<Step>, outputs: Vec<BufferId>) -> Result<Self, Malformed> {
        for (index, step) in steps.iter().enumerate() {
            if !is_well_formed(curve, &steps[..index], step) {
                return Err(Malformed(index));
            }
        }
        if let Some(&missing) = outputs.iter().find(|&&id| id >= steps.len()) {
            return Err(Malformed(missing));
        }
        Ok(Self { curve, steps, outputs, is_serial: false, needs: Trust::ALL })
    }
}

fn is_well_formed(curve: Curve, earlier: &[Step], step: &Step) -> bool {
    if step.op.operands().iter().any(|&id| id >= earlier.len()) {
        return false;
    }
    let has_shape = |id: BufferId, kind: Kind, len: usize| earlier[id].kind == kind && earlier[id].len == len;
    let has_own_shape = |id: BufferId| has_shape(id, step.kind, step.len);
    let makes_scalars = step.kind == Kind::Scalar;
    let makes_points = matches!(step.kind, Kind::G1 | Kind::G2);
    let makes_one_fq12 = step.kind == Kind::Fq12 && step.len == 1;
    match step.op {
        Op::Input(_) => true,
        Op::Ntt { values, domain, .. } => {
            makes_scalars
                && has_own_shape(values)
                && has_shape(domain, Kind::Scalar, 2)
                && with_curve!(curve, E => is_domain::<E>(&earlier[domain].op, step.len))
        }
        Op::Add(a, b) | Op::Sub(a, b) | Op::Mul(a, b) => {
            makes_scalars && has_own_shape(a) && has_own_shape(b)
        }
        Op::Scale { values, factor } => {
            makes_scalars && has_own_shape(values) && has_shape(factor, Kind::Scalar, 1)
        }
        Op::Window { values, start } => {
            makes_scalars && earlier[values].kind == Kind::Scalar && start <= earlier[values].len
        }
        Op::RotateLeft { values, by } => makes_scalars && has_own_shape(values) && by < step.len.max(1),
        Op::Msm { bases, scalars } => {
            makes_points
                && step.len == 1
                && earlier[bases].kind == step.kind
                && has_shape(scalars, Kind::Scalar, earlier[bases].len)
        }
        Op::ScalarMul { points, scalars } => {
            makes_points && has_own_shape(points) && has_shape(scalars, Kind::Scalar, step.len)
        }
        Op::MillerLoop(ref lists) => {
            let is_paired =
                |g1: BufferId, g2| earlier[g1].kind == Kind::G1 && has_shape(g2, Kind::G2, earlier[g1].len);
            makes_one_fq12 && lists.iter().all(|pairs| is_paired(pairs.g1, pairs.g2))
        }
        Op::Product(ref factors) => {
            makes_one_fq12 && factors.iter().all(|&id| earlier[id].kind == Kind::Fq12)
        }
        Op::FinalExponentiation(values) => step.kind == Kind::Fq12 && has_own_shape(values),
        // The operators for secret keys never come from outside.
        Op::SecretMul { .. } | Op::SecretPairing { .. } | Op::MapToG1(_) => false,
    }
}

/// Whether `op` is an input that holds the root and the shift of a domain of `len` points.
fn is_domain<E: PairingCurve>(op: &Op, len: usize) -> bool {
    let Op::Input(data) = op else { return false };
    let &[root, shift] = data.values::<E::Fr>() else { return false };
    len.is_power_of_two() && has_order(root, len.ilog2()) && (shift == E::Fr::ONE || shift.square() == root)
}
