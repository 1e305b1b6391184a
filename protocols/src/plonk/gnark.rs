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
    FIRST_SIGMA, Proof, VerifyingKey,
    verify::{Challenges, Opened},
};
use crate::{
    Claim, Host, NamedHashes, ProofData, Refusal, Result, TranscriptHash, Verifier, Weakness, claim,
    error::refuse,
    formats::{
        gnark::{self, raw_point},
        points::big_endian,
    },
    gnark_hashes::{Hashes, InUse},
};

pub(crate) struct GnarkKey<E: PairingCurve> {
    pub key: VerifyingKey<E>,
    /// For each commitment, the point of the domain at which its hash stands.
    pub commitment_rows: Vec<E::Fr>,
    pub hashes: NamedHashes,
    pub file: Vec<u8>,
}

pub(crate) struct GnarkProof<E: PairingCurve> {
    pub proof: Proof<E>,
    pub linearised_value: E::Fr,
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
        values.iter().for_each(|value| self.0.extend(big_endian(value)));
        self
    }

    fn points<E: PairingCurve>(mut self, points: &[G1<E>]) -> Self {
        points.iter().for_each(|point| self.0.extend(raw_point(point)));
        self
    }

    fn digest(self, hash: TranscriptHash) -> [u8; 32] {
        hash.digest(&self.0)
    }
}

impl<E: PairingCurve> GnarkKey<E> {
    fn parse(&self, data: &ProofData) -> Result<(GnarkProof<E>, Vec<E::Fr>), Refusal> {
        let ProofData::Gnark(files) = data else {
            refuse!(
                ProtocolMismatch,
                "proof",
                "the key's protocol is PLONK in gnark's dialect, whose proofs are in gnark's binary form"
            );
        };
        let proof = gnark::plonk::read_proof(&files.proof, self.commitment_rows.len())?;
        Ok((proof, gnark::read_public::<E>(&files.public)?))
    }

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

    fn claim_of(&self, whole: &GnarkProof<E>, public: &[E::Fr], hashes: Hashes) -> Result<Claim, Refusal> {
        let GnarkProof { proof, linearised_value, commitments, selector_values } = whole;
        let (parts, mut rows) = (&self.key.parts, self.key.public_rows(public)?);
        let signal_of = |point| hashes.commitment.to_field::<E::Fr>(&raw_point(point), "BSB22-Plonk");
        rows.extend(self.commitment_rows.iter().copied().zip(commitments.iter().map(signal_of)));
        let challenges = self.challenges(whole, public, hashes.challenges);
        let xi = challenges.xi;
        let linear = self.key.linearise(
            challenges,
            proof.evaluations,
            self.key.interpolate(&rows, xi),
            parts.rows + 2,
        );
        if linear.value != *linearised_value {
            return Ok(Claim::FALSE);
        }

        let linearised = msm_small_vartime(
            Isa::best(),
            &[&parts.polynomials[..], &proof.points[3..7], commitments].concat(),
            &[&linear.for_key[..], &[linear.for_z], &linear.for_quotient, selector_values].concat(),
        );
        let (sigmas, (at_xi, z_next)) =
            (&parts.polynomials[FIRST_SIGMA..][..2], proof.evaluations.split_at(5));
        let points = [&[linearised], &proof.points[..3], sigmas, &parts.commitment_selectors].concat();
        let values = [&[linear.value], at_xi, selector_values, z_next].concat();
        let openings = Transcript::new("gamma", &[]).values(&[xi]).points::<E>(&points).values(&values);
        let v = openings.digest(hashes.folding);

        let (zero, points) = (E::Fr::ZERO, vec![(linearised, E::Fr::ONE)]);
        let opened = Opened { for_key: [zero; 8], for_z: zero, points, value: linear.value };
        // In this dialect the verifier picks u.
        let (v, u) = (E::Fr::from_be_bytes_mod_order(&v), E::Fr::rand(&mut rand::thread_rng()));
        Ok(self.key.claim(proof, opened, selector_values, [xi, v, u]))
    }
}

impl<E: PairingCurve> Verifier for GnarkKey<E> {
    fn weakness(&self) -> Option<Weakness> {
        self.key.weakness()
    }

    fn resident_bytes(&self) -> u64 {
        self.key.resident_bytes() + (self.file.len() + size_of_val(&self.commitment_rows[..])) as u64
    }

    fn claim(&self, data: &ProofData) -> Result<Claim, Refusal> {
        let (proof, public) = self.parse(data)?;
        self.claim_of(&proof, &public, self.hashes.expected())
    }

    /// Wrong hashes mostly show in the linearised value, and so cost no pairing.
    fn reconsider(&self, host: &Host, data: &ProofData) -> Result<bool> {
        let in_use = InUse { commitments: !self.commitment_rows.is_empty(), transcript: true };
        let alternatives = self.hashes.alternatives(in_use);
        if alternatives.is_empty() {
            return Ok(false);
        }
        let (proof, public) = self.parse(data)?;
        for hashes in alternatives {
            if claim::holds(host, self.claim_of(&proof, &public, hashes)?)? {
                self.hashes.require(hashes)?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn export(&self) -> Vec<u8> {
        self.file.clone()
    }
}
