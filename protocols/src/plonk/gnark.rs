//! gnark's dialect, with its default hashes. Against snarkjs's:
//!
//! - Each challenge is a SHA-256 of its name, the last digest, and raw points.
//! - The permutation's term and the public signals have the other sign, and the quotient's parts are longer by two.
//! - A circuit may have commitments. The hash of each is a further public signal, in a row of its
//!   own, and each adds the term Qcpᵢ(X)·Piᵢ(X) to the gate.
//! - The commitment to the linearised polynomial goes into the last hash. So it must be computed for
//!   each proof by itself, before any batch.

use ark_ff::{AdditiveGroup, Field, PrimeField, UniformRand};
use proverd_algebra::{G1, PairingCurve, lanes::Isa, msm_small_vartime};
use sha2::{Digest, Sha256};

use super::{
    FIRST_SIGMA, Proof, VerifyingKey,
    verify::{Challenges, Opened},
};
use crate::{
    Claim, ProofData, Refusal, Verifier, Warning,
    error::refuse,
    formats::{
        gnark::{self, hash_to_field, raw_point},
        points::big_endian,
    },
};

pub(crate) struct GnarkKey<E: PairingCurve> {
    pub key: VerifyingKey<E>,
    /// For each commitment, the point of the domain at which its hash stands.
    pub commitment_rows: Vec<E::Fr>,
    pub file: Vec<u8>,
}

pub(crate) struct GnarkProof<E: PairingCurve> {
    pub proof: Proof<E>,
    pub linearised_value: E::Fr,
    pub commitments: Vec<G1<E>>,
    /// Each commitment's selector at ξ.
    pub selector_values: Vec<E::Fr>,
}

struct Transcript(Sha256);

impl Transcript {
    fn new(name: &str, previous: &[u8]) -> Self {
        Self(Sha256::new().chain_update(name).chain_update(previous))
    }

    fn values<F: PrimeField>(mut self, values: &[F]) -> Self {
        values.iter().for_each(|value| self.0.update(big_endian(value)));
        self
    }

    fn points<E: PairingCurve>(mut self, points: &[G1<E>]) -> Self {
        points.iter().for_each(|point| self.0.update(raw_point(point)));
        self
    }

    fn digest(self) -> [u8; 32] {
        self.0.finalize().into()
    }
}

impl<E: PairingCurve> GnarkKey<E> {
    fn challenges(&self, proof: &GnarkProof<E>, public: &[E::Fr]) -> Challenges<E::Fr> {
        let [qm, ql, qr, qo, qk, s1, s2, s3] = self.key.parts.polynomials;
        let [a, b, c, z, t1, t2, t3, ..] = proof.proof.points;
        let key = Transcript::new("gamma", &[]).points::<E>(&[s1, s2, s3, ql, qr, qm, qo, qk]);
        let statement = key.points::<E>(&self.key.parts.commitment_selectors).values(public);
        let gamma = statement.points::<E>(&[a, b, c]).digest();
        let beta = Transcript::new("beta", &gamma).digest();
        let alpha =
            Transcript::new("alpha", &beta).points::<E>(&proof.commitments).points::<E>(&[z]).digest();
        let xi = Transcript::new("zeta", &alpha).points::<E>(&[t1, t2, t3]).digest();
        let [beta, gamma, alpha, xi] =
            [beta, gamma, alpha, xi].map(|digest| E::Fr::from_be_bytes_mod_order(&digest));
        Challenges { beta, gamma, alpha: -alpha, xi }
    }

    fn claim_of(&self, whole: &GnarkProof<E>, public: &[E::Fr]) -> Result<Claim, Refusal> {
        let GnarkProof { proof, linearised_value, commitments, selector_values } = whole;
        let (parts, mut rows) = (&self.key.parts, self.key.public_rows(public)?);
        let hashes = commitments.iter().map(|point| hash_to_field::<E::Fr>(&raw_point(point), "BSB22-Plonk"));
        rows.extend(self.commitment_rows.iter().copied().zip(hashes));
        let challenges = self.challenges(whole, public);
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
        let v = Transcript::new("gamma", &[]).values(&[xi]).points::<E>(&points).values(&values).digest();

        let (zero, points) = (E::Fr::ZERO, vec![(linearised, E::Fr::ONE)]);
        let opened = Opened { for_key: [zero; 8], for_z: zero, points, value: linear.value };
        // In this dialect the verifier picks u.
        let (v, u) = (E::Fr::from_be_bytes_mod_order(&v), E::Fr::rand(&mut rand::thread_rng()));
        Ok(self.key.claim(proof, opened, selector_values, [xi, v, u]))
    }
}

impl<E: PairingCurve> Verifier for GnarkKey<E> {
    fn warnings(&self) -> Vec<Warning> {
        self.key.warnings()
    }

    fn resident_bytes(&self) -> u64 {
        self.key.resident_bytes() + (self.file.len() + size_of_val(&self.commitment_rows[..])) as u64
    }

    fn claim(&self, data: &ProofData) -> Result<Claim, Refusal> {
        let ProofData::Gnark(files) = data else {
            refuse!(
                ProtocolMismatch,
                "proof",
                "the key's protocol is PLONK in gnark's dialect, whose proofs are in gnark's binary form"
            );
        };
        let proof = gnark::plonk::read_proof(&files.proof, self.commitment_rows.len())?;
        self.claim_of(&proof, &gnark::read_public::<E>(&files.public)?)
    }

    fn export(&self) -> Vec<u8> {
        self.file.clone()
    }
}
