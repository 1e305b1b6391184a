//! Bringing a value below p.

use std::marker::PhantomData;

use ark_ff::MontConfig;

use super::{element::Limbs, vector::Vector};
use crate::lanes::traits::Lanes;

/// The multiple of p that makes every difference positive.
const RAISE: i64 = 3;

/// For each limb, its value in each of eight multiples of p.
type Multiples<const L: usize> = [[i32; 8]; L];

impl<V: Vector, P: MontConfig<N>, const N: usize, const L: usize, const BITS: usize> Limbs<V, P, N, L, BITS> {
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

    /// Reduces a value below 2p, without a branch.
    #[inline(always)]
    pub(super) fn reduced_once(&self) -> Self {
        let mut lowered = self.0;
        each_limb!(i < L => {
            lowered[i] = self.0[i].sub(V::splat(Self::MODULUS[i]));
        });
        let lowered = Self::carry(lowered);
        Self::blend(lowered[L - 1].negative(), self.0, lowered)
    }

    /// t mod p, for a raw product minus up to two reduced values, or if `LAZY`, for a lazy value.
    ///
    /// The top limb tells the quotient q of t + 3p by p, or rarely one less. It is below 8, or 64 if `LAZY`, so one
    /// or two tables give (3 − q)·p. A table's limb is below 2^BITS, and each of t's, with that and a carry, stays
    /// within 32 signed bits: it is between −2·2^BITS and 2^BITS, or if lazy, 0 and 3·2^29 − 3.
    #[inline(always)]
    pub(super) fn reduce_vartime<const LAZY: bool>(mut t: [V; L]) -> Self {
        let modulus_top = Self::MODULUS[L - 1];
        // Lower limbs may borrow 2 from the top one. Each of the three roundings is within 2^−23.
        let offset = RAISE as u32 * modulus_top - 2;
        let reciprocal = (1.0 - 1.0 / (1 << 21) as f32) / (modulus_top + 1) as f32;
        let quotient = t[L - 1].add(V::splat(offset)).scale(reciprocal);
        let eights = quotient.shift_right(3);
        each_limb!(i < L => {
            t[i] = t[i].add(quotient.look_up(&const { Self::multiples(RAISE, -1) }[i]));
            if LAZY {
                t[i] = t[i].sub(eights.look_up(&const { Self::multiples(0, 8) }[i]));
            }
        });
        let mut nearly = Self(Self::carry(t), PhantomData);
        let may_exceed = nearly.0[L - 1].greater(V::splat(modulus_top - 1));
        if V::mask(may_exceed) != 0 {
            std::hint::cold_path();
            nearly = nearly.reduced_once();
        }
        nearly
    }

    /// Reduces both coefficients of a raw or loose element of the extension.
    #[inline(always)]
    pub(super) fn both_reduced_vartime([real, imaginary]: &[Self; 2]) -> [Self; 2] {
        [real.minus_vartime([]), imaginary.minus_vartime([])]
    }
}
