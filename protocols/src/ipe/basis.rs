//! The secret matrix B = L·D·U, whose rows are drawn from a seed when they are needed.
//!
//! L and U are triangular with ones on the diagonal, and D is diagonal. All but a share of about n/r of the
//! invertible matrices have exactly one such form, so B is as good as uniform. A product with B or B* then takes
//! n² steps and room for a few rows, with no pivot to choose and nothing to invert.

use proverd_algebra::Secret;
use proverd_engine::{Cancel, Cancelled};
use sha3::{
    Shake256,
    digest::{ExtendableOutput, Update, XofReader},
};
use zeroize::Zeroizing;

use crate::{bls::side::Fr, formats::ipe_file::SEED_BYTES};

/// Secret scalars, which are wiped when they are dropped.
pub type Vector = Zeroizing<Vec<Fr>>;

/// A factor of B, with the letter that names its rows' streams.
#[derive(Clone, Copy)]
#[repr(u8)]
enum Factor {
    L = b'L',
    D = b'D',
    U = b'U',
}

/// The matrix B. All arithmetic on it takes constant time.
pub struct Basis<'a> {
    seed: &'a [u8; SEED_BYTES],
    len: usize,
}

fn dot(row: impl Iterator<Item = Secret<Fr>>, values: &[Fr]) -> Secret<Fr> {
    values.iter().zip(row).fold(Secret::default(), |sum, (&value, entry)| sum + entry * Secret(value))
}

fn add_multiple(sums: &mut [Fr], factor: Fr, row: impl Iterator<Item = Secret<Fr>>) {
    for (sum, entry) in sums.iter_mut().zip(row) {
        *sum = (Secret(*sum) + Secret(factor) * entry).0;
    }
}

impl<'a> Basis<'a> {
    /// Returns the matrix of `len` rows and columns that a seed stands for.
    pub fn new(seed: &'a [u8; SEED_BYTES], len: usize) -> Self {
        Self { seed, len }
    }

    /// Draws the free entries of a row, from the left.
    ///
    /// Stored keys depend on this, and docs/encryption.md specifies it. Its time shows only the draws that are
    /// thrown away.
    fn row(&self, matrix: Factor, index: usize) -> impl Iterator<Item = Secret<Fr>> {
        let named = Shake256::default().chain("proverd-ipe-v1").chain(self.seed).chain([matrix as u8]);
        let mut stream = named.chain((index as u32).to_be_bytes()).finalize_xof();
        let draw = move || {
            let mut bytes = [0; 32];
            stream.read(&mut bytes);
            bytes[31] &= 0x7f;
            Secret::from_le(&bytes).filter(|entry| !entry.is_zero())
        };
        std::iter::repeat_with(draw).flatten()
    }

    fn diagonal(&self) -> impl Iterator<Item = Secret<Fr>> {
        self.row(Factor::D, 0).take(self.len)
    }

    /// Computes det B, which is that of D.
    pub fn determinant(&self) -> Secret<Fr> {
        self.diagonal().fold(Secret::from_signed(1), |product, entry| product * entry)
    }

    /// Computes x·B.
    pub fn times(&self, cancel: &Cancel, x: &Vector) -> Result<Vector, Cancelled> {
        let mut product = x.clone();
        // In these orders, entry i has not been added to when its turn comes.
        for i in 0..self.len {
            cancel.check()?;
            let factor = product[i];
            add_multiple(&mut product[..i], factor, self.row(Factor::L, i));
        }
        for (value, entry) in product.iter_mut().zip(self.diagonal()) {
            *value = (Secret(*value) * entry).0;
        }
        for i in (0..self.len).rev() {
            cancel.check()?;
            let factor = product[i];
            add_multiple(&mut product[i + 1..], factor, self.row(Factor::U, i));
        }
        Ok(product)
    }

    /// Computes y·B*, which as a column is U⁻¹·(det B·D⁻¹)·L⁻¹·y.
    pub fn dual_times(&self, cancel: &Cancel, y: &Vector) -> Result<Vector, Cancelled> {
        let mut product = y.clone();
        for i in 0..self.len {
            cancel.check()?;
            product[i] = (Secret(product[i]) - dot(self.row(Factor::L, i), &product[..i])).0;
        }
        // det B / Dᵢ is the product of the entries of D before i and of those after it.
        let diagonal: Vector = Zeroizing::new(self.diagonal().map(|entry| entry.0).collect());
        let mut before = Secret::from_signed(1);
        let mut after = Secret::from_signed(1);
        for (i, j) in (0..self.len).zip((0..self.len).rev()) {
            product[i] = (Secret(product[i]) * before).0;
            product[j] = (Secret(product[j]) * after).0;
            before = before * Secret(diagonal[i]);
            after = after * Secret(diagonal[j]);
        }
        for i in (0..self.len).rev() {
            cancel.check()?;
            product[i] = (Secret(product[i]) - dot(self.row(Factor::U, i), &product[i + 1..])).0;
        }
        Ok(product)
    }
}
