//! Montgomery products. VPMULUDQ takes only every other lane, so a product is made in two halves, with
//! 64-bit accumulators that need no carries in between.
//!
//! L rounds of reduction divide by 2^(BITS·L), which is 2^s times arkworks' R for s = 5 or 6. One
//! factor is therefore shifted left by s bits, and both kinds of limbs hold the same Montgomery form.

use std::{
    arch::{asm, x86_64::*},
    mem::MaybeUninit,
};

use ark_ff::MontConfig;

use super::{Lanes, Limbs, broadcast, shift_left, shift_right};

impl<P: MontConfig<N>, const N: usize, const L: usize, const BITS: usize> Limbs<P, N, L, BITS> {
    /// s.
    pub(super) const SCALE_BITS: usize = BITS * L - 64 * N;

    /// The limbs of p and then −1/p, each in every lane.
    const CONSTANTS: [__m256i; 14] = {
        let (mut constants, mut i) = ([[P::INV as u32 & Self::MASK; 8]; 14], 0);
        while i < L {
            constants[i] = [Self::MODULUS[i]; 8];
            i += 1;
        }
        // SAFETY: a vector is eight such words, and every bit pattern is valid for both types.
        unsafe { std::mem::transmute::<[[u32; 8]; 14], [__m256i; 14]>(constants) }
    };

    /// The value times 2^s.
    #[inline(always)]
    pub(super) fn scaled(&self) -> [__m256i; L] {
        self.shifted(Self::SCALE_BITS)
    }

    #[inline(always)]
    pub(super) fn shifted(&self, shift: usize) -> [__m256i; L] {
        let mut scaled = self.0;
        simd! {
            each_limb!(i < L => {
                scaled[i] = _mm256_and_si256(shift_left(self.0[i], shift), broadcast(Self::MASK));
                if i > 0 {
                    scaled[i] = _mm256_or_si256(scaled[i], shift_right(self.0[i.saturating_sub(1)], BITS - shift));
                }
            });
        }
        scaled
    }

    /// Σ a·b / R over K ≤ 4 pairs, in the even lanes and with one reduction. Each `a` is already scaled.
    /// The sum is below K·p²/R + p, which is below 2p because K·p < R.
    ///
    /// For a `SQUARE`, `a` and `b` are both the value times 2^⌊s/2⌋, and each product of two limbs is made once.
    ///
    /// A round adds some products below 2^(2·BITS) to each accumulator. Carries are moved before
    /// sixteen of 60 bits have gathered; 29-bit limbs never need that.
    #[target_feature(enable = "avx2")]
    #[inline(never)]
    fn half_dot<const K: usize, const SQUARE: bool>(
        a: [&[__m256i; L]; K],
        b: [&[__m256i; L]; K],
        t: &mut MaybeUninit<[__m256i; L]>,
    ) {
        const { assert!(K <= 4 && P::MODULUS.0[N - 1] < u64::MAX / K as u64) };
        let products_in_a_round = 1 + if SQUARE { 2 << (Self::SCALE_BITS % 2) } else { K };
        let rounds_between_carries = ((1 << (64 - 2 * BITS)) - 1) / products_in_a_round;
        let (constants, mask) = (&Self::CONSTANTS, || _mm256_set1_epi64x(Self::MASK.into()));
        let carry = |value| _mm256_srlv_epi64(value, _mm256_set1_epi64x(BITS as i64));
        /// sum + factor·row[index]. Left to itself, the optimiser regroups the sums and spills them.
        macro_rules! add_product {
            ($sum:expr, $factor:expr, $row:expr, $index:expr) => {
                // SAFETY: the CPU has AVX2, and the block reads one vector that is within the row.
                unsafe {
                    asm!(
                        "vpmuludq {product}, {factor}, [{row} + {offset}]",
                        "vpaddq {sum}, {sum}, {product}",
                        sum = inout(ymm_reg) $sum,
                        product = out(ymm_reg) _,
                        factor = in(ymm_reg) $factor,
                        row = in(reg) $row,
                        offset = const 32 * $index,
                        options(pure, readonly, nostack, preserves_flags),
                    )
                }
            };
        }
        /// The same for a sum that is still zero.
        macro_rules! set_product {
            ($sum:expr, $factor:expr, $row:expr, $index:expr) => {
                // SAFETY: the CPU has AVX2, and the block reads one vector that is within the row.
                unsafe {
                    asm!(
                        "vpmuludq {sum}, {factor}, [{row} + {offset}]",
                        sum = lateout(ymm_reg) $sum,
                        factor = in(ymm_reg) $factor,
                        row = in(reg) $row,
                        offset = const 32 * $index,
                        options(pure, readonly, nostack, preserves_flags),
                    )
                }
            };
        }
        /// Adds to the sums from `$first` up to `$end`. Those from `$zero` on are still zero.
        macro_rules! add_row {
            ($sums:ident[$first:expr, $end:expr], $zero:expr, $factor:expr, $row:expr) => {
                add_row!($sums[$first, $end], $zero, $factor, $row, 0 1 2 3 4 5 6 7 8 9 10 11 12)
            };
            ($sums:ident[$first:expr, $end:expr], $zero:expr, $factor:expr, $row:expr, $($index:literal)*) => {$(
                if ($first..$end).contains(&$index) {
                    if ($zero..).contains(&$index) {
                        set_product!($sums[$index], $factor, $row, $index);
                    } else {
                        add_product!($sums[$index], $factor, $row, $index);
                    }
                }
            )*};
        }
        let (mut sums, mut first_zero) = ([_mm256_setzero_si256(); 14], 0);
        each_limb!(i < L => {
            if SQUARE {
                let once = shift_left(a[0][i], Self::SCALE_BITS % 2);
                let twice = _mm256_add_epi32(once, once);
                add_row!(sums[i, i + 1], first_zero, once, b[0]);
                add_row!(sums[i + 1, L], first_zero, twice, b[0]);
            } else {
                unrolled!(k, K, {
                    let (factor, first_zero) = (a[k][i], if k == 0 { first_zero } else { L });
                    add_row!(sums[0, L], first_zero, factor, b[k]);
                }, 0 1 2 3);
            }
            let m = _mm256_and_si256(_mm256_mul_epu32(sums[0], constants[L]), mask());
            add_row!(sums[0, L], L, m, constants);
            let lowest = carry(sums[0]);
            each_limb!(j < L => {
                sums[j] = sums[j + 1];
            });
            sums[0] = _mm256_add_epi64(sums[0], lowest);
            first_zero = L - 1;
            if (i + 1).is_multiple_of(rounds_between_carries) || i + 1 == L {
                each_limb!(j < L - 1 => {
                    sums[j + 1] = _mm256_add_epi64(sums[j + 1], carry(sums[j]));
                    sums[j] = _mm256_and_si256(sums[j], mask());
                });
                first_zero = L;
            }
        });
        debug_assert_eq!(first_zero, L);
        t.write(std::array::from_fn(|i| sums[i]));
    }

    #[inline(always)]
    pub(super) fn loose_dot<const K: usize, const SQUARE: bool>(
        a: [&[__m256i; L]; K],
        b: [&[__m256i; L]; K],
    ) -> Self {
        let (mut even, mut odd) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        // SAFETY: the CPU has AVX2, and `half_dot` fills its last argument.
        unsafe {
            let (mut a_odd, mut b_odd) = ([Self::zero().0; K], [Self::zero().0; K]);
            unrolled!(k < K => {
                each_limb!(i < L => {
                    a_odd[k][i] = _mm256_srli_epi64::<32>(a[k][i]);
                    b_odd[k][i] = _mm256_srli_epi64::<32>(b[k][i]);
                });
            });
            Self::half_dot::<K, SQUARE>(a, b, &mut even);
            Self::half_dot::<K, SQUARE>(
                a_odd.each_ref(),
                if SQUARE { &a_odd } else { &b_odd }.each_ref(),
                &mut odd,
            );
            let (even, odd, mut whole) = (even.assume_init_ref(), odd.assume_init_ref(), Self::zero());
            each_limb!(i < L => {
                whole.0[i] = _mm256_or_si256(even[i], _mm256_slli_epi64::<32>(odd[i]));
            });
            whole
        }
    }

    #[inline(always)]
    pub(super) fn whole_dot<const K: usize>(a: [&[__m256i; L]; K], b: [&[__m256i; L]; K]) -> Self {
        Self::loose_dot::<K, false>(a, b).reduced()
    }

    /// Out of line, like the next: a kernel's loop must fit the cache of decoded instructions.
    #[target_feature(enable = "avx2")]
    #[inline(never)]
    pub(super) fn product(a: &Self, b: &Self) -> Self {
        Self::whole_dot([&a.scaled()], [&b.0])
    }

    #[target_feature(enable = "avx2")]
    #[inline(never)]
    pub(super) fn two_products([a0, a1]: &[[__m256i; L]; 2], b0: &Self, b1: &Self) -> Self {
        Self::whole_dot([a0, a1], [&b0.0, &b1.0])
    }
}
