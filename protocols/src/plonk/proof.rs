//! The points and the values of a proof.

use proverd_algebra::{G1, Group, PairingCurve};

/// snarkjs's names for [`Proof::points`].
pub(crate) const POINT_NAMES: [&str; 9] = ["A", "B", "C", "Z", "T1", "T2", "T3", "Wxi", "Wxiw"];
/// snarkjs's names for [`Proof::evaluations`].
pub(crate) const EVALUATION_NAMES: [&str; 6] =
    ["eval_a", "eval_b", "eval_c", "eval_s1", "eval_s2", "eval_zw"];

/// The part of a PLONK proof that all dialects have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Proof<E: PairingCurve> {
    /// The commitments to a, b, c and z, to the three parts of t, and to the openings at ξ and ξω.
    pub points: [G1<E>; 9],
    /// a, b, c, σ₁ and σ₂ at ξ, and z at ξω.
    pub evaluations: [E::Fr; 6],
}

impl<E: PairingCurve> Proof<E> {
    /// Whether each point is in the subgroup, which a bad key or a bad device can spoil.
    pub(super) fn is_in_subgroup(&self) -> bool {
        self.points.iter().all(|point| point.is_on_curve() && E::G1::in_subgroup(point))
    }
}
