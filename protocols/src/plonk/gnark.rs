//! gnark's dialect. Against snarkjs's:
//!
//! - Each challenge is a hash of its name, the last digest, and raw points. The prover chooses the hash.
//! - The permutation's term and the public signals have the other sign, and the quotient's parts are longer by two.
//! - A circuit may have commitments. The hash of each is a further public signal, in a row of its
//!   own, and each adds the term Qcpᵢ(X)·Piᵢ(X) to the gate.
//! - The commitment to the linearised polynomial goes into the last hash. So it must be computed for
//!   each proof by itself, before any batch.

use ark_ff::{AdditiveGroup, Field, PrimeField, UniformRand};
use proverd_algebra::{G1, PairingCurve, lanes::Isa, msm_small_vartime};

use super::{
    layout::FIRST_SIGMA,
    proof::Proof,
    table::interpolate,
    verify::{Challenges, Opened, VerifyingKey},
};
use crate::{
    Claim, Refusal, TranscriptHash,
    gnark_hashes::{Hashes, raw_point},
    points::big_endian,
};

/// A verifying key in gnark's dialect.
pub(crate) struct GnarkKey<E: PairingCurve> {
    pub key: VerifyingKey<E>,
    /// For each commitment, the point of the domain at which its hash stands.
    pub commitment_rows: Vec<E::Fr>,
}

/// A proof in gnark's dialect.
pub(crate) struct GnarkProof<E: PairingCurve> {
    pub proof: Proof<E>,
    /// What the prover says that the linearised polynomial is at ξ. A proof for Solidity leaves that out.
    pub linearised_value: Option<E::Fr>,
    /// The commitments to the polynomials Piᵢ.
    pub commitments: Vec<G1<E>>,
    /// Each commitment's selector at ξ.
    pub selector_values: Vec<E::Fr>,
}

/// The bytes that one challenge is the hash of.
struct Transcript(Vec<u8>);

impl Transcript {
    fn new(name: &str, previous: &[u8]) -> Self {
        Self([name.as_bytes(), previous].concat())
    }

    fn values<F: PrimeField>(mut self, values: &[F]) -> Self {
        for value in values {
            self.0.extend(big_endian(value));
        }
        self
    }

    fn points<E: PairingCurve>(mut self, points: &[G1<E>]) -> Self {
        for point in points {
            self.0.extend(raw_point(point));
        }
        self
    }

    fn digest(self, hash: TranscriptHash) -> [u8; 32] {
        hash.digest(&self.0)
    }
}

impl<E: PairingCurve> GnarkKey<E> {
    /// Draws the challenges. α is negated, which gives the permutation's term its other sign.
    fn challenges(&self, proof: &GnarkProof<E>, public: &[E::Fr], hash: TranscriptHash) -> Challenges<E::Fr> {
        let [qm, ql, qr, qo, qk, s1, s2, s3] = self.key.parts.polynomials;
        let [a, b, c, z, t1, t2, t3, ..] = proof.proof.points;
        let key = Transcript::new("gamma", &[]).points::<E>(&[s1, s2, s3, ql, qr, qm, qo, qk]);
        let statement = key.points::<E>(&self.key.parts.commitment_selectors).values(public);
        let gamma = statement.points::<E>(&[a, b, c]).digest(hash);
        let beta = Transcript::new("beta", &gamma).digest(hash);
        let alpha =
            Transcript::new("alpha", &beta).points::<E>(&proof.commitments).points::<E>(&[z]).digest(hash);
        let xi = Transcript::new("zeta", &alpha).points::<E>(&[t1, t2, t3]).digest(hash);
        let [beta, gamma, alpha, xi] =
            [beta, gamma, alpha, xi].map(|digest| E::Fr::from_be_bytes_mod_order(&digest));
        Challenges { beta, gamma, alpha: -alpha, xi }
    }

    /// The claim that a proof holds, if it was made with these hashes. Its points must be in the subgroup, and
    /// it must have as many commitments as the key.
    pub fn claim(&self, whole: &GnarkProof<E>, public: &[E::Fr], hashes: Hashes) -> Result<Claim, Refusal> {
        let GnarkProof { proof, linearised_value, commitments, selector_values } = whole;
        let parts = &self.key.parts;
        let mut rows = self.key.public_rows(public)?;
        for (&row, commitment) in self.commitment_rows.iter().zip(commitments) {
            let signal = hashes.commitment.to_field::<E::Fr>(&raw_point(commitment), "BSB22-Plonk");
            rows.push((row, signal));
        }

        let challenges = self.challenges(whole, public, hashes.challenges);
        let xi = challenges.xi;
        let public_at_xi = interpolate(parts.rows, &rows, xi);
        let linear = self.key.linearise(challenges, proof.evaluations, public_at_xi, parts.rows + 2);
        if linearised_value.is_some_and(|claimed| claimed != linear.value) {
            return Ok(Claim::FALSE);
        }

        let [a, b, c, z, t1, t2, t3, ..] = proof.points;
        let bases = [&parts.polynomials[..], &[z, t1, t2, t3], commitments].concat();
        let factors = [&linear.for_key[..], &[linear.for_z], &linear.for_quotient, selector_values].concat();
        let linearised = msm_small_vartime(Isa::best(), &bases, &factors);

        let sigmas = &parts.polynomials[FIRST_SIGMA..][..2];
        let [at_xi @ .., z_next] = proof.evaluations;
        let points = [&[linearised, a, b, c], sigmas, &parts.commitment_selectors].concat();
        let values = [&[linear.value], &at_xi[..], selector_values, &[z_next]].concat();
        let openings = Transcript::new("gamma", &[]).values(&[xi]).points::<E>(&points).values(&values);
        let v = E::Fr::from_be_bytes_mod_order(&openings.digest(hashes.folding));
        // In this dialect the verifier picks u.
        let u = E::Fr::rand(&mut rand::thread_rng());

        let opened = Opened {
            for_key: [E::Fr::ZERO; 8],
            for_z: E::Fr::ZERO,
            points: vec![(linearised, E::Fr::ONE)],
            value: linear.value,
        };
        Ok(self.key.claim(proof, opened, selector_values, [xi, v, u]))
    }
}
