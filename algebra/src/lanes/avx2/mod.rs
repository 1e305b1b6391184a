//! Eight lanes of 32-bit limbs, multiplied with AVX2.
//!
//! An element of N words takes L limbs of BITS bits: nine of 29 for 256 bits, and thirteen of 30 for
//! 384. Sums work on all eight lanes at once, and a [`product`] on four at a time.
//!
//! Between operations every limb is below 2^BITS, except in a lazy value, where it is below 3·2^BITS.
#![allow(unsafe_code)]

use std::{
    arch::x86_64::*,
    marker::PhantomData,
    ops::{Add, Mul, Neg, Sub},
};

use ark_ff::{BigInt, Fp, MontBackend, MontConfig};

use super::{
    Backend, Lanes, Mask, PrimeLanes,
    adx::Adx,
    quadratic::{self, complex_square, times_beta},
};

#[derive(Clone, Copy)]
pub struct Avx2;

impl Backend for Avx2 {
    type Fp256<P: MontConfig<4>> = Limbs<P, 4, 9, 29>;
    type Fp384<P: MontConfig<6>> = Limbs<P, 6, 13, 30>;
    type Bls12_381Fq = Self::Fp384<ark_bls12_381::FqConfig>;
    type Single = Adx;

    #[inline(always)]
    fn enter<R>(work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,bmi2")]
        fn with_features<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: `Avx2` is reached only on a CPU with these features.
        unsafe { with_features(work) }
    }
}

pub struct Limbs<P, const N: usize, const L: usize, const BITS: usize>([__m256i; L], PhantomData<fn() -> P>);

impl<P, const N: usize, const L: usize, const BITS: usize> Clone for Limbs<P, N, L, BITS> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P, const N: usize, const L: usize, const BITS: usize> Copy for Limbs<P, N, L, BITS> {}

/// Runs AVX2 intrinsics that touch no memory.
macro_rules! simd {
    ($($body:tt)*) => {
        // SAFETY: this module's code is reached only on a CPU with AVX2.
        unsafe { $($body)* }
    };
}

macro_rules! each_limb {
    ($i:ident < $count:expr => $body:block) => {
        unrolled!($i, $count, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12)
    };
}

// After the macros, which they use.
#[macro_use]
mod columns;
mod product;
mod reduce;
mod twiddle;

/// The limbs of eight values, lowest first.
type Row<const L: usize> = [__m256i; L];

/// An integer's limbs. It must fit them.
const fn split<const N: usize, const L: usize>(words: &[u64; N], bits: usize) -> [u32; L] {
    let mut limbs = [0; L];
    let mut i = 0;
    while i < L {
        let word = bits * i / 64;
        let next = if word + 1 < N { words[word + 1] } else { 0 };
        let pair = (next as u128) << 64 | words[word] as u128;
        limbs[i] = (pair >> (bits * i % 64)) as u32 & ((1 << bits) - 1);
        i += 1;
    }
    limbs
}

#[inline(always)]
fn broadcast(word: u32) -> __m256i {
    simd!(_mm256_set1_epi32(word as i32))
}

#[inline(always)]
fn shift_left(value: __m256i, bits: usize) -> __m256i {
    simd!(_mm256_sllv_epi32(value, broadcast(bits as u32)))
}

#[inline(always)]
fn shift_right(value: __m256i, bits: usize) -> __m256i {
    simd!(_mm256_srlv_epi32(value, broadcast(bits as u32)))
}

/// Exchanges rows and columns of the 4×4 matrix in each half of the vectors.
#[inline(always)]
fn transpose([a, b, c, d]: [__m256i; 4]) -> [__m256i; 4] {
    simd! {
        let (ab_low, ab_high) = (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
        let (cd_low, cd_high) = (_mm256_unpacklo_epi32(c, d), _mm256_unpackhi_epi32(c, d));
        [
            _mm256_unpacklo_epi64(ab_low, cd_low),
            _mm256_unpackhi_epi64(ab_low, cd_low),
            _mm256_unpacklo_epi64(ab_high, cd_high),
            _mm256_unpackhi_epi64(ab_high, cd_high),
        ]
    }
}

impl<P: MontConfig<N>, const N: usize, const L: usize, const BITS: usize> Limbs<P, N, L, BITS> {
    const MASK: u32 = (1 << BITS) - 1;

    const MODULUS: [u32; L] = {
        assert!(P::MODULUS.0[N - 1] < 1 << 63 && BITS * L > 64 * N && BITS * (L - 1) < 64 * N && BITS <= 30);
        split(&P::MODULUS.0, BITS)
    };

    /// The limbs of `factor`·p. The top one has the sign.
    const fn multiple(factor: i64) -> [i32; L] {
        let mut limbs = [0; L];
        let mut rest = 0;
        let mut i = 0;
        while i < L {
            rest += factor * Self::MODULUS[i] as i64;
            limbs[i] = if i + 1 < L { rest as i32 & Self::MASK as i32 } else { rest as i32 };
            rest >>= BITS;
            i += 1;
        }
        limbs
    }

    /// The limbs of 2p, where each has borrowed from the next, so that a carried limb can be taken from it.
    const BORROWED_DOUBLE: [u32; L] = {
        let double = Self::multiple(2);
        let mut limbs = [0; L];
        let mut i = 0;
        while i < L {
            let borrowed = if i + 1 < L { 1 << BITS } else { 0 };
            limbs[i] = double[i] as u32 + borrowed - (i > 0) as u32;
            i += 1;
        }
        limbs
    };

    #[inline(always)]
    fn zero() -> Self {
        Self([broadcast(0); L], PhantomData)
    }

    /// All ones in each lane that is zero.
    #[inline(always)]
    fn zero_lanes(&self) -> __m256i {
        simd! {
            let mut bits = broadcast(0);
            each_limb!(i < L => {
                bits = _mm256_or_si256(bits, self.0[i]);
            });
            _mm256_cmpeq_epi32(bits, broadcast(0))
        }
    }

    /// Moves signed carries upwards. The top limb keeps the sign of the whole.
    #[inline(always)]
    fn carry(mut t: [__m256i; L]) -> [__m256i; L] {
        simd! {
            each_limb!(i < L - 1 => {
                t[i + 1] = _mm256_add_epi32(t[i + 1], _mm256_srav_epi32(t[i], broadcast(BITS as u32)));
                t[i] = _mm256_and_si256(t[i], broadcast(Self::MASK));
            });
        }
        t
    }

    /// Takes −p ≤ t < p, as the limbs of a − b or of a + b − p; returns t mod p. With or without p, such a
    /// limb and its carry are at most 2·(2^BITS − 1) + 1 and at least −2^BITS, which fits 32 signed bits.
    #[inline(always)]
    fn settle(t: [__m256i; L]) -> Self {
        simd! {
            let (mut top, mut raised) = (t[0], t);
            each_limb!(i < L - 1 => {
                top = _mm256_add_epi32(t[i + 1], _mm256_srav_epi32(top, broadcast(BITS as u32)));
            });
            let negative = _mm256_srai_epi32::<31>(top);
            each_limb!(i < L => {
                raised[i] = _mm256_add_epi32(t[i], _mm256_and_si256(negative, broadcast(Self::MODULUS[i])));
            });
            Self(Self::carry(raised), PhantomData)
        }
    }

    /// `self` − `other` + `MULTIPLE`·p, which must not be negative.
    #[inline(always)]
    fn raised_sub<const MULTIPLE: i64>(&self, other: &Self) -> Self {
        let multiple = const { Self::multiple(MULTIPLE) };
        let mut raised = self.0;
        simd! {
            each_limb!(i < L => {
                raised[i] = _mm256_add_epi32(_mm256_sub_epi32(self.0[i], other.0[i]), _mm256_set1_epi32(multiple[i]));
            });
        }
        Self(Self::carry(raised), PhantomData)
    }

    #[inline(always)]
    fn unreduced_add(&self, other: &Self) -> Self {
        let mut sum = self.0;
        simd! {
            each_limb!(i < L => {
                sum[i] = _mm256_add_epi32(self.0[i], other.0[i]);
            });
        }
        Self(Self::carry(sum), PhantomData)
    }

    #[inline(always)]
    fn blend(mask: __m256i, set: [__m256i; L], mut clear: [__m256i; L]) -> Self {
        simd! {
            each_limb!(i < L => {
                clear[i] = _mm256_blendv_epi8(clear[i], set[i], mask);
            });
        }
        Self(clear, PhantomData)
    }
}

impl<P: MontConfig<N>, const N: usize, const L: usize, const BITS: usize> Add for Limbs<P, N, L, BITS> {
    type Output = Self;

    #[inline(always)]
    fn add(mut self, other: Self) -> Self {
        simd! {
            each_limb!(i < L => {
                self.0[i] = _mm256_sub_epi32(_mm256_add_epi32(self.0[i], other.0[i]), broadcast(Self::MODULUS[i]));
            });
        }
        Self::settle(self.0)
    }
}

impl<P: MontConfig<N>, const N: usize, const L: usize, const BITS: usize> Sub for Limbs<P, N, L, BITS> {
    type Output = Self;

    #[inline(always)]
    fn sub(mut self, other: Self) -> Self {
        simd! {
            each_limb!(i < L => {
                self.0[i] = _mm256_sub_epi32(self.0[i], other.0[i]);
            });
        }
        Self::settle(self.0)
    }
}

impl<P: MontConfig<N>, const N: usize, const L: usize, const BITS: usize> Neg for Limbs<P, N, L, BITS> {
    type Output = Self;

    #[inline(always)]
    fn neg(mut self) -> Self {
        let is_zero = self.zero_lanes();
        simd! {
            each_limb!(i < L => {
                self.0[i] = _mm256_sub_epi32(_mm256_andnot_si256(is_zero, broadcast(Self::MODULUS[i])), self.0[i]);
            });
        }
        Self(Self::carry(self.0), PhantomData)
    }
}

impl<P: MontConfig<N>, const N: usize, const L: usize, const BITS: usize> Mul for Limbs<P, N, L, BITS> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        simd!(Self::product(&self, &other))
    }
}

impl<P: MontConfig<N>, const N: usize, const L: usize, const BITS: usize> Lanes for Limbs<P, N, L, BITS> {
    type Field = Fp<MontBackend<P, N>, N>;
    type Twiddle = twiddle::Table<L>;
    const WIDTH: usize = 8;

    #[inline(always)]
    fn enter<R>(work: impl FnOnce() -> R) -> R {
        Avx2::enter(work)
    }

    #[inline(always)]
    fn gather<'a>(get: impl Fn(usize) -> &'a Self::Field) -> Self {
        let mut rows = [[broadcast(0); 4]; 3];
        unrolled!(lane < 4 => {
            let (low, high): (&[u64; N], &[u64; N]) = (&get(lane).0.0, &get(lane + 4).0.0);
            unrolled!(part, N / 2, {
                // SAFETY: the CPU has AVX2, and each load reads two of the N words.
                rows[part][lane] = unsafe { _mm256_loadu2_m128i(high[2 * part..].as_ptr().cast(), low[2 * part..].as_ptr().cast()) };
            }, 0 1 2);
        });
        let (words, mut limbs) = ([transpose(rows[0]), transpose(rows[1]), transpose(rows[2])], Self::zero());
        let words = words.as_flattened();
        simd! {
            each_limb!(i < L => {
                let (index, shift) = (BITS * i / 32, BITS * i % 32);
                let mut limb = shift_right(words[index], shift);
                if shift + BITS > 32 && index + 1 < 2 * N {
                    limb = _mm256_or_si256(limb, shift_left(words[index + 1], 32 - shift));
                }
                limbs.0[i] = _mm256_and_si256(limb, broadcast(Self::MASK));
            });
        }
        limbs
    }

    #[inline(always)]
    fn scatter(self, mut put: impl FnMut(usize, Self::Field)) {
        let mut parts = [[broadcast(0); 4]; 3];
        let words = parts.as_flattened_mut();
        simd! {
            each_limb!(i < L => {
                let (index, shift) = (BITS * i / 32, BITS * i % 32);
                words[index] = _mm256_or_si256(words[index], shift_left(self.0[i], shift));
                if shift + BITS > 32 && index + 1 < 2 * N {
                    words[index + 1] = shift_right(self.0[i], 32 - shift);
                }
            });
        }
        let rows = [transpose(parts[0]), transpose(parts[1]), transpose(parts[2])];
        // SAFETY: a vector is four words, and every bit pattern is valid for both types.
        let rows = unsafe { std::mem::transmute::<[[__m256i; 4]; 3], [[[u64; 4]; 4]; 3]>(rows) };
        unrolled!(lane < 8 => {
            let mut element = [0; N];
            for word in 0..N {
                element[word] = rows[word / 2][lane % 4][lane / 4 * 2 + word % 2];
            }
            put(lane, Fp::new_unchecked(BigInt(element)));
        });
    }

    #[inline(always)]
    fn is_zero(self) -> Mask {
        simd!(_mm256_movemask_ps(_mm256_castsi256_ps(self.zero_lanes())) as Mask)
    }

    #[inline(always)]
    fn equals(&self, other: &Self) -> Mask {
        let mut differences = *self;
        simd! {
            each_limb!(i < L => {
                differences.0[i] = _mm256_xor_si256(self.0[i], other.0[i]);
            });
        }
        differences.is_zero()
    }

    #[inline(always)]
    fn may_equal(&self, other: &Self) -> bool {
        simd!(_mm256_movemask_epi8(_mm256_cmpeq_epi32(self.0[0], other.0[0])) != 0)
    }

    #[inline(always)]
    fn may_be_zero(&self) -> bool {
        self.may_equal(&Self::zero())
    }

    #[inline(always)]
    fn loose_sub(&self, other: &Self) -> Self {
        self.raised_sub::<1>(other)
    }

    #[inline(always)]
    fn raw_mul(&self, other: &Self) -> Self {
        Self::skewed_dot([&self.scaled()], [&other.0])
    }

    #[inline(always)]
    fn raw_square(&self) -> Self {
        // Each factor takes half of the scale. An odd bit is not carried, so that the limbs stay in proportion.
        let lesser = self.shifted(Self::SCALE_BITS / 2);
        let mut greater = lesser;
        each_limb!(i < L => {
            greater[i] = shift_left(lesser[i], Self::SCALE_BITS % 2);
        });
        Self::skewed_squares([&greater], [&lesser])
    }

    #[inline(always)]
    fn minus_vartime<const M: usize>(&self, subtrahends: [&Self; M]) -> Self {
        const { assert!(M <= 2) };
        let mut difference = self.0;
        for subtrahend in subtrahends {
            each_limb!(i < L => {
                difference[i] = simd!(_mm256_sub_epi32(difference[i], subtrahend.0[i]));
            });
        }
        Self::reduce_vartime::<false>(difference)
    }

    #[inline(always)]
    fn lazy_sum_and_difference(&self, product: &Self) -> (Self, Self) {
        const { assert!(BITS <= 29) };
        let carried = Self::carry(self.0);
        let mut sum = carried;
        let mut difference = carried;
        simd! {
            each_limb!(i < L => {
                sum[i] = _mm256_add_epi32(carried[i], product.0[i]);
                let negated = _mm256_sub_epi32(broadcast(Self::BORROWED_DOUBLE[i]), product.0[i]);
                difference[i] = _mm256_add_epi32(carried[i], negated);
            });
        }
        (Self(sum, PhantomData), Self(difference, PhantomData))
    }

    #[inline(always)]
    fn reduced_vartime(&self) -> Self {
        Self::reduce_vartime::<true>(self.0)
    }

    #[inline(always)]
    fn select(mask: Mask, set: Self, clear: Self) -> Self {
        simd! {
            let bits = _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
            Self::blend(_mm256_cmpeq_epi32(_mm256_and_si256(broadcast(mask.into()), bits), bits), set.0, clear.0)
        }
    }
}

impl<P: MontConfig<N>, const N: usize, const L: usize, const BITS: usize> PrimeLanes
    for Limbs<P, N, L, BITS>
{
    #[inline(never)]
    fn dot<const K: usize>(a: &[Self; K], b: &[Self; K]) -> Self {
        Self::enter(
            #[inline(always)]
            || {
                let mut scaled = [a[0].0; K];
                unrolled!(k < K => {
                    scaled[k] = a[k].scaled();
                });
                Self::whole_dot(scaled.each_ref(), b.each_ref().map(|factor| &factor.0))
            },
        )
    }

    /// Four products and two reductions cost as much as Karatsuba's three of each, and need none of
    /// its five additions.
    #[inline(always)]
    fn mul_quadratic<const BETA: u8>(a: [Self; 2], b: [Self; 2]) -> [Self; 2] {
        let (scaled, twisted) = ([a[0].scaled(), a[1].scaled()], -times_beta::<Self, BETA>(b[1]));
        simd!([Self::two_products(&scaled, &b[0], &twisted), Self::two_products(&scaled, &b[1], &b[0])])
    }

    /// Each part is below 8p²/R + 1.001p.
    #[inline(always)]
    fn raw_mul_quadratic<const BETA: u8>(a: &[Self; 2], b: &[Self; 2]) -> [Self; 2] {
        if BETA != 1 {
            return Self::mul_quadratic::<BETA>(Self::both_reduced_vartime(a), Self::both_reduced_vartime(b));
        }
        let real = a[0].scaled();
        let imaginary = a[1].scaled();
        let negated = Self::zero().raised_sub::<2>(&a[1]).scaled();
        let b = [&b[0].0, &b[1].0];
        [Self::skewed_dot([&real, &negated], b), Self::skewed_dot([&imaginary, &real], b)]
    }

    /// Each part is below 16p²/R + 1.001p, which is below 5p because 5p < R.
    #[inline(always)]
    fn raw_square_quadratic<const BETA: u8>(a: &[Self; 2]) -> [Self; 2] {
        const { assert!(P::MODULUS.0[N - 1] < u64::MAX / 5) };
        if BETA != 1 {
            return complex_square::<Self, BETA>(Self::both_reduced_vartime(a));
        }
        let [real, imaginary] = a;
        let sum = real.unreduced_add(imaginary);
        let difference = real.raised_sub::<2>(imaginary);
        let doubled = real.shifted(Self::SCALE_BITS + 1);
        [sum.raw_mul(&difference), Self::skewed_dot([&doubled], [&imaginary.0])]
    }

    /// Both sides are skewed alike.
    #[inline(always)]
    fn rationalised<const BETA: u8>(numerator: &[Self; 2], denominator: &[Self; 2]) -> ([Self; 2], Self) {
        if BETA != 1 {
            let numerator = Self::both_reduced_vartime(numerator);
            let denominator = Self::both_reduced_vartime(denominator);
            return quadratic::rationalised::<Self, BETA>(&numerator, &denominator);
        }
        let [real, imaginary] = [&numerator[0].0, &numerator[1].0];
        let negated = Self::zero().raised_sub::<2>(&numerator[0]).0;
        let parts = [&denominator[0].0, &denominator[1].0];
        let product =
            [Self::skewed_dot([real, imaginary], parts), Self::skewed_dot([imaginary, &negated], parts)];
        (product, Self::skewed_squares(parts, parts))
    }

    #[inline(always)]
    fn skewed_mul(&self, other: &Self) -> Self {
        Self::skewed_dot([&self.0], [&other.0])
    }

    #[inline(always)]
    fn skewed_advance(&mut self, passenger: &mut Self, step: &Self) {
        simd!(self.advance(passenger, step));
    }
}
