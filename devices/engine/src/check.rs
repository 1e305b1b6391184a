//! Checking a program that came from outside, so that it is as well formed as one from the builder.

use ark_ff::Field;
use proverd_algebra::{Curve, PairingCurve, with_curve};

use crate::{BufferId, Kind, Op, Program, Step, Trust, data::has_order};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("step {0} of the program does not suit its operands, or an output names no step")]
pub struct Malformed(pub usize);

impl Program {
    /// Each input must hold as many values of its kind as its step says.
    pub fn from_parts(curve: Curve, steps: Vec<Step>, outputs: Vec<BufferId>) -> Result<Self, Malformed> {
        let bad_step = (0..steps.len()).find(|&index| !is_well_formed(curve, &steps[..index], &steps[index]));
        match bad_step.or(outputs.iter().copied().find(|&id| id >= steps.len())) {
            Some(index) => Err(Malformed(index)),
            None => Ok(Self { curve, steps, outputs, is_serial: false, needs: Trust::ALL }),
        }
    }
}

fn is_well_formed(curve: Curve, earlier: &[Step], step: &Step) -> bool {
    if step.op.operands().iter().any(|&id| id >= earlier.len()) {
        return false;
    }
    let (shape, own) = (|id: BufferId| (earlier[id].kind, earlier[id].len), (step.kind, step.len));
    let (scalars, is_point) = ((Kind::Scalar, step.len), matches!(step.kind, Kind::G1 | Kind::G2));
    match step.op {
        Op::Input(_) => true,
        Op::Ntt { values, domain, .. } => {
            [own, shape(values)] == [scalars; 2]
                && shape(domain) == (Kind::Scalar, 2)
                && with_curve!(curve, E => is_domain::<E>(&earlier[domain].op, step.len))
        }
        Op::Add(a, b) | Op::Sub(a, b) | Op::Mul(a, b) => [own, shape(a), shape(b)] == [scalars; 3],
        Op::Scale { values, factor } => {
            [own, shape(values)] == [scalars; 2] && shape(factor) == (Kind::Scalar, 1)
        }
        Op::Window { values, start } => {
            own == scalars && shape(values).0 == Kind::Scalar && start <= shape(values).1
        }
        Op::RotateLeft { values, by } => [own, shape(values)] == [scalars; 2] && by < step.len.max(1),
        Op::Msm { bases, scalars } => {
            is_point && own == (shape(bases).0, 1) && shape(scalars) == (Kind::Scalar, shape(bases).1)
        }
        Op::ScalarMul { points, scalars: factors } => {
            is_point && shape(points) == own && shape(factors) == scalars
        }
        Op::MillerLoop(ref lists) => {
            let is_paired = |g1, g2| shape(g1).0 == Kind::G1 && shape(g2) == (Kind::G2, shape(g1).1);
            own == (Kind::Fq12, 1) && lists.iter().all(|pairs| is_paired(pairs.g1, pairs.g2))
        }
        Op::Product(ref factors) => {
            own == (Kind::Fq12, 1) && factors.iter().all(|&id| shape(id).0 == Kind::Fq12)
        }
        Op::FinalExponentiation(values) => step.kind == Kind::Fq12 && shape(values) == own,
        // They never come from outside.
        Op::SecretMul { .. } | Op::SecretPairing { .. } | Op::MapToG1(_) => false,
    }
}

fn is_domain<E: PairingCurve>(op: &Op, len: usize) -> bool {
    let Op::Input(data) = op else { return false };
    let &[root, shift] = data.values::<E::Fr>() else { return false };
    len.is_power_of_two() && has_order(root, len.ilog2()) && (shift == E::Fr::ONE || shift.square() == root)
}
