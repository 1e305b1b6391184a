//! snarkjs's dialect. Each challenge is a Keccak-256 of big-endian values, with infinity as zeros.

use ark_ff::PrimeField;
use proverd_algebra::{G1, PairingCurve};
use sha3::{Digest, Keccak256};

use super::{
    Proof, VerifyingKey,
    verify::{Challenges, Linearisation, Opened},
};
use crate::{
    Claim, ProofData, Refusal, Verifier, Weakness,
    error::refuse,
    formats::{calldata, points::big_endian, snarkjs},
};

pub(crate) struct SnarkjsKey<E: PairingCurve>(pub VerifyingKey<E>);

#[derive(Default)]
struct Transcript(Keccak256);

impl Transcript {
    fn values<F: PrimeField>(mut self, values: &[F]) -> Self {
        values.iter().for_each(|value| self.0.update(big_endian(value)));
        self
    }

    fn points<E: PairingCurve>(self, points: &[G1<E>]) -> Self {
        points.iter().fold(self, |transcript, point| transcript.values(&[point.x, point.y]))
    }

    fn challenge<F: PrimeField>(self) -> F {
        F::from_be_bytes_mod_order(&self.0.finalize())
    }
}

/// The challenge that follows earlier ones, or evaluations, and then commitments.
pub(super) fn challenge<E: PairingCurve>(values: &[E::Fr], points: &[G1<E>]) -> E::Fr {
    Transcript::default().values(values).points::<E>(points).challenge()
}

impl<E: PairingCurve> SnarkjsKey<E> {
    pub(super) fn beta_and_gamma(&self, public: &[E::Fr], wires: &[G1<E>]) -> [E::Fr; 2] {
        let statement = Transcript::default().points::<E>(&self.0.parts.polynomials).values(public);
        let beta = statement.points::<E>(wires).challenge();
        [beta, challenge::<E>(&[beta], &[])]
    }

    /// The linearisation, and the challenge v that follows the evaluations.
    pub(super) fn linearise(
        &self,
        public: &[E::Fr],
        challenges: Challenges<E::Fr>,
        evaluations: [E::Fr; 6],
    ) -> Result<(Linearisation<E::Fr>, E::Fr), Refusal> {
        let public = -self.0.interpolate(&self.0.public_rows(public)?, challenges.xi);
        let v = challenge::<E>(&[&[challenges.xi], &evaluations[..]].concat(), &[]);
        Ok((self.0.linearise(challenges, evaluations, public, self.0.parts.rows), v))
    }

    /// The points must be in the subgroup.
    pub(super) fn claim_of(&self, proof: &Proof<E>, public: &[E::Fr]) -> Result<Claim, Refusal> {
        let [a, b, c, z, t1, t2, t3, w, w_next] = proof.points;
        let [beta, gamma] = self.beta_and_gamma(public, &[a, b, c]);
        let alpha = challenge::<E>(&[beta, gamma], &[z]);
        let xi = challenge::<E>(&[alpha], &[t1, t2, t3]);
        let (Linearisation { for_key, for_z, for_quotient, value }, v) =
            self.linearise(public, Challenges { beta, gamma, alpha, xi }, proof.evaluations)?;
        let opened =
            Opened { for_key, for_z, points: [t1, t2, t3].into_iter().zip(for_quotient).collect(), value };
        Ok(self.0.claim(proof, opened, &[], [xi, v, challenge::<E>(&[], &[w, w_next])]))
    }
}

impl<E: PairingCurve> Verifier for SnarkjsKey<E> {
    fn weakness(&self) -> Option<Weakness> {
        self.0.weakness()
    }

    fn resident_bytes(&self) -> u64 {
        self.0.resident_bytes()
    }

    fn claim(&self, data: &ProofData) -> Result<Claim, Refusal> {
        let (proof, public) = match data {
            ProofData::Snarkjs(json) => {
                (snarkjs::plonk::read_proof(&json.proof)?, snarkjs::read_public::<E>(&json.public)?)
            }
            ProofData::Evm(words) => calldata::read_plonk(words)?,
            ProofData::Gnark(_) | ProofData::Arkworks(_) => refuse!(
                ProtocolMismatch,
                "proof",
                "the key's protocol is PLONK in snarkjs's dialect, whose proofs are JSON or calldata"
            ),
        };
        self.claim_of(&proof, &public)
    }

    fn export(&self) -> Vec<u8> {
        snarkjs::plonk::write_key(&self.0.parts).into_bytes()
    }
}
