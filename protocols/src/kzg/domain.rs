//! Polynomials by their values at the roots of unity, in the bit-reversed order of a blob.

use std::iter::successors;

use ark_ff::{AdditiveGroup, FftField, Field, batch_inversion};
use proverd_algebra::{PrimeLimbs, lanes::TunedField};

use super::encoding::{Fr, check_len};
use crate::{
    Refusal,
    points::{SCALAR_BYTES, scalar_out_of_range},
};

/// The roots of unity at which a blob holds a polynomial's values.
pub(super) struct Domain {
    /// The roots, in bit-reversed order.
    ///
    /// The first is 1, each at an odd index is the negative of the one before, and the first half are
    /// the roots of half the size.
    pub roots: Vec<Fr>,
    /// The inverses of the roots at even indices.
    inverses: Vec<Fr>,
}

/// A blob's values, each divided by Montgomery's R. That is what its bytes are without a conversion,
/// and a linear function of them is set right by one product.
pub(super) struct Blob(Vec<Fr>);

impl Blob {
    /// Returns the values themselves.
    pub fn values(&self) -> Vec<Fr> {
        self.0.iter().map(|&value| value * Fr::montgomery_radix()).collect()
    }
}

/// Permutes values by reversing the bits of their indices. The length must be a power of two, and at least 2.
pub(super) fn bit_reversed<T: Copy>(values: &[T]) -> Vec<T> {
    let unused_bits = usize::BITS - values.len().ilog2();
    (0..values.len()).map(|index| values[index.reverse_bits() >> unused_bits]).collect()
}

/// The first `count` powers of x, in bit-reversed order.
pub(super) fn bit_reversed_powers(x: Fr, count: usize) -> Vec<Fr> {
    let powers: Vec<_> = successors(Some(Fr::ONE), |power| Some(*power * x)).take(count).collect();
    bit_reversed(&powers)
}

impl Domain {
    /// Computes the `size` roots, for a power of two.
    pub fn new(size: usize) -> Self {
        // arkworks starts from 7, as the specs do.
        let root = Fr::get_root_of_unity(size as u64).expect("a setup's size is a small power of two");
        let roots = bit_reversed_powers(root, size);
        let inverses = bit_reversed_powers(root.invert_vartime(), size);
        Self { roots, inverses: inverses.into_iter().step_by(2).collect() }
    }

    /// Reads one big-endian scalar for each root.
    pub fn read_blob(&self, bytes: &[u8]) -> Result<Blob, Refusal> {
        check_len(bytes, "blob", SCALAR_BYTES * self.roots.len())?;
        let mut values = Vec::with_capacity(self.roots.len());
        let (words, _) = bytes.as_chunks::<SCALAR_BYTES>();
        for (index, mut word) in words.iter().copied().enumerate() {
            word.reverse();
            let out_of_range = || scalar_out_of_range("blob", format_args!("element {index} of the blob"));
            values.push(Fr::from_montgomery_le(&word).ok_or_else(out_of_range)?);
        }
        Ok(Blob(values))
    }

    /// Computes p(z), in two products for each value, and with no special case for a z in the domain.
    ///
    /// With p(X) = even(X²) + X·odd(X²), the neighbours a = p(x) and b = p(−x) give the value at x² of
    /// 2·(even + z·odd), which is (a + b) + (a − b)·z/x. That polynomial is 2·p(z) at z², and half as long.
    pub fn evaluate(&self, Blob(values): &Blob, mut z: Fr) -> Fr {
        let fold = |values: &[Fr], z: Fr| -> Vec<Fr> {
            let pairs = values.as_chunks().0.iter().zip(&self.inverses);
            pairs.map(|(&[a, b], inverse)| a + b + (a - b) * (z * inverse)).collect()
        };
        let mut folded = fold(values, z);
        while folded.len() > 1 {
            z.square_in_place();
            folded = fold(&folded, z);
        }
        folded[0] * Fr::montgomery_radix() * Fr::from(values.len() as u64).invert_vartime()
    }

    /// Computes the values of (p(X) − y) / (X − z), for y = p(z).
    pub fn quotient(&self, values: &[Fr], z: Fr, y: Fr) -> Vec<Fr> {
        let mut quotient: Vec<_> = self.roots.iter().map(|&root| root - z).collect();
        batch_inversion(&mut quotient);
        for (inverse, &value) in quotient.iter_mut().zip(values) {
            *inverse *= value - y;
        }
        // At z itself that is 0/0, so the value comes from the quotient's degree.
        if let Some(place) = self.roots.iter().position(|&root| root == z) {
            self.lower_degree(&mut quotient, place);
        }
        quotient
    }

    /// Sets one value so that the top coefficient, which is Σ p(x)·x over the size, becomes zero.
    pub fn lower_degree(&self, values: &mut [Fr], place: usize) {
        values[place] = Fr::ZERO;
        let others: Fr = values.iter().zip(&self.roots).map(|(&value, root)| value * root).sum();
        values[place] = -others * self.roots[place].invert_vartime();
    }
}
