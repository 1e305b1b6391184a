//! Eight lanes of 52-bit limbs, multiplied with AVX-512 IFMA.
//!
//! An element of N words takes L limbs: five for 256 bits and eight for 384. L rounds of reduction
//! divide by 2^(52·L), which is 2^s times arkworks' R for s = 4 or 32. One factor is therefore
//! shifted left by s bits, and both kinds of limbs hold the same Montgomery form.
//!
//! Between operations every limb is below 2^52 and the value is below p. Inside a product, a limb
//! gathers at most 6·L halves of 52 bits, far below 2^63.
#![allow(unsafe_code)]

use std::{
    arch::x86_64::*,
    marker::PhantomData,
    ops::{Add, Mul, Neg, Sub},
};

use ark_ff::{BigInt, Fp, MontBackend, MontConfig};

use super::{
    adx::Adx,
    backend::Backend,
    prime::{PrimeLanes, times_beta},
    traits::{Lanes, Mask},
};

const LIMB_MASK: u64 = (1 << 52) - 1;

/// The backend of eight lanes, for CPUs with AVX-512 IFMA.
#[derive(Clone, Copy)]
pub struct Ifma;

impl Backend for Ifma {
    type Fp256<P: MontConfig<4>> = Limbs<P, 4, 5>;
    type Fp384<P: MontConfig<6>> = Limbs<P, 6, 8>;
    type Bls12_381Fq = Limbs<ark_bls12_381::FqConfig, 6, 8>;
    type Single = Adx;

    #[inline(always)]
    fn enter<R>(work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx512f,avx512ifma,bmi2")]
        fn with_features<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: `Ifma` is reached only on a CPU with these features.
        unsafe { with_features(work) }
    }
}

/// One field element in each of eight lanes, as its limbs, lowest first.
pub struct Limbs<P, const N: usize, const L: usize>([__m512i; L], PhantomData<fn() -> P>);

impl<P, const N: usize, const L: usize> Clone for Limbs<P, N, L> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P, const N: usize, const L: usize> Copy for Limbs<P, N, L> {}

/// Runs AVX-512 intrinsics that touch no memory.
macro_rules! simd {
    ($($body:tt)*) => {
        // SAFETY: this module's code is reached only on a CPU with AVX-512F and IFMA.
        unsafe { $($body)* }
    };
}

#[inline(always)]
fn broadcast(word: u64) -> __m512i {
    simd!(_mm512_set1_epi64(word as i64))
}

#[inline(always)]
fn shift_left(value: __m512i, bits: usize) -> __m512i {
    simd!(_mm512_sllv_epi64(value, broadcast(bits as u64)))
}

#[inline(always)]
fn shift_right(value: __m512i, bits: usize) -> __m512i {
    simd!(_mm512_srlv_epi64(value, broadcast(bits as u64)))
}

/// Exchanges rows and columns of an 8×8 matrix of words. Unused rows of the result cost nothing.
#[inline(always)]
fn transpose(r: [__m512i; 8]) -> [__m512i; 8] {
    simd! {
        let mut a = r;
        let mut b = r;
        let mut c = r;
        unrolled!(i < 4 => {
            a[i] = _mm512_unpacklo_epi64(r[2 * i], r[2 * i + 1]);
            a[i + 4] = _mm512_unpackhi_epi64(r[2 * i], r[2 * i + 1]);
        });
        unrolled!(i < 4 => {
            b[i] = _mm512_shuffle_i64x2::<0x88>(a[2 * i], a[2 * i + 1]);
            b[i + 4] = _mm512_shuffle_i64x2::<0xdd>(a[2 * i], a[2 * i + 1]);
        });
        unrolled!(i < 4 => {
            c[i] = _mm512_shuffle_i64x2::<0x88>(b[2 * i], b[2 * i + 1]);
            c[i + 4] = _mm512_shuffle_i64x2::<0xdd>(b[2 * i], b[2 * i + 1]);
        });
        c
    }
}

impl<P: MontConfig<N>, const N: usize, const L: usize> Limbs<P, N, L> {
    /// The limbs of p.
    const MODULUS: [u64; L] = {
        assert!(P::MODULUS.0[N - 1] < 1 << 63 && 52 * L > 64 * N && 52 * (L - 1) < 64 * N);
        let mut limbs = [0; L];
        let mut bit = 0;
        while bit < 64 * N {
            limbs[bit / 52] |= (P::MODULUS.0[bit / 64] >> (bit % 64) & 1) << (bit % 52);
            bit += 1;
        }
        limbs
    };

    #[inline(always)]
    fn zero() -> Self {
        Self([broadcast(0); L], PhantomData)
    }

    /// Moves signed carries upwards. The top limb keeps the sign of the whole.
    #[inline(always)]
    fn carry(mut t: [__m512i; L]) -> [__m512i; L] {
        simd! {
            unrolled!(i < L - 1 => {
                t[i + 1] = _mm512_add_epi64(t[i + 1], _mm512_srai_epi64::<52>(t[i]));
                t[i] = _mm512_and_si512(t[i], broadcast(LIMB_MASK));
            });
        }
        t
    }

    /// Takes −p ≤ t < p with loose limbs; returns t mod p.
    #[inline(always)]
    fn settle(t: [__m512i; L]) -> Self {
        simd! {
            let mut raised = t;
            unrolled!(i < L => {
                raised[i] = _mm512_add_epi64(t[i], broadcast(Self::MODULUS[i]));
            });
            // Two independent carry chains are shorter than one after the other.
            let t = Self::carry(t);
            let raised = Self::carry(raised);
            let negative = _mm512_cmplt_epi64_mask(t[L - 1], broadcast(0));
            Self::select(negative.into(), Self(raised, PhantomData), Self(t, PhantomData))
        }
    }

    /// Takes 0 ≤ t < 2p with loose limbs; returns t mod p.
    #[inline(always)]
    fn reduce_once(mut t: [__m512i; L]) -> Self {
        simd! {
            unrolled!(i < L => {
                t[i] = _mm512_sub_epi64(t[i], broadcast(Self::MODULUS[i]));
            });
        }
        Self::settle(t)
    }

    /// The value times 2^s. Bits above the 52nd are left in the limbs, since IFMA ignores them.
    #[inline(always)]
    fn scaled(self) -> [__m512i; L] {
        let shift = 52 * L - 64 * N;
        let mut scaled = self.0;
        scaled[0] = shift_left(self.0[0], shift);
        simd! {
            unrolled!(i < L - 1 => {
                scaled[i + 1] = _mm512_or_si512(shift_left(self.0[i + 1], shift), shift_right(self.0[i], 52 - shift));
            });
        }
        scaled
    }

    /// Σ a·b / R mod p over K ≤ 2 pairs, with one reduction. Each `a` is already scaled. The sum
    /// before the last subtraction is below K·p²/R + p, which is below 2p because 2p < R.
    #[inline(always)]
    fn dot<const K: usize>(pairs: [(&[__m512i; L], &[__m512i; L]); K]) -> Self {
        const { assert!(K <= 2) };
        simd! {
            let mut t = [broadcast(0); 16];
            unrolled!(i < L => {
                for (a, b) in pairs {
                    unrolled!(j < L => {
                        t[i + j] = _mm512_madd52lo_epu64(t[i + j], a[i], b[j]);
                        t[i + j + 1] = _mm512_madd52hi_epu64(t[i + j + 1], a[i], b[j]);
                    });
                }
            });
            unrolled!(i < L => {
                let m = _mm512_madd52lo_epu64(broadcast(0), t[i], broadcast(P::INV & LIMB_MASK));
                unrolled!(j < L => {
                    t[i + j] = _mm512_madd52lo_epu64(t[i + j], m, broadcast(Self::MODULUS[j]));
                    t[i + j + 1] = _mm512_madd52hi_epu64(t[i + j + 1], m, broadcast(Self::MODULUS[j]));
                });
                t[i + 1] = _mm512_add_epi64(t[i + 1], _mm512_srli_epi64::<52>(t[i]));
            });
            let mut high = [broadcast(0); L];
            high.copy_from_slice(&t[L..2 * L]);
            Self::reduce_once(high)
        }
    }
}

impl<P: MontConfig<N>, const N: usize, const L: usize> Add for Limbs<P, N, L> {
    type Output = Self;

    #[inline(always)]
    fn add(mut self, other: Self) -> Self {
        simd! {
            unrolled!(i < L => {
                self.0[i] = _mm512_add_epi64(self.0[i], other.0[i]);
            });
        }
        Self::reduce_once(self.0)
    }
}

impl<P: MontConfig<N>, const N: usize, const L: usize> Sub for Limbs<P, N, L> {
    type Output = Self;

    #[inline(always)]
    fn sub(mut self, other: Self) -> Self {
        simd! {
            unrolled!(i < L => {
                self.0[i] = _mm512_sub_epi64(self.0[i], other.0[i]);
            });
        }
        Self::settle(self.0)
    }
}

impl<P: MontConfig<N>, const N: usize, const L: usize> Neg for Limbs<P, N, L> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        let mut t = self.0;
        simd! {
            unrolled!(i < L => {
                t[i] = _mm512_sub_epi64(broadcast(Self::MODULUS[i]), t[i]);
            });
        }
        Self::select(self.is_zero(), self, Self(Self::carry(t), PhantomData))
    }
}

impl<P: MontConfig<N>, const N: usize, const L: usize> Mul for Limbs<P, N, L> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self::dot([(&self.scaled(), &other.0)])
    }
}

impl<P: MontConfig<N>, const N: usize, const L: usize> Lanes for Limbs<P, N, L> {
    type Field = Fp<MontBackend<P, N>, N>;
    type Twiddle = Self;
    const WIDTH: usize = 8;

    #[inline(always)]
    fn enter<R>(work: impl FnOnce() -> R) -> R {
        Ifma::enter(work)
    }

    #[inline(always)]
    fn gather<'a>(get: impl Fn(usize) -> &'a Self::Field) -> Self {
        let mut rows = [broadcast(0); 8];
        unrolled!(lane < 8 => {
            let words: &[u64; N] = &get(lane).0.0;
            // SAFETY: the CPU has AVX-512F, and either load reads only the N words.
            rows[lane] = unsafe {
                if N == 4 {
                    _mm512_zextsi256_si512(_mm256_loadu_si256(words.as_ptr().cast()))
                } else {
                    _mm512_maskz_loadu_epi64((1 << N) - 1, words.as_ptr().cast())
                }
            };
        });
        let words = transpose(rows);
        let mut limbs = Self::zero();
        simd! {
            unrolled!(i < L => {
                let index = 52 * i / 64;
                let shift = 52 * i % 64;
                let mut limb = shift_right(words[index], shift);
                if shift > 12 && index + 1 < N {
                    limb = _mm512_or_si512(limb, shift_left(words[index + 1], 64 - shift));
                }
                limbs.0[i] = _mm512_and_si512(limb, broadcast(LIMB_MASK));
            });
        }
        limbs
    }

    #[inline(always)]
    fn scatter(self, mut put: impl FnMut(usize, Self::Field)) {
        let mut words = [broadcast(0); 8];
        simd! {
            unrolled!(i < L => {
                let index = 52 * i / 64;
                let shift = 52 * i % 64;
                words[index] = _mm512_or_si512(words[index], shift_left(self.0[i], shift));
                if shift > 12 && index + 1 < N {
                    words[index + 1] = shift_right(self.0[i], 64 - shift);
                }
            });
        }
        // SAFETY: a vector is eight words, and every bit pattern is valid for both types.
        let rows = unsafe { std::mem::transmute::<[__m512i; 8], [[u64; 8]; 8]>(transpose(words)) };
        unrolled!(lane < 8 => {
            let mut element = [0; N];
            element.copy_from_slice(&rows[lane][..N]);
            put(lane, Fp::new_unchecked(BigInt(element)));
        });
    }

    #[inline(always)]
    fn is_zero(self) -> Mask {
        simd! {
            let mut bits = broadcast(0);
            unrolled!(i < L => {
                bits = _mm512_or_si512(bits, self.0[i]);
            });
            _mm512_testn_epi64_mask(bits, bits).into()
        }
    }

    #[inline(always)]
    fn select(mask: Mask, set: Self, mut clear: Self) -> Self {
        simd! {
            unrolled!(i < L => {
                clear.0[i] = _mm512_mask_blend_epi64(mask as u8, clear.0[i], set.0[i]);
            });
        }
        clear
    }
}

impl<P: MontConfig<N>, const N: usize, const L: usize> PrimeLanes for Limbs<P, N, L> {
    /// Four products and two reductions cost as much as Karatsuba's three of each, and need none of
    /// its five additions.
    #[inline(always)]
    fn mul_quadratic<const BETA: u8>(a: [Self; 2], b: [Self; 2]) -> [Self; 2] {
        #[target_feature(enable = "avx512f,avx512ifma")]
        #[inline(never)]
        fn dot<P: MontConfig<N>, const N: usize, const L: usize>(
            [a0, a1]: &[[__m512i; L]; 2],
            b0: &Limbs<P, N, L>,
            b1: &Limbs<P, N, L>,
        ) -> Limbs<P, N, L> {
            Limbs::dot([(a0, &b0.0), (a1, &b1.0)])
        }
        let scaled = [a[0].scaled(), a[1].scaled()];
        let twisted = -times_beta::<Self, BETA>(b[1]);
        simd!([dot(&scaled, &b[0], &twisted), dot(&scaled, &b[1], &b[0])])
    }
}
