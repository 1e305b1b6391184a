//! The check e(A, B) = e(α, β) · e(Σ xᵢ·ICᵢ, γ) · e(C, δ).

use std::sync::Arc;

use ark_ec::AffineRepr;
use ark_ff::Field;
use proverd_algebra::{G1, G2, PairingCurve, lanes::Isa};
use proverd_engine::{InG1, Vector};

use super::{
    commitments::{CommitmentKeys, Commitments},
    proof::Proof,
    weakness,
};
use crate::{
    Claim, CommitmentHash, Refusal, Weakness,
    claim::{Anchor, Anchored, Equation},
    error::refuse,
};

/// Room for the Miller lines that the CPU attaches to a point of G2.
const LINE_BYTES: usize = 16 << 10;

/// A verifying key whose points are all in their subgroups.
pub(crate) struct VerifyingKey<E: PairingCurve> {
    pub alpha: G1<E>,
    pub beta: G2<E>,
    pub gamma: G2<E>,
    pub delta: G2<E>,
    /// A point for the constant, for each public signal and for each commitment.
    pub ic: Vector<E, InG1>,
    /// The keys of gnark's commitments, if the circuit has any.
    pub commitments: Option<CommitmentKeys<E>>,
    minus_beta: Arc<Anchor<E>>,
    minus_gamma: Arc<Anchor<E>>,
    minus_delta: Arc<Anchor<E>>,
}

impl<E: PairingCurve> VerifyingKey<E> {
    /// Makes a key with no commitments. Refuses one that has α, β, γ or δ at infinity.
    pub fn new(
        alpha: G1<E>,
        beta: G2<E>,
        gamma: G2<E>,
        delta: G2<E>,
        ic: Vec<G1<E>>,
    ) -> Result<Self, Refusal> {
        for (name, is_infinity) in [
            ("alpha", alpha.is_zero()),
            ("beta", beta.is_zero()),
            ("gamma", gamma.is_zero()),
            ("delta", delta.is_zero()),
        ] {
            if is_infinity {
                refuse!(
                    KeyInvalid,
                    "key",
                    "the key has {name} at infinity, so its proofs would prove nothing"
                );
            }
        }
        let ic = Vector::new(ic);
        Ok(Self {
            minus_beta: Anchor::constant(alpha, -beta),
            minus_gamma: Anchor::new(-gamma, ic.clone()),
            minus_delta: Anchor::bare(-delta),
            alpha,
            beta,
            gamma,
            delta,
            ic,
            commitments: None,
        })
    }

    /// The pairing e(α, β).
    pub fn alpha_beta(&self) -> E::Fq12 {
        self.minus_beta.known_value(Isa::best()).and_then(Field::inverse).unwrap_or_default()
    }

    /// The number of commitments in each proof.
    pub fn commitment_count(&self) -> usize {
        self.commitments.as_ref().map_or(0, CommitmentKeys::count)
    }

    /// The number of public signals in each proof.
    pub fn public_signals(&self) -> usize {
        self.ic.len() - 1 - self.commitment_count()
    }

    /// Why anyone can forge this key's proofs, if that shows. The points are the evidence, since a key's
    /// list of contributions is not checked.
    pub fn weakness(&self) -> Option<Weakness> {
        if let Some(weakness) = weakness::of_secrets::<E>(self.alpha, [self.beta, self.gamma, self.delta]) {
            return Some(weakness);
        }
        if self.ic.iter().all(AffineRepr::is_zero) {
            return Some(Weakness::NoStatement);
        }
        self.commitments.as_ref()?.weakness()
    }

    /// An upper estimate of the memory of the key's points, with what the CPU attaches to them.
    pub fn resident_bytes(&self) -> u64 {
        let points_in_g2 = 4 + self.commitment_count();
        (points_in_g2 * LINE_BYTES + size_of_val(&self.ic[..])) as u64
    }

    /// The claim that a proof holds. Its points must be in their subgroups, and it must have as many signals
    /// and commitments as the key.
    pub fn claim(
        &self,
        proof: &Proof<E>,
        commitments: &Commitments<E>,
        public: &[E::Fr],
        hash: CommitmentHash,
    ) -> Claim {
        let mut wires = [&[E::Fr::ONE], public].concat();
        let mut of_knowledge = None;
        if let Some(keys) = &self.commitments {
            of_knowledge = Some(keys.equation(commitments, hash, &mut wires));
        }
        let points = commitments.points.iter().map(|&point| (point, E::Fr::ONE)).collect();
        let anchored = vec![
            Anchored { anchor: self.minus_beta.clone(), scalars: vec![E::Fr::ONE], points: Vec::new() },
            Anchored { anchor: self.minus_gamma.clone(), scalars: wires, points },
            Anchored::point(&self.minus_delta, proof.c),
        ];
        let main = Equation { pairs: vec![(proof.a, proof.b)], anchored, ..Equation::default() };
        Claim::new([main].into_iter().chain(of_knowledge).collect())
    }
}
