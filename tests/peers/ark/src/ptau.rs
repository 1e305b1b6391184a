//! Just enough of a prepared powers-of-tau file for `snarkjs plonk setup`.

use std::iter::successors;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use ark_ec::scalar_mul::{BatchMulPreprocessing, ScalarMul};
use ark_ec::{AffineRepr, PrimeGroup};
use ark_ff::{Field, PrimeField, UniformRand};
use ark_poly::{EvaluationDomain, Radix2EvaluationDomain};
use rand::Rng;

use crate::binary::Output;
use crate::points::Curve;

/// Blinding raises the degree of the quotient's last part to n + 5.
const SPARE_POWERS: usize = 6;
/// snarkjs derives its roots of unity from the least non-square, which is 5 on both curves.
const NON_SQUARE: u64 = 5;

/// Fit only for a circuit of exactly 2^log_n rows, and only for tests: τ is known.
pub fn write<E: Curve>(path: &Path, log_n: usize, rng: &mut impl Rng) -> Result<()> {
    ensure!(log_n <= 26, "log_n must be at most 26");
    let n = 1 << log_n;
    let one = E::ScalarField::ONE;
    let tau = E::ScalarField::rand(rng);
    let powers: Vec<_> = successors(Some(one), |x| Some(*x * tau)).take(n + SPARE_POWERS).collect();
    let g1 = BatchMulPreprocessing::new(E::G1::generator(), 2 * n);
    let lagrange = lagrange_at(log_n, tau).context("the field has no domain of this size")?;

    let mut file = Output::create(path)?;
    file.preamble("ptau", 1, 4)?;
    file.section(1, |header| {
        header.field::<E::BaseField>()?;
        header.u32(log_n)?; // of this file
        header.u32(log_n) // of the ceremony
    })?;
    file.section(2, |section| section.points(&g1.batch_mul(&powers)))?;
    file.section(3, |section| section.points(&E::G2::generator().batch_mul(&[one, tau])))?;
    file.section(12, |bases| {
        // The bases of all smaller domains come first. Nothing reads them.
        bases.points(&vec![E::G1Affine::zero(); n - 1])?;
        bases.points(&g1.batch_mul(&lagrange))
    })?;
    file.finish()
}

/// Evaluates the Lagrange polynomials of snarkjs's domain of 2^log_n points.
fn lagrange_at<F: PrimeField>(log_n: usize, tau: F) -> Option<Vec<F>> {
    // The shift drops the lowest bit of the modulus r, and so gives (r - 1) / n.
    let root = F::from(NON_SQUARE).pow(F::MODULUS >> u32::try_from(log_n).ok()?);
    let domain = Radix2EvaluationDomain {
        group_gen: root,
        group_gen_inv: root.inverse()?,
        ..Radix2EvaluationDomain::new(1 << log_n)?
    };
    Some(domain.evaluate_all_lagrange_coefficients(tau))
}
