//! gnark's extension of Groth16. A proof carries Pedersen commitments Dᵢ to parts of its witness.
//! Their hashes are further public signals, their sum joins the public points, and one more point K
//! shows that the prover can open them:
//!
//!   Π e(cⁱ·Dᵢ, −σᵢ·G) · e(K, G) = 1,   where c is a hash of the hashes.

use std::{collections::HashSet, sync::Arc};

use ark_ec::AffineRepr;
use ark_ff::Field;
use proverd_algebra::{G1, G2, PairingCurve};

use crate::{
    CommitmentHash, Refusal, Weakness,
    claim::{Anchor, Anchored, Equation},
    error::refuse,
    formats::{gnark::raw_point, points::big_endian},
    weakness::Guessable,
};

/// Those of a proof.
pub struct Commitments<E: PairingCurve> {
    pub points: Vec<G1<E>>,
    pub knowledge: G1<E>,
}

impl<E: PairingCurve> Default for Commitments<E> {
    fn default() -> Self {
        Self { points: Vec::new(), knowledge: G1::<E>::zero() }
    }
}

pub(crate) struct CommitmentKeys<E: PairingCurve> {
    /// For each commitment: the earlier wires that are hashed with it, and −σᵢ·G.
    each: Vec<(Vec<usize>, Arc<Anchor<E>>)>,
    generator: Arc<Anchor<E>>,
}

impl<E: PairingCurve> CommitmentKeys<E> {
    /// `points` has (G, −σᵢ·G) for each commitment.
    pub fn new(hashed: Vec<Vec<usize>>, points: &[(G2<E>, G2<E>)]) -> Result<Option<Self>, Refusal> {
        let Some(&(generator, _)) = points.first() else { return Ok(None) };
        if points.iter().any(|(base, sigma)| base.is_zero() || sigma.is_zero()) {
            refuse!(
                KeyInvalid,
                "key",
                "a commitment key has a point at infinity, so its proofs would prove nothing"
            );
        } else if points.iter().any(|(base, _)| *base != generator) {
            refuse!(
                KeyInvalid,
                "key",
                "the commitment keys do not share their point G, so no proof could verify"
            );
        }
        let each = hashed.into_iter().zip(points.iter().map(|(_, sigma)| Anchor::bare(*sigma))).collect();
        Ok(Some(Self { each, generator: Anchor::bare(generator) }))
    }

    pub fn count(&self) -> usize {
        self.each.len()
    }

    /// Whoever knows a σ can pass any point off as a commitment. With one σ for two commitments, terms can be
    /// moved from one to the other.
    pub fn weakness(&self) -> Option<Weakness> {
        let guessable = Guessable::multiples_of(self.generator.point());
        let mut seen = HashSet::new();
        let mut sigmas = self.each.iter().map(|(_, sigma)| sigma.point());
        sigmas.any(|sigma| !seen.insert(sigma.x) || guessable.contains(sigma)).then_some(Weakness::KnownSigma)
    }

    /// Appends the hashes to `wires`, which starts with the constant and the public signals.
    pub fn equation(
        &self,
        commitments: &Commitments<E>,
        hash: CommitmentHash,
        wires: &mut Vec<E::Fr>,
    ) -> Equation<E> {
        let first = wires.len();
        for ((hashed, _), point) in self.each.iter().zip(&commitments.points) {
            let mut message = raw_point(point);
            message.extend(hashed.iter().flat_map(|&wire| big_endian(&wires[wire])));
            wires.push(hash.to_field(&message, "bsb22-commitment"));
        }
        // A prover has no say in this hash.
        let hashes: Vec<_> = wires[first..].iter().flat_map(big_endian).collect();
        let challenge: E::Fr = CommitmentHash::Rfc9380.to_field(&hashes, "G16-BSB22");
        let powers = std::iter::successors(Some(E::Fr::ONE), |power| Some(*power * challenge));
        let mut anchored = vec![Anchored::point(&self.generator, commitments.knowledge)];
        for ((_, sigma), term) in self.each.iter().zip(commitments.points.iter().copied().zip(powers)) {
            anchored.push(Anchored { anchor: sigma.clone(), scalars: Vec::new(), points: vec![term] });
        }
        Equation { anchored, ..Equation::default() }
    }
}
