//! Vectors of sixteen lanes, for CPUs that have AVX-512 but not IFMA, such as Intel's Skylake and Cascade Lake.

use std::arch::x86_64::*;

use super::vector::{ROW_MIDDLE, Vector};
use crate::lanes::traits::Mask;

type Register = __m512i;

const ODD_LANES: Mask = 0xaaaa;

impl Vector for Register {
    type Flags = Mask;
    const WIDTH: usize = 16;

    assembly_methods!("avx512f,bmi2", zmm_reg);

    intrinsic_methods! {
        fn splat(word: u32) -> Self = _mm512_set1_epi32(word as i32);
        fn splat_wide(word: u64) -> Self = _mm512_set1_epi64(word as i64);

        fn add(self, other: Self) -> Self = _mm512_add_epi32(self, other);
        fn sub(self, other: Self) -> Self = _mm512_sub_epi32(self, other);
        fn and(self, other: Self) -> Self = _mm512_and_si512(self, other);
        fn or(self, other: Self) -> Self = _mm512_or_si512(self, other);
        fn xor(self, other: Self) -> Self = _mm512_xor_si512(self, other);
        fn shift_left(self, bits: usize) -> Self = _mm512_sllv_epi32(self, Self::splat(bits as u32));
        fn shift_right(self, bits: usize) -> Self = _mm512_srlv_epi32(self, Self::splat(bits as u32));
        fn shift_right_signed(self, bits: usize) -> Self = _mm512_srav_epi32(self, Self::splat(bits as u32));
        fn scale(self, factor: f32) -> Self =
            _mm512_cvttps_epi32(_mm512_mul_ps(_mm512_cvtepi32_ps(self), _mm512_set1_ps(factor)));

        fn add_wide(self, other: Self) -> Self = _mm512_add_epi64(self, other);
        fn shift_right_wide(self, bits: usize) -> Self = _mm512_srlv_epi64(self, Self::splat_wide(bits as u64));
        fn odd_lanes(self) -> Self = _mm512_castps_si512(_mm512_movehdup_ps(_mm512_castsi512_ps(self)));
        fn interleave(first: Self, second: Self) -> Self =
            _mm512_mask_shuffle_epi32::<_MM_PERM_CCAA>(first, ODD_LANES, second);
        fn mul_wide(self, other: Self) -> Self = _mm512_mul_epu32(self, other);

        fn equal(self, other: Self) -> Mask = _mm512_cmpeq_epi32_mask(self, other);
        fn greater(self, other: Self) -> Mask = _mm512_cmpgt_epi32_mask(self, other);
        fn negative(self) -> Mask = _mm512_cmplt_epi32_mask(self, Self::splat(0));
        fn blend(flags: Mask, set: Self, clear: Self) -> Self = _mm512_mask_blend_epi32(flags, clear, set);
        fn only_where(self, flags: Mask) -> Self = _mm512_maskz_mov_epi32(flags, self);
        fn except_where(self, flags: Mask) -> Self = _mm512_maskz_mov_epi32(!flags, self);

        fn transpose(rows: [Self; 4]) -> [Self; 4] = {
            let [a, b, c, d] = rows;
            let ab_low = _mm512_unpacklo_epi32(a, b);
            let ab_high = _mm512_unpackhi_epi32(a, b);
            let cd_low = _mm512_unpacklo_epi32(c, d);
            let cd_high = _mm512_unpackhi_epi32(c, d);
            [
                _mm512_unpacklo_epi64(ab_low, cd_low),
                _mm512_unpackhi_epi64(ab_low, cd_low),
                _mm512_unpacklo_epi64(ab_high, cd_high),
                _mm512_unpackhi_epi64(ab_high, cd_high),
            ]
        };
    }

    #[inline(always)]
    fn flags(mask: Mask) -> Mask {
        mask
    }

    #[inline(always)]
    fn mask(flags: Mask) -> Mask {
        flags
    }

    #[inline(always)]
    fn from_groups<'a>(get: impl Fn(usize) -> &'a [u64; 2]) -> Self {
        // SAFETY: the CPU has AVX-512, and each load reads the two words.
        unsafe {
            let low = _mm256_loadu2_m128i(get(1).as_ptr().cast(), get(0).as_ptr().cast());
            let high = _mm256_loadu2_m128i(get(3).as_ptr().cast(), get(2).as_ptr().cast());
            _mm512_inserti64x4::<1>(_mm512_castsi256_si512(low), high)
        }
    }

    #[inline(always)]
    fn group(&self, index: usize) -> [u64; 2] {
        // SAFETY: the sizes are equal, and every bit pattern is valid for both types.
        unsafe { std::mem::transmute::<Self, [[u64; 2]; 4]>(*self)[index] }
    }

    #[inline(always)]
    fn look_up(self, table: &[i32; 8]) -> Self {
        // The instruction reads four bits of an index, so the table is there twice.
        // SAFETY: the CPU has AVX-512, and the load reads the eight entries.
        unsafe {
            _mm512_permutexvar_epi32(self, _mm512_broadcast_i64x4(_mm256_loadu_si256(table.as_ptr().cast())))
        }
    }
}
