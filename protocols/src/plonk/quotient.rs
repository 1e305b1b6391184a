//! The quotient t, from 3n points where the paper's method takes 4n.
//!
//! With Y = Xⁿ, the constraints say that N + R = (Y − 1)·(t − α²·q), where
//!
//!   N = a·b·Qm + a·Ql + b·Qr + c·Qo + α·(z·Π own − z(ωX)·Π permuted),
//!   R = Qc + PI, of degree below n,
//!   q = (z − 1)·L₁ / (Y − 1) = (z − 1) / (n·(X − 1)).
//!
//! Only N needs NTTs. Write (N + R) / (Y − 1) as t₀ + t₁·Y + t₂·Y² + t₃·Y³. Then t₃ has just six
//! coefficients, which follow from the top six of each factor. The other three parts follow from
//! U = N mod (Y + 1) and V₀ + V₁·Y = N mod (Y² + 1), and those are interpolations on two odd cosets:
//!
//!   t₀ − t₁ + t₂ − t₃ = −(U + R)/2,   t₀ − t₂ = (V₁ − V₀ − R)/2,   t₁ − t₃ = −(V₁ + V₀ + R)/2.

use std::array::from_fn;

use ark_ff::{AdditiveGroup, Field};
use proverd_algebra::{PairingCurve, lanes::TunedField};
use proverd_engine::{Direction, Report, Scalars};

use super::{
    grid::{Values, evaluate_on},
    key::{Coset, ProvingKey},
    layout::{CONSTANTS, EXTRA_COEFFICIENTS, FIRST_SIGMA},
    polynomial,
};
use crate::{
    Host, Result,
    proving::{Awaited, secret_program},
};

/// A polynomial's highest coefficients, from the top down.
type Top<F> = [F; EXTRA_COEFFICIENTS];

fn top_of_product<F: Field>(a: Top<F>, b: Top<F>) -> Top<F> {
    from_fn(|k| (0..=k).map(|i| a[i] * b[k - i]).sum())
}

/// What the quotient is made from. The polynomials are blinded.
pub(super) struct Dividend<'a, E: PairingCurve> {
    pub wires: &'a [Values<E>; 3],
    pub z: &'a Values<E>,
    /// The coefficients of PI.
    pub public: &'a [E::Fr],
    pub beta: E::Fr,
    pub gamma: E::Fr,
    pub alpha: E::Fr,
}

impl<E: PairingCurve> ProvingKey<E> {
    /// Submits the program for N modulo the polynomial whose roots are the coset.
    fn start_residue(
        &self,
        host: &Host,
        Coset { grid, selectors }: &Coset<E>,
        dividend: &Dividend<E>,
    ) -> Awaited<E, Scalars> {
        let mut program = secret_program();
        let wires = dividend.wires.each_ref().map(|wire| evaluate_on(&mut program, wire, &grid.domain));
        let [a, b, _] = wires;
        let product = program.mul(a, b);
        let qm = program.resident(&selectors[0]);
        let mut gate = program.mul(product, qm);
        for (wire, selector) in wires.into_iter().zip(&selectors[1..]) {
            let selector = program.resident(selector);
            let term = program.mul(wire, selector);
            gate = program.add(gate, term);
        }

        let [own, permuted] = grid.permutation_products(&mut program, wires, [dividend.beta, dividend.gamma]);
        let z = evaluate_on(&mut program, dividend.z, &grid.domain);
        let own = program.mul(own, z);
        let z_next = program.rotate_left(z, grid.domain.size() / self.size());
        let permuted = program.mul(permuted, z_next);
        let copies = program.sub(own, permuted);
        let copies = program.scale(copies, dividend.alpha);

        let values = program.add(gate, copies);
        let residue = program.ntt(values, &grid.domain, Direction::Inverse);
        Awaited::start(host, program, residue)
    }

    /// Computes t₃, from the top down. The gate is of too low a degree to reach it, and so are βX and γ
    /// in a domain of eight rows or more.
    fn top(&self, Dividend { wires, z, beta, alpha, .. }: &Dividend<E>) -> Top<E::Fr> {
        let n = self.size();
        let omega = self.parts().omega;
        let mut own: Top<E::Fr> = from_fn(|k| z[n + 2 - k]);
        let mut permuted: Top<E::Fr> = from_fn(|k| own[k] * omega.pow([(n + 2 - k) as u64]));
        for (wire, sigma) in wires.iter().zip(&self.polynomials[FIRST_SIGMA..]) {
            let sigma = |index: usize| sigma.get(index).copied().unwrap_or_default();
            own = top_of_product(own, from_fn(|k| wire[n + 1 - k]));
            permuted = top_of_product(permuted, from_fn(|k| wire[n + 1 - k] + *beta * sigma(n + 1 - k)));
        }
        from_fn(|k| *alpha * (own[k] - permuted[k]))
    }

    /// Computes t in three parts of n, n and n + 6 coefficients, each padded to the last length.
    pub(super) fn quotient(
        &self,
        host: &Host,
        dividend: &Dividend<E>,
        report: &mut Report,
    ) -> Result<[Vec<E::Fr>; 3]> {
        let [short, long] = self.cosets.each_ref().map(|coset| self.start_residue(host, coset, dividend));
        let q = polynomial::divide(host, dividend.z.to_vec(), E::Fr::ONE)?;
        let u = short.values(report)?;
        let v = long.values(report)?;

        let n = self.size();
        let half = E::Fr::from(2u64).invert_vartime();
        let quarter = half.square();
        let for_q = dividend.alpha.square() * E::Fr::from(n as u64).invert_vartime();
        let constants = &self.polynomials[CONSTANTS][..];
        let len = host.cores.chunk_len(n);
        let mut parts = [(); 3].map(|()| vec![E::Fr::ZERO; n + EXTRA_COEFFICIENTS]);
        let [low, middle, high] = parts.each_mut().map(|part| part[..n].chunks_mut(len));
        let chunks = low.zip(middle).zip(high).enumerate();
        host.cores.map(&host.cancel, chunks, |(chunk, ((low, middle), high))| {
            for (i, ((t0, t1), t2)) in (chunk * len..).zip(low.iter_mut().zip(middle).zip(high)) {
                let r = constants[i] + dividend.public[i];
                *t1 = -(v[n + i] + v[i] + r) * half;
                *t2 = -(u[i] + v[n + i].double() + r) * quarter;
                *t0 = *t2 + *t1 + v[n + i] + for_q * q[i];
            }
        })?;
        for (i, t3) in self.top(dividend).into_iter().rev().enumerate() {
            for part in &mut parts {
                part[i] += t3;
            }
            parts[1][i] += for_q * q[n + i];
            parts[2][n + i] = t3;
        }
        Ok(parts)
    }
}
