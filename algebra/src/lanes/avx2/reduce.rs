//! Bringing a value below p.

use std::{arch::x86_64::*, marker::PhantomData};

use ark_ff::MontConfig;

use super::{Lanes, Limbs, Row, broadcast};

/// So many times p make every difference positive.
const RAISE: i64 = 3;

/// For each limb, its value in each of eight multiples of p.
type Multiples<const L: usize> = [[i32; 8]; L];

impl<P: MontConfig<N>, const N: usize, const L: usize, const BITS: usize> Limbs<P, N, L, BITS> {
    /// Entry q is (`first` + `step`·q)·p.
    const fn multiples(first: i64, step: i64) -> Multiples<L> {
        let mut table = [[0; 8]; L];
        let mut q = 0;
        while q < 8 {
            let limbs = Self::multiple(first + step * q as i64);
            let mut i = 0;
            while i < L {
                table[i][q] = limbs[i];
                i += 1;
            }
            q += 1;
        }
        table
    }

    /// One limb of the multiples that the low three bits of each lane pick.
    #[inline(always)]
    fn look_up(limb: &[i32; 8], indices: __m256i) -> __m256i {
        // SAFETY: the CPU has AVX2, and the load reads the eight entries.
        unsafe { _mm256_permutevar8x32_epi32(_mm256_loadu_si256(limb.as_ptr().cast()), indices) }
    }

    /// Of a value below 2p, without a branch.
    #[inline(always)]
    pub(super) fn reduced_once(&self) -> Self {
        let mut lowered = self.0;
        simd! {
            each_limb!(i < L => {
                lowered[i] = _mm256_sub_epi32(self.0[i], broadcast(Self::MODULUS[i]));
            });
            let lowered = Self::carry(lowered);
            Self::blend(_mm256_srai_epi32::<31>(lowered[L - 1]), self.0, lowered)
        }
    }

    /// t mod p, for a raw product minus up to two reduced values, or if `LAZY`, for a lazy value.
    ///
    /// The top limb tells the quotient q of t + 3p by p, or rarely one less. It is below 8, or 64 if `LAZY`, so one
    /// or two tables give (3 − q)·p. A table's limb is below 2^BITS, and each of t's, with that and a carry, stays
    /// within 32 signed bits: it is between −2·2^BITS and 2^BITS, or if lazy, 0 and 3·2^29 − 3.
    #[inline(always)]
    pub(super) fn reduce_vartime<const LAZY: bool>(mut t: Row<L>) -> Self {
        let modulus_top = Self::MODULUS[L - 1];
        // Lower limbs may borrow 2 from the top one. Each of the three roundings is within 2^−23.
        let offset = RAISE as u32 * modulus_top - 2;
        let reciprocal = (1.0 - 1.0 / (1 << 21) as f32) / (modulus_top + 1) as f32;
        simd! {
            let top = _mm256_cvtepi32_ps(_mm256_add_epi32(t[L - 1], broadcast(offset)));
            let quotient = _mm256_cvttps_epi32(_mm256_mul_ps(top, _mm256_set1_ps(reciprocal)));
            let eights = _mm256_srli_epi32::<3>(quotient);
            each_limb!(i < L => {
                t[i] = _mm256_add_epi32(t[i], Self::look_up(&const { Self::multiples(RAISE, -1) }[i], quotient));
                if LAZY {
                    t[i] = _mm256_sub_epi32(t[i], Self::look_up(&const { Self::multiples(0, 8) }[i], eights));
                }
            });
            let mut nearly = Self(Self::carry(t), PhantomData);
            let may_exceed = _mm256_cmpgt_epi32(nearly.0[L - 1], broadcast(modulus_top - 1));
            if _mm256_movemask_epi8(may_exceed) != 0 {
                std::hint::cold_path();
                nearly = nearly.reduced_once();
            }
            nearly
        }
    }

    #[inline(always)]
    pub(super) fn both_reduced_vartime([real, imaginary]: &[Self; 2]) -> [Self; 2] {
        [real.minus_vartime([]), imaginary.minus_vartime([])]
    }
}
