//! Verifying FFLONK (Gabizon and Williamson, "fflonk: a Fast-Fourier inspired verifier efficient version of
//! PlonK", 2021), in the dialect of snarkjs. It takes checked values, and reads no file.
//!
//! PLONK's polynomials are interleaved into three, C₀, C₁ and C₂, so that Cᵢ modulo X^k − ξ has as its
//! coefficients the values at ξ of the k polynomials in it. With rᵢ for those remainders and Zᵢ for their
//! moduli, all are checked at one point y:
//!
//!   e(Σ αⁱ·Z₀(y)/Zᵢ(y)·(Cᵢ − rᵢ(y)·G) − Z₀(y)·W₁ + y·W₂, H) = e(W₂, τ·H).

use std::sync::Arc;

use ark_ec::AffineRepr;
use ark_ff::{AdditiveGroup, Field, Zero};
use proverd_algebra::{Bn254, G1, G2, PairingCurve, lanes::TunedField};
use proverd_engine::Vector;

use crate::{
    CalldataLayout, Claim, ProofSystem, Proving, Refusal, Weakness,
    claim::{Anchor, Anchored, Equation},
    error::refuse,
    plonk::{Transcript, check_table, interpolate},
    proving::{powers, root_of_unity},
    verifier::check_public_count,
    weakness::of_tau,
};

/// A scalar of BN254, which is the only curve of snarkjs's FFLONK.
pub(crate) type Fr = <Bn254 as PairingCurve>::Fr;

/// snarkjs's names for [`Proof::points`].
pub(crate) const POINT_NAMES: [&str; 4] = ["C1", "C2", "W1", "W2"];
/// snarkjs's names for [`Proof::evaluations`].
pub(crate) const EVALUATION_NAMES: [&str; 15] =
    ["ql", "qr", "qm", "qo", "qc", "s1", "s2", "s3", "a", "b", "c", "z", "zw", "t1w", "t2w"];

/// ξ is this power of a challenge, so that it has roots of the orders 8, 4 and 3.
const POWER_OF_SEED: u64 = 24;

/// The description of FFLONK.
pub(crate) struct Fflonk;

impl ProofSystem for Fflonk {
    fn name(&self) -> &'static str {
        "fflonk"
    }

    fn title(&self) -> &'static str {
        "FFLONK"
    }

    fn has_dialects(&self) -> bool {
        false
    }

    fn calldata(&self) -> Option<CalldataLayout> {
        None
    }

    fn proving(&self) -> Option<&'static dyn Proving> {
        None
    }
}

/// A proof whose points are on the curve.
pub(crate) struct Proof {
    pub points: [G1<Bn254>; 4],
    /// The values at ξ, and last those of z, T₁ and T₂ at ξω.
    pub evaluations: [Fr; 15],
}

/// The contents of a verifying key. Every point is in its subgroup.
pub(crate) struct KeyParts {
    /// The number of rows, which is a power of two.
    pub rows: u64,
    pub public_signals: u32,
    /// k₁ and k₂, which keep the three columns' positions apart.
    pub shifts: [Fr; 2],
    /// The commitment to the selectors and the permutation.
    pub c0: G1<Bn254>,
    /// τ·H.
    pub tau_h: G2<Bn254>,
}

/// A verifying key that has been checked.
pub(crate) struct VerifyingKey {
    parts: KeyParts,
    omega: Fr,
    /// H, with C₀ and G as its bases.
    h: Arc<Anchor<Bn254>>,
    minus_tau_h: Arc<Anchor<Bn254>>,
}

struct Challenges {
    beta: Fr,
    gamma: Fr,
    xi: Fr,
    alpha: Fr,
    y: Fr,
}

/// The value at `x` of the polynomial with these coefficients, lowest first.
fn evaluate(coefficients: &[Fr], x: Fr) -> Fr {
    coefficients.iter().rfold(Fr::ZERO, |higher, coefficient| higher * x + coefficient)
}

impl VerifyingKey {
    /// Refuses parts under which a proof would prove nothing.
    pub fn new(parts: KeyParts) -> Result<Self, Refusal> {
        check_table(parts.rows, parts.public_signals, parts.shifts)?;
        if parts.tau_h.is_zero() {
            refuse!(KeyInvalid, "key", "the key has X_2 at infinity, so its proofs would prove nothing");
        }
        let bases = Vector::new(vec![parts.c0, G1::<Bn254>::generator()]);
        let h = Anchor::new(G2::<Bn254>::generator(), bases);
        Ok(Self { omega: root_of_unity(parts.rows), h, minus_tau_h: Anchor::bare(-parts.tau_h), parts })
    }

    /// Finds a τ that anyone can guess.
    pub fn weakness(&self) -> Option<Weakness> {
        of_tau(self.h.point(), self.parts.tau_h, self.omega)
    }

    /// The claim that a proof holds.
    pub fn claim(&self, proof: &Proof, public: &[Fr]) -> Result<Claim, Refusal> {
        check_public_count(self.parts.public_signals as usize, public.len())?;
        let challenges = self.challenges(proof, public);
        let Challenges { xi, alpha, y, .. } = challenges;
        let next_xi = xi * self.omega;
        let vanishing = xi.pow([self.parts.rows]) - Fr::ONE;
        let y_cubed = y.pow([3]);
        let z0 = y.pow([8]) - xi;
        let z1 = y.pow([4]) - xi;
        let z2 = (y_cubed - xi) * (y_cubed - next_xi);
        if [vanishing, z1, z2, next_xi - xi].iter().any(Zero::is_zero) {
            return Ok(Claim::FALSE);
        }

        let [ql, qr, qm, qo, qc, s1, s2, s3, a, b, c, z, z_next, t1_next, t2_next] = proof.evaluations;
        let over_vanishing = vanishing.invert_vartime();
        let [t0, t1, t2] = self.constraints(proof, public, &challenges).map(|value| value * over_vanishing);
        let r0 = evaluate(&[ql, qr, qo, qm, qc, s1, s2, s3], y);
        let r1 = evaluate(&[a, b, c, t0], y);
        // C₂ has two moduli, and this has the right remainder for each.
        let at_xi = evaluate(&[z, t1, t2], y) * (y_cubed - next_xi);
        let at_next_xi = evaluate(&[z_next, t1_next, t2_next], y) * (y_cubed - xi);
        let r2 = (at_xi - at_next_xi) * (xi - next_xi).invert_vartime();

        let [c1, c2, w1, w2] = proof.points;
        let for_c1 = alpha * z0 * z1.invert_vartime();
        let for_c2 = alpha.square() * z0 * z2.invert_vartime();
        let opened = Anchored {
            anchor: self.h.clone(),
            scalars: vec![Fr::ONE, -(r0 + for_c1 * r1 + for_c2 * r2)],
            points: vec![(c1, for_c1), (c2, for_c2), (w1, -z0), (w2, y)],
        };
        let anchored = vec![opened, Anchored::point(&self.minus_tau_h, w2)];
        Ok(Claim::new(vec![Equation { anchored, ..Equation::default() }]))
    }

    fn challenges(&self, proof: &Proof, public: &[Fr]) -> Challenges {
        let [c1, c2, w1, _] = proof.points;
        let after = |challenge: Fr| Transcript::default().values(&[challenge]);
        let statement = Transcript::default().points::<Bn254>(&[self.parts.c0]).values(public);
        let beta = statement.points::<Bn254>(&[c1]).challenge();
        let gamma = after(beta).challenge();
        let seed: Fr = after(gamma).points::<Bn254>(&[c2]).challenge();
        let alpha = after(seed).values(&proof.evaluations).challenge();
        let y = after(alpha).points::<Bn254>(&[w1]).challenge();
        Challenges { beta, gamma, xi: seed.pow([POWER_OF_SEED]), alpha, y }
    }

    /// The values at ξ of the gate, of z's start at 1, and of the permutation's step.
    fn constraints(&self, proof: &Proof, public: &[Fr], challenges: &Challenges) -> [Fr; 3] {
        let Challenges { beta, gamma, xi, .. } = *challenges;
        let [ql, qr, qm, qo, qc, s1, s2, s3, a, b, c, z, z_next, ..] = proof.evaluations;
        let rows = self.parts.rows;
        let public_rows: Vec<_> = powers(self.omega).zip(public.iter().copied()).collect();
        let gate = ql * a + qr * b + qm * a * b + qo * c + qc - interpolate(rows, &public_rows, xi);
        let start = (z - Fr::ONE) * interpolate(rows, &[(Fr::ONE, Fr::ONE)], xi);

        let [k1, k2] = self.parts.shifts;
        let wires_at = |[first, second, third]: [Fr; 3]| {
            (a + beta * first + gamma) * (b + beta * second + gamma) * (c + beta * third + gamma)
        };
        let step = wires_at([xi, k1 * xi, k2 * xi]) * z - wires_at([s1, s2, s3]) * z_next;
        [gate, start, step]
    }
}
