//! Just enough of a prepared powers-of-tau file for `snarkjs plonk setup`.

use std::iter::successors;
use std::path::Path;

use anyhow::{Result, ensure};
use ark_ec::scalar_mul::{BatchMulPreprocessing, ScalarMul};
use ark_ec::{AffineRepr, PrimeGroup};
use ark_ff::{Field, UniformRand};
use rand::Rng;

use crate::container::{Section, Writer};
use crate::curve::Curve;
use crate::zkey::lagrange_basis;

/// Blinding raises the degree of the quotient's last part to n + 5.
const SPARE_POWERS: usize = 6;

/// Fit only for a circuit of exactly 2^log_n rows, and only for tests: τ is known.
pub fn write<E: Curve>(path: &Path, log_n: usize, rng: &mut impl Rng) -> Result<()> {
    ensure!(log_n <= 26, "log_n must be at most 26");
    let n = 1 << log_n;
    let one = E::ScalarField::ONE;
    let tau = E::ScalarField::rand(rng);
    let powers: Vec<_> = successors(Some(one), |x| Some(*x * tau)).take(n + SPARE_POWERS).collect();
    let g1 = BatchMulPreprocessing::new(E::G1::generator(), 2 * n);

    // The bases of all smaller domains come first. Nothing reads them.
    let mut bases = Section::default();
    bases.points(&vec![E::G1Affine::zero(); n - 1]).points(&g1.batch_mul(&lagrange_basis(n, tau)));

    let mut file = Writer::create(path, b"ptau", 1, 4)?;
    file.section(1, Section::default().modulus::<E::BaseField>().u32(log_n).u32(log_n))?;
    file.section(2, Section::default().points(&g1.batch_mul(&powers)))?;
    file.section(3, Section::default().points(&E::G2::generator().batch_mul(&[one, tau])))?;
    file.section(12, &bases)
}
