//! A proving key, with all that depends on it alone computed once.

use std::array::from_fn;

use ark_ec::AffineRepr;
use ark_ff::AdditiveGroup;
use proverd_algebra::{G1, PairingCurve};
use proverd_engine::{InG1, Report, Vector};

use super::{
    grid::{Grid, Points, Values, values_on},
    layout::{CONSTANTS, EXTRA_COEFFICIENTS, FIRST_SIGMA},
    polynomial,
    snarkjs::SnarkjsKey,
    verify::KeyParts,
    wiring::Wiring,
};
use crate::{
    Host, Result,
    proving::{Awaited, secret_program},
};

/// A proving key in snarkjs's dialect. Its points are on the curve.
pub(crate) struct ProvingKey<E: PairingCurve> {
    /// The number of values in a witness.
    pub(super) wires: u32,
    pub(super) verifying: SnarkjsKey<E>,
    pub(super) wiring: Wiring<E::Fr>,
    /// The coefficients of the selectors, and of σ₁, σ₂ and σ₃.
    pub(super) polynomials: [Values<E>; 8],
    /// τⁱ·G.
    pub(super) powers: Vector<E, InG1>,
    /// The roots of Xⁿ − 1, which stand for the rows.
    pub(super) rows: Grid<E>,
    /// The roots of Xⁿ + 1 and of X²ⁿ + 1.
    pub(super) cosets: [Coset<E>; 2],
}

/// A set of points on which the quotient is computed.
pub(super) struct Coset<E: PairingCurve> {
    pub grid: Grid<E>,
    /// The values of Qm, Ql, Qr and Qo.
    pub selectors: Vec<Values<E>>,
}

impl<E: PairingCurve> ProvingKey<E> {
    /// Makes a key from its stored parts, and evaluates its polynomials wherever proofs need them.
    pub fn new(
        host: &Host,
        wires: u32,
        verifying: SnarkjsKey<E>,
        wiring: Wiring<E::Fr>,
        polynomials: [Values<E>; 8],
        powers: Vec<G1<E>>,
    ) -> Result<Self> {
        let n = verifying.parts().rows as usize;
        let shifts = verifying.parts().shifts;
        let sigmas = &polynomials[FIRST_SIGMA..];
        let coset = |size| -> Result<_> {
            let grid = Grid::new(host, size, Points::OddCoset, sigmas, shifts)?;
            let selectors = values_on(host, &polynomials[..CONSTANTS], &grid.domain)?;
            Ok(Coset { grid, selectors })
        };
        let rows = Grid::new(host, n, Points::Plain, sigmas, shifts)?;
        let cosets = [coset(n)?, coset(2 * n)?];
        Ok(Self { wires, verifying, wiring, polynomials, powers: Vector::new(powers), rows, cosets })
    }

    /// A key with no gates whose points are all generators.
    pub(super) fn blank(host: &Host, rows: u32, wires: u32) -> Result<Self> {
        let g = G1::<E>::generator();
        let shifts = [2u64, 3].map(E::Fr::from);
        let verifying = SnarkjsKey::new(rows.into(), 0, shifts, [g; 8], AffineRepr::generator())?;
        let wiring = Wiring { additions: Vec::new(), columns: Default::default() };
        let polynomials = from_fn(|_| Vector::new(vec![E::Fr::ZERO; rows as usize]));
        let powers = vec![g; rows as usize + EXTRA_COEFFICIENTS];
        Self::new(host, wires, verifying, wiring, polynomials, powers)
    }

    /// The contents of the verifying key.
    pub(super) fn parts(&self) -> &KeyParts<E> {
        self.verifying.parts()
    }

    /// The number of rows, n.
    pub(super) fn size(&self) -> usize {
        self.parts().rows as usize
    }

    /// The public signals among the values of a witness.
    pub fn public_signals<'a>(&self, witness: &'a [E::Fr]) -> &'a [E::Fr] {
        &witness[1..=self.parts().public_signals as usize]
    }

    /// Commits to each polynomial. All sums start before any is awaited.
    pub(super) fn commit<const N: usize>(
        &self,
        host: &Host,
        polynomials: [&Values<E>; N],
        report: &mut Report,
    ) -> Result<[G1<E>; N]> {
        let sums = polynomials.map(|coefficients| Awaited::msm(host, &self.powers, coefficients));
        let mut points = [G1::<E>::default(); N];
        for (point, sum) in points.iter_mut().zip(sums) {
            *point = sum.point(report)?;
        }
        Ok(points)
    }

    /// Computes z at each row, and its product over all rows, which is 1 if the copies of each wire agree.
    pub(super) fn grand_product(
        &self,
        host: &Host,
        columns: [Vec<E::Fr>; 3],
        beta_and_gamma: [E::Fr; 2],
        report: &mut Report,
    ) -> Result<(Vec<E::Fr>, E::Fr)> {
        let mut program = secret_program();
        let wires = columns.map(|values| program.input(values));
        let products = self.rows.permutation_products(&mut program, wires, beta_and_gamma);
        let [own, permuted] = products.map(|product| program.output(product));
        let mut outcome = host.engine.submit(program.finish(), &host.cancel).wait()?;
        let scanned = polynomial::running_quotient(host, own.take(&mut outcome), permuted.read(&outcome))?;
        report.merge(outcome.report);
        Ok(scanned)
    }
}
