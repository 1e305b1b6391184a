//! The steps that products are made of.
//!
//! VPMULUDQ takes only every other lane, so a product is made in two halves. Each half gathers its partial
//! products in *columns* of 64 bits, which need no carries in between. Column j has the weight 2^(BITS·j).
//!
//! The steps are macros, because a function with AVX2 assembly in it cannot be made to inline.

use std::{arch::x86_64::*, marker::PhantomData};

use ark_ff::MontConfig;

use super::{Limbs, Row, broadcast};

/// One more than any field has limbs, so that a zero can be shifted in.
pub(super) type Columns = [__m256i; 14];

/// Rows are addressed from this many bytes in, which gives most instructions an offset of one byte.
pub(super) const ROW_MIDDLE: isize = 128;

/// Adds `factor`·`row[j]` to column j, for each j in a range. The columns from `first_zero` on are still zero.
///
/// This is assembly because the optimiser, left to itself, regroups the sums and spills them.
macro_rules! add_row {
    ($columns:ident[$range:expr], $first_zero:expr, $factor:expr, $row:expr) => {
        let row: &Row<L> = $row;
        let middle = row.as_ptr().wrapping_byte_offset(super::columns::ROW_MIDDLE);
        add_row!(@each $columns[$range], $first_zero, $factor, middle, 0 1 2 3 4 5 6 7 8 9 10 11 12);
    };
    (@each $columns:ident[$range:expr], $first_zero:expr, $factor:expr, $middle:ident, $($j:literal)*) => {$(
        if $range.contains(&$j) && ($first_zero..L).contains(&$j) {
            // SAFETY: the CPU has AVX2, and the block reads one vector that is within the row.
            unsafe {
                std::arch::asm!(
                    "vpmuludq {column}, {factor}, [{middle} + {offset}]",
                    column = lateout(ymm_reg) $columns[$j],
                    factor = in(ymm_reg) $factor,
                    middle = in(reg) $middle,
                    offset = const 32 * $j - super::columns::ROW_MIDDLE,
                    options(pure, readonly, nostack, preserves_flags),
                )
            }
        } else if $range.contains(&$j) && (0..L).contains(&$j) {
            // SAFETY: the CPU has AVX2, and the block reads one vector that is within the row.
            unsafe {
                std::arch::asm!(
                    "vpmuludq {product}, {factor}, [{middle} + {offset}]",
                    "vpaddq {column}, {column}, {product}",
                    column = inout(ymm_reg) $columns[$j],
                    product = out(ymm_reg) _,
                    factor = in(ymm_reg) $factor,
                    middle = in(reg) $middle,
                    offset = const 32 * $j - super::columns::ROW_MIDDLE,
                    options(pure, readonly, nostack, preserves_flags),
                )
            }
        }
    )*};
}

/// Divides the columns by 2^BITS, modulo p, and says in `first_zero` whether that leaves the top one zero.
///
/// An exact round is Montgomery's, and adds less than p. The other kind puts the lowest limb times 2^−BITS in that
/// limb's place. It has one product less to wait for, but adds up to 2^BITS·p, so the last round must be exact.
macro_rules! divide_round {
    ($columns:ident, $first_zero:ident, $is_exact:expr) => {
        if $is_exact {
            let multiple = Self::low_limb(_mm256_mul_epu32($columns[0], broadcast(P::INV as u32)));
            add_row!($columns[0..L], $first_zero, multiple, &Self::MODULUS_ROW);
            Self::shift_down(&mut $columns);
            $first_zero = L - 1;
        } else {
            let lowest = Self::low_limb($columns[0]);
            Self::shift_down(&mut $columns);
            add_row!($columns[0..L], L - 1, lowest, &Self::INVERSE_RADIX_ROW);
            $first_zero = L;
        }
    };
}

/// Each limb in every lane.
const fn splat_row<const L: usize>(limbs: [u32; L]) -> Row<L> {
    // SAFETY: a vector is eight such words, and every bit pattern is valid for both types.
    let mut row = [unsafe { std::mem::transmute::<[u32; 8], __m256i>([0; 8]) }; L];
    let mut i = 0;
    while i < L {
        // SAFETY: as above.
        row[i] = unsafe { std::mem::transmute::<[u32; 8], __m256i>([limbs[i]; 8]) };
        i += 1;
    }
    row
}

/// The odd lanes, moved to where a product takes them.
#[inline(always)]
pub(super) fn odd_lanes<const L: usize>(row: &Row<L>) -> Row<L> {
    let mut odd = *row;
    each_limb!(i < L => {
        odd[i] = simd!(_mm256_castps_si256(_mm256_movehdup_ps(_mm256_castsi256_ps(row[i]))));
    });
    odd
}

impl<P: MontConfig<N>, const N: usize, const L: usize, const BITS: usize> Limbs<P, N, L, BITS> {
    pub(super) const MODULUS_ROW: Row<L> = splat_row(Self::MODULUS);

    /// 2^−BITS modulo p, which is (n·p + 1)/2^BITS for Montgomery's n = −1/p.
    pub(super) const INVERSE_RADIX_ROW: Row<L> = {
        let n = P::INV & Self::MASK as u64;
        let mut limbs = [0; L];
        let mut rest = (n * Self::MODULUS[0] as u64 + 1) >> BITS;
        let mut i = 0;
        while i < L {
            rest += if i + 1 < L { n * Self::MODULUS[i + 1] as u64 } else { 0 };
            limbs[i] = rest as u32 & Self::MASK;
            rest >>= BITS;
            i += 1;
        }
        splat_row(limbs)
    };

    #[inline(always)]
    pub(super) fn low_limb(column: __m256i) -> __m256i {
        simd!(_mm256_and_si256(column, broadcast(Self::MASK)))
    }

    #[inline(always)]
    fn overflow(column: __m256i) -> __m256i {
        simd!(_mm256_srlv_epi64(column, _mm256_set1_epi64x(BITS as i64)))
    }

    /// Drops the lowest limb.
    #[inline(always)]
    pub(super) fn shift_down(columns: &mut Columns) {
        let overflow = Self::overflow(columns[0]);
        each_limb!(j < L => {
            columns[j] = columns[j + 1];
        });
        columns[0] = simd!(_mm256_add_epi64(columns[0], overflow));
    }

    /// Adds each column's overflow to the next, without taking it away. The low BITS bits of each are then a limb.
    #[inline(always)]
    pub(super) fn propagate(columns: Columns) -> Row<L> {
        let mut row = [columns[0]; L];
        each_limb!(j < L - 1 => {
            row[j + 1] = simd!(_mm256_add_epi64(columns[j + 1], Self::overflow(row[j])));
        });
        row
    }

    /// Leaves a limb in each column but the top one, which takes the rest.
    #[inline(always)]
    pub(super) fn carry_columns(columns: &mut Columns) {
        simd! {
            each_limb!(j < L - 1 => {
                columns[j + 1] = _mm256_add_epi64(columns[j + 1], Self::overflow(columns[j]));
                columns[j] = _mm256_and_si256(columns[j], _mm256_set1_epi64x(Self::MASK.into()));
            });
        }
    }

    /// Joins two halves that [`Self::propagate`] gave.
    #[inline(always)]
    pub(super) fn join(even: &Row<L>, odd: &Row<L>) -> Self {
        let mut whole = *even;
        simd! {
            each_limb!(i < L => {
                let both = _mm256_blend_epi32::<0b1010_1010>(even[i], _mm256_slli_epi64::<32>(odd[i]));
                whole[i] = if i + 1 < L { Self::low_limb(both) } else { both };
            });
        }
        Self(whole, PhantomData)
    }
}
