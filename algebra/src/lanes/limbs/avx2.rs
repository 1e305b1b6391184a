//! Vectors of eight lanes, with AVX2.

use std::arch::x86_64::*;

use super::vector::{ROW_MIDDLE, Vector};
use crate::lanes::traits::Mask;

type Register = __m256i;

impl Vector for Register {
    /// All ones or all zeros in each lane.
    type Flags = Self;
    const WIDTH: usize = 8;

    assembly_methods!("avx2,bmi2", ymm_reg);

    intrinsic_methods! {
        fn splat(word: u32) -> Self = _mm256_set1_epi32(word as i32);
        fn splat_wide(word: u64) -> Self = _mm256_set1_epi64x(word as i64);

        fn add(self, other: Self) -> Self = _mm256_add_epi32(self, other);
        fn sub(self, other: Self) -> Self = _mm256_sub_epi32(self, other);
        fn and(self, other: Self) -> Self = _mm256_and_si256(self, other);
        fn or(self, other: Self) -> Self = _mm256_or_si256(self, other);
        fn xor(self, other: Self) -> Self = _mm256_xor_si256(self, other);
        fn shift_left(self, bits: usize) -> Self = _mm256_sllv_epi32(self, Self::splat(bits as u32));
        fn shift_right(self, bits: usize) -> Self = _mm256_srlv_epi32(self, Self::splat(bits as u32));
        fn shift_right_signed(self, bits: usize) -> Self = _mm256_srav_epi32(self, Self::splat(bits as u32));
        fn scale(self, factor: f32) -> Self =
            _mm256_cvttps_epi32(_mm256_mul_ps(_mm256_cvtepi32_ps(self), _mm256_set1_ps(factor)));

        fn add_wide(self, other: Self) -> Self = _mm256_add_epi64(self, other);
        fn shift_right_wide(self, bits: usize) -> Self = _mm256_srlv_epi64(self, Self::splat_wide(bits as u64));
        fn odd_lanes(self) -> Self = _mm256_castps_si256(_mm256_movehdup_ps(_mm256_castsi256_ps(self)));
        fn interleave(first: Self, second: Self) -> Self =
            _mm256_blend_epi32::<0b1010_1010>(first, _mm256_slli_epi64::<32>(second));
        fn mul_wide(self, other: Self) -> Self = _mm256_mul_epu32(self, other);

        fn equal(self, other: Self) -> Self = _mm256_cmpeq_epi32(self, other);
        fn greater(self, other: Self) -> Self = _mm256_cmpgt_epi32(self, other);
        fn negative(self) -> Self = _mm256_srai_epi32::<31>(self);
        fn mask(flags: Self) -> Mask = _mm256_movemask_ps(_mm256_castsi256_ps(flags)) as Mask;
        fn blend(flags: Self, set: Self, clear: Self) -> Self = _mm256_blendv_epi8(clear, set, flags);
        fn only_where(self, flags: Self) -> Self = _mm256_and_si256(flags, self);
        fn except_where(self, flags: Self) -> Self = _mm256_andnot_si256(flags, self);

        fn flags(mask: Mask) -> Self = {
            let bits = _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
            Self::splat(mask.into()).and(bits).equal(bits)
        };

        fn transpose(rows: [Self; 4]) -> [Self; 4] = {
            let [a, b, c, d] = rows;
            let ab_low = _mm256_unpacklo_epi32(a, b);
            let ab_high = _mm256_unpackhi_epi32(a, b);
            let cd_low = _mm256_unpacklo_epi32(c, d);
            let cd_high = _mm256_unpackhi_epi32(c, d);
            [
                _mm256_unpacklo_epi64(ab_low, cd_low),
                _mm256_unpackhi_epi64(ab_low, cd_low),
                _mm256_unpacklo_epi64(ab_high, cd_high),
                _mm256_unpackhi_epi64(ab_high, cd_high),
            ]
        };
    }

    #[inline(always)]
    fn from_groups<'a>(get: impl Fn(usize) -> &'a [u64; 2]) -> Self {
        // SAFETY: the CPU has AVX2, and each load reads the two words.
        unsafe { _mm256_loadu2_m128i(get(1).as_ptr().cast(), get(0).as_ptr().cast()) }
    }

    #[inline(always)]
    fn group(&self, index: usize) -> [u64; 2] {
        // SAFETY: the sizes are equal, and every bit pattern is valid for both types.
        unsafe { std::mem::transmute::<Self, [[u64; 2]; 2]>(*self)[index] }
    }

    #[inline(always)]
    fn look_up(self, table: &[i32; 8]) -> Self {
        // SAFETY: the CPU has AVX2, and the load reads the eight entries.
        unsafe { _mm256_permutevar8x32_epi32(_mm256_loadu_si256(table.as_ptr().cast()), self) }
    }
}
