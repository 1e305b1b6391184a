//! Montgomery multiplication with MULX, ADCX and ADOX, which keep two carry chains in flight.
#![allow(unsafe_code)]

use std::arch::asm;

use ark_ff::MontConfig;

use super::{
    backend::Backend,
    blst_words::BlstWords,
    prime::times_beta,
    words::{Multiplier, Words, reduce_once},
};

/// The backend of one lane, for CPUs with ADX and BMI2.
#[derive(Clone, Copy)]
pub struct Adx;

impl Backend for Adx {
    type Fp256<P: MontConfig<4>> = Words<P, Self, 4>;
    type Fp384<P: MontConfig<6>> = Words<P, Self, 6>;
    type Bls12_381Fq = BlstWords<Self>;
    type Single = Self;

    #[inline(always)]
    fn enter<R>(work: impl FnOnce() -> R) -> R {
        work()
    }
}

/// N + 1 limbs, lowest first, in an array that fits both sizes.
type Sum = [u64; 7];

/// The assembly that adds `word`·`factor` to `sum`. The sum must fit its limbs. Each triple is a byte offset in
/// `factor`, and the two limbs that the product there is added to.
macro_rules! add_product {
    ($sum:ident, $word:ident, $factor:ident, [$($t:ident = $i:literal),*], $(($offset:literal, $low:ident, $high:ident)),*; $top:ident) => {
        asm!(
            "xor {low:e}, {low:e}",
            $(
                concat!("mulx {high}, {low}, [{factor} + ", $offset, "]"),
                concat!("adox {", stringify!($low), "}, {low}"),
                concat!("adcx {", stringify!($high), "}, {high}"),
            )*
            concat!("adox {", stringify!($top), "}, {zero}"),
            $($t = inout(reg) $sum[$i],)*
            factor = in(reg) $factor,
            zero = in(reg) 0u64,
            low = out(reg) _,
            high = out(reg) _,
            in("rdx") $word,
            options(pure, readonly, nostack),
        )
    };
}

/// sum + word·factor, with the low halves of the products on one carry chain and the high on the other.
#[inline(always)]
fn add_product<const N: usize>(mut sum: Sum, word: u64, factor: &[u64; N]) -> Sum {
    const { assert!(N == 4 || N == 6) };
    // SAFETY: `Adx` is reached only on a CPU with ADX and BMI2. Either block reads the N limbs of
    // `factor`, and writes only its operands.
    unsafe {
        if N == 4 {
            add_product!(
                sum, word, factor, [t0 = 0, t1 = 1, t2 = 2, t3 = 3, t4 = 4],
                (0, t0, t1), (8, t1, t2), (16, t2, t3), (24, t3, t4); t4
            );
        } else {
            add_product!(
                sum, word, factor, [t0 = 0, t1 = 1, t2 = 2, t3 = 3, t4 = 4, t5 = 5, t6 = 6],
                (0, t0, t1), (8, t1, t2), (16, t2, t3), (24, t3, t4), (32, t4, t5), (40, t5, t6); t6
            );
        }
    }
    sum
}

/// See [`Multiplier::dot`].
#[inline(always)]
fn dot<P: MontConfig<N>, const N: usize, const K: usize>(pairs: [(&[u64; N], &[u64; N]); K]) -> [u64; N] {
    debug_assert!(P::MODULUS.0[N - 1] < u64::MAX / (K as u64 + 1));
    let mut sum = Sum::default();
    unrolled!(i < N => {
        for (a, b) in pairs {
            sum = add_product(sum, b[i], a);
        }
        sum = add_product(sum, sum[0].wrapping_mul(P::INV), const { &P::MODULUS.0 });
        // The lowest limb is now zero, and becomes the new top.
        let lowest = sum[0];
        sum = [sum[1], sum[2], sum[3], sum[4], sum[5], sum[6], 0];
        sum[N] = lowest;
    });
    reduce_once::<P, N>(std::array::from_fn(|i| sum[i]))
}

impl<P: MontConfig<N>, const N: usize> Multiplier<P, N> for Adx {
    #[inline(always)]
    fn mul(a: &[u64; N], b: &[u64; N]) -> [u64; N] {
        dot::<P, N, 1>([(a, b)])
    }

    #[inline(always)]
    fn dot<const K: usize>(pairs: [(&[u64; N], &[u64; N]); K]) -> [u64; N] {
        dot::<P, N, K>(pairs)
    }

    /// Four products and two reductions cost as much as Karatsuba's three of each, and need none of
    /// its five additions.
    #[inline(always)]
    fn mul_quadratic<const BETA: u8>(
        [a0, a1]: [Words<P, Self, N>; 2],
        [b0, b1]: [Words<P, Self, N>; 2],
    ) -> [Words<P, Self, N>; 2] {
        let twisted = times_beta::<_, BETA>(b1).negated_unreduced();
        [
            Words::new(dot::<P, N, 2>([(&a0.0, &b0.0), (&a1.0, &twisted)])),
            Words::new(dot::<P, N, 2>([(&a0.0, &b1.0), (&a1.0, &b0.0)])),
        ]
    }
}
