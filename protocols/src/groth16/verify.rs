//! The check e(A, B) = e(α, β) · e(Σ xᵢ·ICᵢ, γ) · e(C, δ).

use std::sync::Arc;

use ark_ec::AffineRepr;
use ark_ff::Field;
use proverd_algebra::{G1, G2, PairingCurve, lanes::Isa};
use proverd_engine::{InG1, Vector};

use super::{CommitmentKeys, Commitments, Proof};
use crate::{
    Claim, ProofData, Refusal, Verifier, Warning,
    claim::{Anchor, Anchored, Equation},
    error::refuse,
    formats::{arkworks, calldata, gnark, snarkjs},
    keys::check_public_count,
};

/// Every point is in its subgroup.
pub struct VerifyingKey<E: PairingCurve> {
    pub(crate) alpha: G1<E>,
    pub(crate) beta: G2<E>,
    pub(crate) gamma: G2<E>,
    pub(crate) delta: G2<E>,
    /// For the constant, each public signal and each commitment.
    pub(crate) ic: Vector<E, InG1>,
    pub(crate) commitments: Option<CommitmentKeys<E>>,
    /// The bytes of a binary key.
    pub(crate) file: Option<Vec<u8>>,
    /// The negatives of β, γ and δ.
    anchors: [Arc<Anchor<E>>; 3],
}

impl<E: PairingCurve> VerifyingKey<E> {
    pub(crate) fn new(
        alpha: G1<E>,
        beta: G2<E>,
        gamma: G2<E>,
        delta: G2<E>,
        ic: Vec<G1<E>>,
    ) -> Result<Self, Refusal> {
        let at_infinity = [
            ("alpha", alpha.is_zero()),
            ("beta", beta.is_zero()),
            ("gamma", gamma.is_zero()),
            ("delta", delta.is_zero()),
        ];
        if let Some((name, _)) = at_infinity.into_iter().find(|(_, is_infinity)| *is_infinity) {
            refuse!(KeyInvalid, "key", "the key has {name} at infinity, so its proofs would prove nothing");
        }
        let ic = Vector::new(ic);
        let anchors = [Anchor::constant(alpha, -beta), Anchor::new(-gamma, ic.clone()), Anchor::bare(-delta)];
        Ok(Self { alpha, beta, gamma, delta, ic, commitments: None, file: None, anchors })
    }

    pub(crate) fn alpha_beta(&self) -> E::Fq12 {
        self.anchors[0].known_value(Isa::best()).and_then(Field::inverse).unwrap_or_default()
    }

    fn commitment_count(&self) -> usize {
        self.commitments.as_ref().map_or(0, CommitmentKeys::count)
    }

    /// The points must be in their subgroups, and there must be as many signals and commitments as the key has.
    pub(super) fn claim_of(&self, proof: &Proof<E>, commitments: &Commitments<E>, public: &[E::Fr]) -> Claim {
        let mut wires = [&[E::Fr::ONE], public].concat();
        let of_knowledge = self.commitments.as_ref().map(|keys| keys.equation(commitments, &mut wires));
        let [beta, gamma, delta] = &self.anchors;
        let points = commitments.points.iter().map(|&point| (point, E::Fr::ONE)).collect();
        let anchored = vec![
            Anchored { anchor: beta.clone(), scalars: vec![E::Fr::ONE], points: Vec::new() },
            Anchored { anchor: gamma.clone(), scalars: wires, points },
            Anchored::point(delta, proof.c),
        ];
        let main = Equation { pairs: vec![(proof.a, proof.b)], anchored, signature: None };
        Claim::new([main].into_iter().chain(of_knowledge).collect())
    }
}

impl<E: PairingCurve> Verifier for VerifyingKey<E> {
    /// snarkjs starts with γ and δ both at the generator, and only a contribution moves δ. The
    /// points are the evidence, since a key's list of contributions is not checked.
    fn warnings(&self) -> Vec<Warning> {
        let is_known = [self.gamma, G2::<E>::generator()].iter().any(|known| known.x == self.delta.x);
        is_known.then_some(Warning::NoContribution).into_iter().collect()
    }

    fn resident_bytes(&self) -> u64 {
        let (lines, file) =
            ((4 + self.commitment_count()) * (16 << 10), self.file.as_ref().map_or(0, Vec::len));
        // A commitment's list of wires is as long in memory as in the file.
        (lines + size_of_val(&self.ic[..]) + 2 * file) as u64
    }

    fn claim(&self, data: &ProofData) -> Result<Claim, Refusal> {
        let mut commitments = Commitments::default();
        let (proof, public) = match data {
            ProofData::Snarkjs(json) => {
                (snarkjs::groth16::read_proof(&json.proof)?, snarkjs::read_public::<E>(&json.public)?)
            }
            ProofData::Evm(words) => calldata::read_groth16(words)?,
            ProofData::Arkworks(files) => {
                (arkworks::read_proof(&files.proof)?, arkworks::read_public::<E>(&files.public)?)
            }
            ProofData::Gnark(files) => {
                let proof;
                (proof, commitments) = gnark::groth16::read_proof(&files.proof, self.commitment_count())?;
                (proof, gnark::read_public::<E>(&files.public)?)
            }
        };
        let expected = self.commitment_count();
        if commitments.points.len() != expected {
            refuse!(
                Malformed,
                "proof",
                "the key has {expected} commitments, which only gnark's own encoding of a proof carries"
            );
        }
        check_public_count(self.ic.len() - 1 - expected, public.len())?;
        Ok(self.claim_of(&proof, &commitments, &public))
    }

    fn export(&self) -> Vec<u8> {
        self.file.clone().unwrap_or_else(|| snarkjs::groth16::write_key(self).into_bytes())
    }
}
