//! snarkjs's dialect. Each challenge is a Keccak-256 of big-endian values, with infinity as zeros.

use ark_ec::AffineRepr;
use ark_ff::PrimeField;
use proverd_algebra::{G1, G2, PairingCurve};
use sha3::{Digest, Keccak256};

use super::{
    proof::Proof,
    table::interpolate,
    verify::{Challenges, KeyParts, Linearisation, Opened, VerifyingKey},
};
use crate::{Claim, Refusal, points::big_endian, proving::root_of_unity};

/// The running hash that gives one challenge.
#[derive(Default)]
pub(crate) struct Transcript(Keccak256);

impl Transcript {
    /// Takes in field elements.
    pub fn values<F: PrimeField>(mut self, values: &[F]) -> Self {
        for value in values {
            self.0.update(big_endian(value));
        }
        self
    }

    /// Takes in points, each as x and y.
    pub fn points<E: PairingCurve>(mut self, points: &[G1<E>]) -> Self {
        for point in points {
            self = self.values(&[point.x, point.y]);
        }
        self
    }

    /// Ends the hash, and returns it as a scalar.
    pub fn challenge<F: PrimeField>(self) -> F {
        F::from_be_bytes_mod_order(&self.0.finalize())
    }
}

/// The challenge that follows earlier ones, or evaluations, and then commitments.
pub(super) fn challenge<E: PairingCurve>(values: &[E::Fr], points: &[G1<E>]) -> E::Fr {
    Transcript::default().values(values).points::<E>(points).challenge()
}

/// A verifying key in snarkjs's dialect.
pub(crate) struct SnarkjsKey<E: PairingCurve> {
    pub key: VerifyingKey<E>,
}

impl<E: PairingCurve> SnarkjsKey<E> {
    /// Checks a key with snarkjs's root of unity and the curve's own generators. [`KeyParts`] describes the
    /// arguments.
    pub fn new(
        rows: u64,
        public_signals: u32,
        shifts: [E::Fr; 2],
        polynomials: [G1<E>; 8],
        tau_h: G2<E>,
    ) -> Result<Self, Refusal> {
        let key = VerifyingKey::new(KeyParts {
            rows,
            omega: root_of_unity(rows),
            public_signals,
            shifts,
            polynomials,
            commitment_selectors: Vec::new(),
            g: G1::<E>::generator(),
            h: G2::<E>::generator(),
            tau_h,
        })?;
        Ok(Self { key })
    }

    /// The contents of the key.
    pub fn parts(&self) -> &KeyParts<E> {
        &self.key.parts
    }

    /// The claim that a proof holds. Its points must be in the subgroup.
    pub fn claim(&self, proof: &Proof<E>, public: &[E::Fr]) -> Result<Claim, Refusal> {
        let [a, b, c, z, t1, t2, t3, w, w_next] = proof.points;
        let [beta, gamma] = self.beta_and_gamma(public, &[a, b, c]);
        let alpha = challenge::<E>(&[beta, gamma], &[z]);
        let xi = challenge::<E>(&[alpha], &[t1, t2, t3]);
        let challenges = Challenges { beta, gamma, alpha, xi };
        let (linear, v) = self.linearise(public, challenges, proof.evaluations)?;
        let u = challenge::<E>(&[], &[w, w_next]);

        let points = [t1, t2, t3].into_iter().zip(linear.for_quotient).collect();
        let opened = Opened { for_key: linear.for_key, for_z: linear.for_z, points, value: linear.value };
        Ok(self.key.claim(proof, opened, &[], [xi, v, u]))
    }

    /// The challenges that follow the statement and the commitments to the wires.
    pub(super) fn beta_and_gamma(&self, public: &[E::Fr], wires: &[G1<E>]) -> [E::Fr; 2] {
        let statement = Transcript::default().points::<E>(&self.parts().polynomials).values(public);
        let beta = statement.points::<E>(wires).challenge();
        let gamma = challenge::<E>(&[beta], &[]);
        [beta, gamma]
    }

    /// The linearisation, and the challenge v that follows the evaluations.
    pub(super) fn linearise(
        &self,
        public: &[E::Fr],
        challenges: Challenges<E::Fr>,
        evaluations: [E::Fr; 6],
    ) -> Result<(Linearisation<E::Fr>, E::Fr), Refusal> {
        let rows = self.key.public_rows(public)?;
        let public_at_xi = -interpolate(self.parts().rows, &rows, challenges.xi);
        let linear = self.key.linearise(challenges, evaluations, public_at_xi, self.parts().rows);
        let v = challenge::<E>(&[&[challenges.xi], &evaluations[..]].concat(), &[]);
        Ok((linear, v))
    }
}
