//! Montgomery products.
//!
//! L rounds of reduction divide by 2^(BITS·L), which is 2^s times arkworks' R for s = 5 or 6. So the plain
//! product is skewed by 2^−s. For the true one, a factor is first shifted left by s bits, and then both kinds of
//! limbs hold the same Montgomery form.

use ark_ff::MontConfig;

use super::{
    columns::{Columns, odd_lanes},
    element::Limbs,
    vector::Vector,
};

impl<V: Vector, P: MontConfig<N>, const N: usize, const L: usize, const BITS: usize> Limbs<V, P, N, L, BITS> {
    /// The number s of bits by which a plain product is skewed.
    pub(super) const SCALE_BITS: usize = BITS * L - 64 * N;

    /// The rounds of reduction that [`Self::advance`] does once for both of its products.
    const SHARED_ROUNDS: usize = L / 2;

    /// The value times 2^s.
    #[inline(always)]
    pub(super) fn scaled(&self) -> [V; L] {
        self.shifted(Self::SCALE_BITS)
    }

    /// The value times 2^`shift`.
    #[inline(always)]
    pub(super) fn shifted(&self, shift: usize) -> [V; L] {
        let mut scaled = self.0;
        each_limb!(i < L => {
            scaled[i] = self.0[i].shift_left(shift).and(V::splat(Self::MASK));
            if i > 0 {
                scaled[i] = scaled[i].or(self.0[i.saturating_sub(1)].shift_right(BITS - shift));
            }
        });
        scaled
    }

    /// Whether to carry after a round in which each column gained some products of two limbs, and the reduction's.
    ///
    /// A column holds 15 products of 30-bit limbs. It holds 63 of 29 bits, and never gathers more than 5·L = 45.
    #[inline(always)]
    const fn must_carry(round: usize, rounds: usize, products: usize) -> bool {
        BITS == 30 && (round + 1).is_multiple_of(15 / (products + 1)) && round + 1 < rounds
    }

    /// The skewed Σ a·b over K ≤ 4 pairs, in the even lanes. It is below Σ a·b / (2^s·R) + 1.001·p.
    ///
    /// For `SQUARES`, the limbs of each `a` are those of its `b`, or twice those if s is odd. Each product of two
    /// limbs is then made once.
    #[inline(always)]
    fn half_dot<const K: usize, const SQUARES: bool>(a: [&[V; L]; K], b: [&[V; L]; K]) -> [V; L] {
        const { assert!(K <= if SQUARES { 2 } else { 4 } && (BITS < 30 || Self::SCALE_BITS.is_multiple_of(2))) };
        V::call(
            #[inline(always)]
            move || {
                let mut columns = Columns::<V, P, N, L, BITS>::zero();
                each_limb!(i < L => {
                    unrolled!(k, K, {
                        let factor = a[k][i];
                        if SQUARES {
                            columns.add_part_of_row(i..i + 1, factor, b[k]);
                            columns.add_part_of_row(i + 1..L, factor.add(factor), b[k]);
                        } else {
                            columns.add_row(factor, b[k]);
                        }
                    }, 0 1 2 3);
                    columns.divide(i + 2 >= L);
                    if Self::must_carry(i, L, if SQUARES { 2 * K } else { K }) {
                        columns.carry();
                    }
                });
                columns.into_half()
            },
        )
    }

    /// Runs [`Self::half_dot`] on the even lanes and on the odd ones, and joins the results.
    #[inline(always)]
    fn both_halves<const K: usize, const SQUARES: bool>(a: [&[V; L]; K], b: [&[V; L]; K]) -> Self {
        let mut a_odd = [Self::zero().0; K];
        let mut b_odd = [Self::zero().0; K];
        unrolled!(k < K => {
            a_odd[k] = odd_lanes(a[k]);
            b_odd[k] = odd_lanes(b[k]);
        });
        let even = Self::half_dot::<K, SQUARES>(a, b);
        let odd = Self::half_dot::<K, SQUARES>(a_odd.each_ref(), b_odd.each_ref());
        Self::join(&even, &odd)
    }

    /// The skewed Σ a·b, within the bounds of [`Self::half_dot`].
    #[inline(always)]
    pub(super) fn skewed_dot<const K: usize>(a: [&[V; L]; K], b: [&[V; L]; K]) -> Self {
        Self::both_halves::<K, false>(a, b)
    }

    /// The skewed sum of squares, for factors as [`Self::half_dot`] takes them with `SQUARES`.
    #[inline(always)]
    pub(super) fn skewed_squares<const K: usize>(a: [&[V; L]; K], b: [&[V; L]; K]) -> Self {
        Self::both_halves::<K, true>(a, b)
    }

    /// The true and reduced Σ a·b, for reduced factors of which each `a` is already scaled.
    #[inline(always)]
    pub(super) fn whole_dot<const K: usize>(a: [&[V; L]; K], b: [&[V; L]; K]) -> Self {
        // K·p is then below 0.99·R, so that the sum is below 2p.
        const { assert!(P::MODULUS.0[N - 1] < u64::MAX / 100 * 99 / K as u64) };
        Self::skewed_dot(a, b).reduced_once()
    }

    /// The even lanes after the shared rounds of reduction, below 3p.
    #[inline(always)]
    fn half_lowered(value: &[V; L]) -> [V; L] {
        V::call(
            #[inline(always)]
            move || {
                let mut columns = Columns::<V, P, N, L, BITS>::of(value);
                each_limb!(round < Self::SHARED_ROUNDS => {
                    columns.divide(round + 1 == Self::SHARED_ROUNDS);
                });
                columns.into_limbs()
            },
        )
    }

    /// As [`Self::half_dot`] of `a` and `b`. The low limbs of `a` meet `b_lowered`, which has had their rounds.
    #[inline(always)]
    fn half_with_lowered(a: &[V; L], b: &[V; L], b_lowered: &[V; L]) -> [V; L] {
        V::call(
            #[inline(always)]
            move || {
                let rounds = L - Self::SHARED_ROUNDS;
                let mut columns = Columns::<V, P, N, L, BITS>::zero();
                each_limb!(i < rounds => {
                    columns.add_row(a[(Self::SHARED_ROUNDS + i) % L], b);
                    if i < Self::SHARED_ROUNDS {
                        columns.add_row(a[i], b_lowered);
                    }
                    columns.divide(i + 2 >= rounds);
                    if Self::must_carry(i, rounds, 2) {
                        columns.carry();
                    }
                });
                columns.into_half()
            },
        )
    }

    /// See [`crate::lanes::PrimeLanes::skewed_advance`]. Sharing rounds spares about a twelfth of the instructions.
    #[inline(always)]
    pub(super) fn advance(&mut self, passenger: &mut Self, step: &Self) {
        V::call(
            #[inline(always)]
            move || {
                let shared_odd = odd_lanes(&self.0);
                let passenger_odd = odd_lanes(&passenger.0);
                let step_odd = odd_lanes(&step.0);
                let lowered_even = Self::half_lowered(&self.0);
                let lowered_odd = Self::half_lowered(&shared_odd);

                let carried_even = Self::half_with_lowered(&passenger.0, &self.0, &lowered_even);
                let even = Self::half_with_lowered(&step.0, &self.0, &lowered_even);
                let odd = Self::half_with_lowered(&step_odd, &shared_odd, &lowered_odd);
                let carried_odd = Self::half_with_lowered(&passenger_odd, &shared_odd, &lowered_odd);
                *self = Self::join(&even, &odd);
                *passenger = Self::join(&carried_even, &carried_odd);
            },
        );
    }

    /// The true and reduced a·b.
    #[inline(always)]
    pub(super) fn product(a: &Self, b: &Self) -> Self {
        V::call(
            #[inline(always)]
            move || Self::whole_dot([&a.scaled()], [&b.0]),
        )
    }

    /// The true and reduced a0·b0 + a1·b1, where a0 and a1 are already scaled.
    #[inline(always)]
    pub(super) fn two_products([a0, a1]: &[[V; L]; 2], b0: &Self, b1: &Self) -> Self {
        V::call(
            #[inline(always)]
            move || Self::whole_dot([a0, a1], [&b0.0, &b1.0]),
        )
    }
}
