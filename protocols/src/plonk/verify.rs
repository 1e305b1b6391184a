//! The part of verifying that the dialects share. Once its challenges are known, a proof is two KZG
//! openings, and with a last challenge u those are one equation:
//!
//!   e(F + u·Z − (f + u·z̄)·G + ξ·W + u·ξω·W′, H) = e(W + u·W′, τ·H),
//!
//! where F combines all that is opened at ξ, and f is its claimed value.

use std::sync::Arc;

use ark_ec::AffineRepr;
use ark_ff::{AdditiveGroup, Field};
use proverd_algebra::{G1, G2, PairingCurve};
use proverd_engine::{Domain, Vector};

use super::{
    layout::FIRST_SIGMA,
    proof::Proof,
    table::{Row, check_table, interpolate},
};
use crate::{
    Claim, Refusal, Weakness,
    claim::{Anchor, Anchored, Equation},
    error::refuse,
    proving::powers,
    verifier::check_public_count,
    weakness::of_tau,
};

/// Where G stands among the key's bases: after its polynomials, and before gnark's further selectors.
const GENERATOR: usize = 8;

/// Room for a key with no commitments, and for the Miller lines that the CPU attaches to it.
const KEY_BYTES: u64 = 48 << 10;

/// The contents of a verifying key. Every point is in its subgroup.
pub(crate) struct KeyParts<E: PairingCurve> {
    /// The number of rows, n, which is a power of two.
    pub rows: u64,
    /// ω, the root of unity whose powers stand for the rows.
    pub omega: E::Fr,
    pub public_signals: u32,
    /// k₁ and k₂, which keep the three columns' positions apart.
    pub shifts: [E::Fr; 2],
    /// The commitments to the selectors, and to σ₁, σ₂ and σ₃.
    pub polynomials: [G1<E>; 8],
    /// The commitment to a further selector for each of gnark's commitments.
    pub commitment_selectors: Vec<G1<E>>,
    /// G, the setup's generator of G1.
    pub g: G1<E>,
    /// H, the setup's generator of G2.
    pub h: G2<E>,
    /// τ·H.
    pub tau_h: G2<E>,
}

/// A verifying key that has been checked, in either dialect.
pub(crate) struct VerifyingKey<E: PairingCurve> {
    pub parts: KeyParts<E>,
    /// H, with the key's points of G1 as its bases.
    h: Arc<Anchor<E>>,
    minus_tau_h: Arc<Anchor<E>>,
}

/// The challenges of the first three rounds.
#[derive(Clone, Copy)]
pub(super) struct Challenges<F> {
    pub beta: F,
    pub gamma: F,
    pub alpha: F,
    pub xi: F,
}

/// The constraints with the proof's evaluations put in, which leaves a sum of known polynomials.
pub(super) struct Linearisation<F> {
    /// The factors of the key's polynomials.
    pub for_key: [F; 8],
    /// The factor of z.
    pub for_z: F,
    /// The factors of the three parts of t.
    pub for_quotient: [F; 3],
    /// What that sum must be at ξ.
    pub value: F,
}

impl<E: PairingCurve> VerifyingKey<E> {
    /// Refuses parts that do not agree with each other, or under which a proof would prove nothing.
    pub fn new(parts: KeyParts<E>) -> Result<Self, Refusal> {
        let KeyParts { rows, omega, public_signals, .. } = parts;
        if Domain::<E>::plain(rows.ilog2(), omega).is_none() {
            refuse!(
                OutOfRange,
                "key",
                "the key's domain is out of range: its root of unity does not have order {rows}"
            );
        }
        check_table(rows, public_signals, parts.shifts)?;
        if parts.g.is_zero() || parts.h.is_zero() || parts.tau_h.is_zero() {
            refuse!(
                KeyInvalid,
                "key",
                "the key has a point of its setup at infinity, so its proofs would prove nothing"
            );
        }
        let bases = [&parts.polynomials[..], &[parts.g], &parts.commitment_selectors].concat();
        let h = Anchor::new(parts.h, Vector::new(bases));
        let minus_tau_h = Anchor::bare(-parts.tau_h);
        Ok(Self { parts, h, minus_tau_h })
    }

    /// Finds a τ that anyone can guess.
    pub fn weakness(&self) -> Option<Weakness> {
        of_tau(self.parts.h, self.parts.tau_h, self.parts.omega)
    }

    /// An upper estimate of the key's memory, with what the CPU attaches to it.
    pub fn resident_bytes(&self) -> u64 {
        KEY_BYTES + 2 * size_of_val(&self.parts.commitment_selectors[..]) as u64
    }

    /// The first rows' points of the domain, each with its public signal.
    pub(super) fn public_rows(&self, public: &[E::Fr]) -> Result<Vec<Row<E::Fr>>, Refusal> {
        check_public_count(self.parts.public_signals as usize, public.len())?;
        Ok(powers(self.parts.omega).zip(public.iter().copied()).collect())
    }

    /// Puts a proof's evaluations into the constraints. `public` is PI(ξ), and the quotient is cut into parts
    /// of `part_len` coefficients.
    pub(super) fn linearise(
        &self,
        Challenges { beta, gamma, alpha, xi }: Challenges<E::Fr>,
        [a, b, c, s1, s2, z_next]: [E::Fr; 6],
        public: E::Fr,
        part_len: u64,
    ) -> Linearisation<E::Fr> {
        let zero = E::Fr::ZERO;
        let one = E::Fr::ONE;
        let [k1, k2] = self.parts.shifts;
        let first_row = alpha.square() * interpolate(self.parts.rows, &[(one, one)], xi);
        let beta_xi = beta * xi;
        let own = alpha * (a + beta_xi + gamma) * (b + beta_xi * k1 + gamma) * (c + beta_xi * k2 + gamma);
        let permuted = alpha * z_next * (a + beta * s1 + gamma) * (b + beta * s2 + gamma);
        let vanishing = xi.pow([self.parts.rows]) - one;
        let step = xi.pow([part_len]);
        Linearisation {
            for_key: [a * b, a, b, c, one, zero, zero, -permuted * beta],
            for_z: own + first_row,
            for_quotient: [one, step, step.square()].map(|power| -vanishing * power),
            value: permuted * (c + gamma) + first_row - public,
        }
    }

    /// The claim that both openings hold. `opened` is the linearised polynomial, and the others that are
    /// opened at ξ are added to it with the powers of `v`.
    pub(super) fn claim(
        &self,
        proof: &Proof<E>,
        mut opened: Opened<E>,
        selector_values: &[E::Fr],
        [xi, v, u]: [E::Fr; 3],
    ) -> Claim {
        let [a, b, c, z, .., w, w_next] = proof.points;
        let [at_xi @ .., z_next] = proof.evaluations;
        // One each for a, b, c, σ₁ and σ₂, and then for gnark's further selectors.
        let factors: Vec<_> = powers(v).skip(1).take(at_xi.len() + selector_values.len()).collect();
        let values = at_xi.iter().chain(selector_values);
        opened.value += factors.iter().zip(values).map(|(factor, value)| *factor * value).sum::<E::Fr>();

        let mut scalars = [&opened.for_key[..], &[E::Fr::ZERO], &factors[5..]].concat();
        scalars[FIRST_SIGMA] += factors[3];
        scalars[FIRST_SIGMA + 1] += factors[4];
        scalars[GENERATOR] = -opened.value - u * z_next;
        opened.points.extend([a, b, c].into_iter().zip(factors));
        opened.points.extend([(z, opened.for_z + u), (w, xi), (w_next, u * xi * self.parts.omega)]);
        let openings = vec![(w, E::Fr::ONE), (w_next, u)];
        let anchored = vec![
            Anchored { anchor: self.h.clone(), scalars, points: opened.points },
            Anchored { anchor: self.minus_tau_h.clone(), scalars: Vec::new(), points: openings },
        ];
        Claim::new(vec![Equation { anchored, ..Equation::default() }])
    }
}

/// A sum of commitments, and its claimed value at ξ.
pub(super) struct Opened<E: PairingCurve> {
    /// The factors of the key's commitments.
    pub for_key: [E::Fr; 8],
    /// The factor of the commitment to z.
    pub for_z: E::Fr,
    /// Other commitments, each with its factor.
    pub points: Vec<(G1<E>, E::Fr)>,
    pub value: E::Fr,
}
