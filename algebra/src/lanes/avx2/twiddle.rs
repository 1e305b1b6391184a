//! Products with a scalar w that is known beforehand.
//!
//! With wᵢ = w·2^(BITS·(i + 2)) mod p from a table, a·w is Σ aᵢ·wᵢ / 2^(2·BITS). That takes two rounds of
//! reduction in place of L, and so 101 products of limbs in place of 164.

use std::arch::{asm, x86_64::*};

use ark_ff::{Field, Fp, MontBackend, MontConfig, PrimeField};

use super::{
    Limbs, Row, broadcast,
    columns::{Columns, odd_lanes},
    split,
};
use crate::lanes::Twiddle;

/// The limbs of each wᵢ, once: in every lane they would not fit the cache.
pub struct Table<const L: usize>([[u32; L]; L]);

impl<P: MontConfig<N>, const N: usize, const L: usize, const BITS: usize> Twiddle<Limbs<P, N, L, BITS>>
    for Table<L>
{
    fn new(value: &Fp<MontBackend<P, N>, N>) -> Self {
        let radix = Fp::from(1u64 << BITS);
        let mut shifted = *value * radix.square();
        Self(std::array::from_fn(|_| {
            let limbs = split(&shifted.into_bigint().0, BITS);
            shifted *= radix;
            limbs
        }))
    }

    #[inline(always)]
    fn times(&self, lanes: &Limbs<P, N, L, BITS>) -> Limbs<P, N, L, BITS> {
        let odd_half = odd_lanes(&lanes.0);
        let even = simd!(Limbs::<P, N, L, BITS>::half_with_table(&lanes.0, self));
        let odd = simd!(Limbs::<P, N, L, BITS>::half_with_table(&odd_half, self));
        Limbs::join(&even, &odd)
    }
}

/// As `add_row!`, for a row of limbs that every lane shares.
macro_rules! add_shared_row {
    ($columns:ident, $is_first:expr, $factor:ident, $row:ident, $($j:literal)*) => {$(
        if $is_first {
            $columns[$j] = _mm256_mul_epu32($factor, broadcast($row[$j]));
        } else {
            // SAFETY: the CPU has AVX2, and the block reads one limb that is within the row.
            unsafe {
                asm!(
                    "vpbroadcastd {product}, dword ptr [{row} + {offset}]",
                    "vpmuludq {product}, {product}, {factor}",
                    "vpaddq {column}, {column}, {product}",
                    column = inout(ymm_reg) $columns[$j],
                    product = out(ymm_reg) _,
                    factor = in(ymm_reg) $factor,
                    row = in(reg) $row,
                    offset = const 4 * $j,
                    options(pure, readonly, nostack, preserves_flags),
                )
            }
        }
    )*};
}

impl<P: MontConfig<N>, const N: usize, const L: usize, const BITS: usize> Limbs<P, N, L, BITS> {
    /// The product in the even lanes. The limbs of `a` are below 3·2^29, so a column gathers less than 29·2^58,
    /// the sum is below 27·2^29·p, and the result is below 1.001·p.
    #[target_feature(enable = "avx2")]
    #[inline(never)]
    fn half_with_table(a: &Row<L>, table: &Table<L>) -> Row<L> {
        const { assert!(L == 9 && BITS == 29, "only scalar fields have twiddles") };
        let mut columns: Columns = [_mm256_setzero_si256(); _];
        each_limb!(i < L => {
            let factor = a[i];
            let row = &table.0[i];
            add_shared_row!(columns, i == 0, factor, row, 0 1 2 3 4 5 6 7 8);
        });
        let mut first_zero = L;
        divide_round!(columns, first_zero, true);
        divide_round!(columns, first_zero, true);
        debug_assert_eq!(first_zero, L - 1);
        Self::propagate(columns)
    }
}
