//! gnark's extension of Groth16. A proof carries Pedersen commitments Dᵢ to parts of its witness.
//! Their hashes are further public signals, their sum joins the public points, and one more point K
//! shows that the prover can open them:
//!
//!   Π e(cⁱ·Dᵢ, −σᵢ·G) · e(K, G) = 1,   where c is a hash of the hashes.

use std::{collections::HashSet, sync::Arc};

use ark_ec::AffineRepr;
use ark_ff::PrimeField;
use proverd_algebra::{G1, G2, Group, PairingCurve};

use crate::{
    CommitmentHash, Refusal, Weakness,
    claim::{Anchor, Anchored, Equation},
    error::refuse,
    gnark_hashes::raw_point,
    points::big_endian,
    proving::powers,
    weakness::Guessable,
};

/// The commitments of one proof.
pub struct Commitments<E: PairingCurve> {
    /// The points Dᵢ.
    pub points: Vec<G1<E>>,
    /// The point K.
    pub knowledge: G1<E>,
}

impl<E: PairingCurve> Default for Commitments<E> {
    fn default() -> Self {
        Self { points: Vec::new(), knowledge: G1::<E>::zero() }
    }
}

impl<E: PairingCurve> Commitments<E> {
    /// Whether each point is in its subgroup, which a bad key or a bad device can spoil.
    pub(super) fn is_in_subgroup(&self) -> bool {
        let mut all = self.points.iter().chain([&self.knowledge]);
        all.all(|point| point.is_on_curve() && E::G1::in_subgroup(point))
    }
}

/// The c that folds the proofs of knowledge, from the commitments' hashes. A prover has no say in how it is hashed.
pub(super) fn folding_challenge<F: PrimeField>(hashes: &[F]) -> F {
    let message: Vec<_> = hashes.iter().flat_map(big_endian).collect();
    CommitmentHash::Rfc9380.to_field(&message, "G16-BSB22")
}

/// What a verifying key has for one commitment.
struct CommitmentKey<E: PairingCurve> {
    /// The earlier wires that are hashed with the commitment.
    hashed_wires: Vec<usize>,
    /// −σᵢ·G.
    minus_sigma: Arc<Anchor<E>>,
}

/// What a verifying key has for its commitments, of which there is at least one.
pub(crate) struct CommitmentKeys<E: PairingCurve> {
    keys: Vec<CommitmentKey<E>>,
    /// G, which all commitments share.
    generator: Arc<Anchor<E>>,
}

impl<E: PairingCurve> CommitmentKeys<E> {
    /// Checks the keys, or gives `None` if there are none. For each commitment, `hashed_wires` has the
    /// earlier wires that are hashed with it, and `points` has (G, −σᵢ·G).
    pub fn new(hashed_wires: Vec<Vec<usize>>, points: &[(G2<E>, G2<E>)]) -> Result<Option<Self>, Refusal> {
        let Some(&(generator, _)) = points.first() else { return Ok(None) };
        if points.iter().any(|(base, sigma)| base.is_zero() || sigma.is_zero()) {
            refuse!(
                KeyInvalid,
                "key",
                "a commitment key has a point at infinity, so its proofs would prove nothing"
            );
        }
        if points.iter().any(|(base, _)| *base != generator) {
            refuse!(
                KeyInvalid,
                "key",
                "the commitment keys do not share their point G, so no proof could verify"
            );
        }
        let mut keys = Vec::new();
        for (hashed_wires, &(_, minus_sigma)) in hashed_wires.into_iter().zip(points) {
            keys.push(CommitmentKey { hashed_wires, minus_sigma: Anchor::bare(minus_sigma) });
        }
        Ok(Some(Self { keys, generator: Anchor::bare(generator) }))
    }

    /// The number of commitments.
    pub fn count(&self) -> usize {
        self.keys.len()
    }

    /// Finds a σ that can be guessed, or that serves twice. Whoever knows a σ can pass any point off as a
    /// commitment. With one σ for two commitments, terms can be moved from one to the other.
    pub fn weakness(&self) -> Option<Weakness> {
        let guessable = Guessable::multiples_of(self.generator.point());
        let mut seen = HashSet::new();
        for key in &self.keys {
            let sigma = key.minus_sigma.point();
            let is_new = seen.insert(sigma.x);
            if !is_new || guessable.contains(sigma) {
                return Some(Weakness::KnownSigma);
            }
        }
        None
    }

    /// Appends the hash of each point to `wires`, which starts with the constant and the public signals.
    pub(super) fn append_hashes(&self, points: &[G1<E>], hash: CommitmentHash, wires: &mut Vec<E::Fr>) {
        for (key, point) in self.keys.iter().zip(points) {
            let mut message = raw_point(point);
            message.extend(key.hashed_wires.iter().flat_map(|&wire| big_endian(&wires[wire])));
            wires.push(hash.to_field(&message, "bsb22-commitment"));
        }
    }

    /// The equation which shows that the prover can open its commitments. It appends their hashes to
    /// `wires`, which starts with the constant and the public signals.
    pub fn equation(
        &self,
        commitments: &Commitments<E>,
        hash: CommitmentHash,
        wires: &mut Vec<E::Fr>,
    ) -> Equation<E> {
        let first_hash = wires.len();
        self.append_hashes(&commitments.points, hash, wires);
        let challenge = folding_challenge(&wires[first_hash..]);
        let terms = commitments.points.iter().copied().zip(powers(challenge));
        let mut anchored = vec![Anchored::point(&self.generator, commitments.knowledge)];
        for (key, term) in self.keys.iter().zip(terms) {
            anchored.push(Anchored {
                anchor: key.minus_sigma.clone(),
                scalars: Vec::new(),
                points: vec![term],
            });
        }
        Equation { anchored, ..Equation::default() }
    }
}
