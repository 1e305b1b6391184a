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

use crate::bls::side::Fr;

pub const SEED_BYTES: usize = 32;
pub type Vector = Zeroizing<Vec<Fr>>;

pub struct Basis<'a> {
    seed: &'a [u8; SEED_BYTES],
    len: usize,
}

fn dot(row: impl Iterator<Item = Secret<Fr>>, values: &[Fr]) -> Secret<Fr> {
    values.iter().zip(row).fold(Secret::default(), |sum, (&value, entry)| sum + entry * Secret(value))
}

fn add_multiple(sums: &mut [Fr], factor: Fr, row: impl Iterator<Item = Secret<Fr>>) {
    sums.iter_mut().zip(row).for_each(|(sum, entry)| *sum = (Secret(*sum) + Secret(factor) * entry).0);
}

impl<'a> Basis<'a> {
    pub fn new(seed: &'a [u8; SEED_BYTES], len: usize) -> Self {
        Self { seed, len }
    }

    /// The free entries of a row, from the left. Stored keys depend on this, and docs/encryption.md specifies it.
    /// Its time shows only the draws that are thrown away.
    fn row(&self, matrix: u8, index: usize) -> impl Iterator<Item = Secret<Fr>> {
        let named = Shake256::default().chain("proverd-ipe-v1").chain(self.seed).chain([matrix]);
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
        self.row(b'D', 0).take(self.len)
    }

    pub fn determinant(&self) -> Secret<Fr> {
        self.diagonal().fold(Secret::from_signed(1), |product, entry| product * entry)
    }

    /// x·B.
    pub fn times(&self, cancel: &Cancel, x: &Vector) -> Result<Vector, Cancelled> {
        let mut product = x.clone();
        // In these orders, entry i has not been added to when its turn comes.
        for i in 0..self.len {
            cancel.check()?;
            let factor = product[i];
            add_multiple(&mut product[..i], factor, self.row(b'L', i));
        }
        product
            .iter_mut()
            .zip(self.diagonal())
            .for_each(|(value, entry)| *value = (Secret(*value) * entry).0);
        for i in (0..self.len).rev() {
            cancel.check()?;
            let factor = product[i];
            add_multiple(&mut product[i + 1..], factor, self.row(b'U', i));
        }
        Ok(product)
    }

    /// y·B*, which as a column is U⁻¹·(det B·D⁻¹)·L⁻¹·y.
    pub fn dual_times(&self, cancel: &Cancel, y: &Vector) -> Result<Vector, Cancelled> {
        let mut product = y.clone();
        for i in 0..self.len {
            cancel.check()?;
            product[i] = (Secret(product[i]) - dot(self.row(b'L', i), &product[..i])).0;
        }
        // det B / Dᵢ is the product of the entries of D before i and of those after it.
        let diagonal: Vector = Zeroizing::new(self.diagonal().map(|entry| entry.0).collect());
        let (mut before, mut after) = (Secret::from_signed(1), Secret::from_signed(1));
        for (i, j) in (0..self.len).zip((0..self.len).rev()) {
            product[i] = (Secret(product[i]) * before).0;
            product[j] = (Secret(product[j]) * after).0;
            (before, after) = (before * Secret(diagonal[i]), after * Secret(diagonal[j]));
        }
        for i in (0..self.len).rev() {
            cancel.check()?;
            product[i] = (Secret(product[i]) - dot(self.row(b'U', i), &product[i + 1..])).0;
        }
        Ok(product)
    }
}
