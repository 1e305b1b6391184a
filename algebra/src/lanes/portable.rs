//! The backend of one lane that runs on any CPU.

use ark_ff::MontConfig;

use super::{
    backend::Backend,
    blst_words::BlstWords,
    words::{Multiplier, Words, reduce_once},
};

/// The backend in plain Rust.
#[derive(Clone, Copy)]
pub struct Portable;

impl<P: MontConfig<N>, const N: usize> Multiplier<P, N> for Portable {
    /// Interleaved Montgomery multiplication. After each round t < 2p < R, so the two carries that
    /// form its top limb cannot overflow.
    #[inline(always)]
    fn mul(a: &[u64; N], b: &[u64; N]) -> [u64; N] {
        let mut t = [0; N];
        for &word in b {
            let (low, mut product_carry) = a[0].carrying_mul_add(word, t[0], 0);
            let m = low.wrapping_mul(P::INV);
            let (_, mut reduction_carry) = m.carrying_mul_add(P::MODULUS.0[0], low, 0);
            for j in 1..N {
                let sum;
                (sum, product_carry) = a[j].carrying_mul_add(word, t[j], product_carry);
                (t[j - 1], reduction_carry) = m.carrying_mul_add(P::MODULUS.0[j], sum, reduction_carry);
            }
            t[N - 1] = product_carry + reduction_carry;
        }
        reduce_once::<P, N>(t)
    }

    #[inline(always)]
    fn dot<const K: usize>(pairs: [(&[u64; N], &[u64; N]); K]) -> [u64; N] {
        let mut t = [0; N];
        let add_product = |t: &mut [u64; N], word: u64, factor: &[u64; N]| {
            let mut carry = 0;
            for j in 0..N {
                (t[j], carry) = factor[j].carrying_mul_add(word, t[j], carry);
            }
            carry
        };
        for i in 0..N {
            let mut top: u64 = pairs.iter().map(|(a, b)| add_product(&mut t, b[i], a)).sum();
            let m = t[0].wrapping_mul(P::INV);
            top += add_product(&mut t, m, &P::MODULUS.0);
            t = std::array::from_fn(|j| if j + 1 < N { t[j + 1] } else { top });
        }
        reduce_once::<P, N>(t)
    }
}

impl Backend for Portable {
    type Fp256<P: MontConfig<4>> = Words<P, Self, 4>;
    type Fp384<P: MontConfig<6>> = Words<P, Self, 6>;
    type Bls12_381Fq = BlstWords<Self>;
    type Single = Self;

    #[inline(always)]
    fn enter<R>(work: impl FnOnce() -> R) -> R {
        work()
    }
}
