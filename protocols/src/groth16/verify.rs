//! The check e(A, B) = e(α, β) · e(Σ xᵢ·ICᵢ, γ) · e(C, δ).

use std::sync::Arc;

use ark_ec::AffineRepr;
use ark_ff::Field;
use proverd_algebra::{G1, G2, PairingCurve, lanes::Isa};
use proverd_engine::{InG1, Vector};

use super::{CommitmentKeys, Commitments, Proof};
use crate::{
    Claim, CommitmentHash, Host, NamedHashes, ProofData, Refusal, Result, Verifier, Weakness,
    claim::{self, Anchor, Anchored, Equation},
    error::refuse,
    formats::{arkworks, calldata, gnark, snarkjs},
    gnark_hashes::InUse,
    keys::check_public_count,
    weakness,
};

/// What the proofs of a key of gnark's depend on, besides its points.
#[derive(Clone, Copy)]
pub(crate) struct GnarkOptions {
    pub hashes: NamedHashes,
    /// gnark 0.8 or earlier wrote the key, which then does not say whether it has a commitment.
    pub is_oldest_layout: bool,
}

/// A proof whose points are in their subgroups, with as many signals and commitments as its key has.
struct Parsed<E: PairingCurve> {
    proof: Proof<E>,
    commitments: Commitments<E>,
    public: Vec<E::Fr>,
}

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
    /// Set for a key of gnark's.
    pub(crate) gnark: Option<GnarkOptions>,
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
        Ok(Self { alpha, beta, gamma, delta, ic, commitments: None, file: None, gnark: None, anchors })
    }

    pub(crate) fn alpha_beta(&self) -> E::Fq12 {
        self.anchors[0].known_value(Isa::best()).and_then(Field::inverse).unwrap_or_default()
    }

    fn commitment_count(&self) -> usize {
        self.commitments.as_ref().map_or(0, CommitmentKeys::count)
    }

    fn hashes(&self) -> NamedHashes {
        self.gnark.map(|options| options.hashes).unwrap_or_default()
    }

    /// For a key with no commitments. The points must be in their subgroups, and there must be as many
    /// signals as the key has.
    pub(super) fn claim_of(&self, proof: &Proof<E>, public: &[E::Fr]) -> Claim {
        let parsed = Parsed { proof: *proof, commitments: Commitments::default(), public: public.to_vec() };
        self.claim_with(&parsed, CommitmentHash::default())
    }

    fn claim_with(&self, parsed: &Parsed<E>, hash: CommitmentHash) -> Claim {
        let Parsed { proof, commitments, public } = parsed;
        let mut wires = [&[E::Fr::ONE], &public[..]].concat();
        let of_knowledge = self.commitments.as_ref().map(|keys| keys.equation(commitments, hash, &mut wires));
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

    fn parse(&self, data: &ProofData) -> Result<Parsed<E>, Refusal> {
        let expected = self.commitment_count();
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
                (proof, commitments) = gnark::groth16::read_proof(&files.proof, expected)?;
                (proof, gnark::read_public::<E>(&files.public)?)
            }
        };
        if commitments.points.len() != expected {
            refuse!(
                Malformed,
                "proof",
                "the key has {expected} commitments, which only gnark's own encoding of a proof carries"
            );
        }
        self.check_public_count(public.len())?;
        Ok(Parsed { proof, commitments, public })
    }

    fn check_public_count(&self, given: usize) -> Result<(), Refusal> {
        let expected = self.ic.len() - 1 - self.commitment_count();
        let may_hide_a_commitment = self.gnark.is_some_and(|options| options.is_oldest_layout);
        if may_hide_a_commitment && given + 1 == expected {
            refuse!(
                PublicCountMismatch,
                "public",
                "the key has {expected} public signals but {given} were given; if the circuit has a commitment, \
                 gnark 0.8 left that out of its files, so make the key and the proof again with gnark 0.11 or later"
            );
        }
        check_public_count(expected, given)
    }
}

impl<E: PairingCurve> Verifier for VerifyingKey<E> {
    /// The points are the evidence, since a key's list of contributions is not checked.
    fn weakness(&self) -> Option<Weakness> {
        let has_no_statement = self.ic.iter().all(AffineRepr::is_zero);
        weakness::of_groth16::<E>(self.alpha, [self.beta, self.gamma, self.delta])
            .or(has_no_statement.then_some(Weakness::NoStatement))
            .or_else(|| self.commitments.as_ref()?.weakness())
    }

    fn resident_bytes(&self) -> u64 {
        let (lines, file) =
            ((4 + self.commitment_count()) * (16 << 10), self.file.as_ref().map_or(0, Vec::len));
        // A commitment's list of wires is as long in memory as in the file.
        (lines + size_of_val(&self.ic[..]) + 2 * file) as u64
    }

    fn claim(&self, data: &ProofData) -> Result<Claim, Refusal> {
        Ok(self.claim_with(&self.parse(data)?, self.hashes().expected().commitment))
    }

    fn reconsider(&self, host: &Host, data: &ProofData) -> Result<bool> {
        let in_use = InUse { commitments: self.commitments.is_some(), transcript: false };
        let alternatives = self.hashes().alternatives(in_use);
        if alternatives.is_empty() {
            return Ok(false);
        }
        let parsed = self.parse(data)?;
        for hashes in alternatives {
            if claim::holds(host, self.claim_with(&parsed, hashes.commitment))? {
                self.hashes().require(hashes)?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn export(&self) -> Vec<u8> {
        self.file.clone().unwrap_or_else(|| snarkjs::groth16::write_key(self).into_bytes())
    }
}
