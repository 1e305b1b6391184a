//! The three points of a proof.

use proverd_algebra::{G1, G2, Group, PairingCurve};

use super::commitments::Commitments;

/// A Groth16 proof.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Proof<E: PairingCurve> {
    pub a: G1<E>,
    pub b: G2<E>,
    pub c: G1<E>,
}

impl<E: PairingCurve> Proof<E> {
    /// Whether each point is in its subgroup, which a bad key or a bad device can spoil.
    pub(super) fn is_in_subgroups(&self) -> bool {
        let in_g1 = |point: &G1<E>| point.is_on_curve() && E::G1::in_subgroup(point);
        in_g1(&self.a) && in_g1(&self.c) && self.b.is_on_curve() && E::G2::in_subgroup(&self.b)
    }
}

/// What the engine computed for one proof. It is as secret as the witness.
pub(super) struct Unblinded<E: PairingCurve> {
    pub proof: Proof<E>,
    /// B in G1. It is computed only where A is infinity, which re-randomising would leave as it is.
    pub b_g1: Option<G1<E>>,
    /// They are released as they are, since the witness has a random mask among the values of each.
    pub commitments: Commitments<E>,
}

impl<E: PairingCurve> Unblinded<E> {
    /// Whether each point is in its subgroup.
    pub fn is_in_subgroups(&self) -> bool {
        self.proof.is_in_subgroups()
            && self.commitments.is_in_subgroup()
            && self.b_g1.is_none_or(|point| E::G1::in_subgroup(&point))
    }
}
