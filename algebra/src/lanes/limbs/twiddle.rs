//! Products with a scalar w that is known beforehand.
//!
//! With wᵢ = w·2^(BITS·(i + 2)) mod p from a table, a·w is Σ aᵢ·wᵢ / 2^(2·BITS). That takes two rounds of
//! reduction in place of L, and so 101 products of limbs in place of 164.

use ark_ff::{Field, Fp, MontBackend, MontConfig, PrimeField};

use super::{
    columns::{Columns, odd_lanes},
    element::{Limbs, split},
    vector::Vector,
};
use crate::lanes::traits::Twiddle;

/// The limbs of each wᵢ, once: in every lane they would not fit the cache.
pub struct Table<const L: usize>([[u32; L]; L]);

impl<V: Vector, P: MontConfig<N>, const N: usize, const L: usize, const BITS: usize>
    Twiddle<Limbs<V, P, N, L, BITS>> for Table<L>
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
    fn times(&self, lanes: &Limbs<V, P, N, L, BITS>) -> Limbs<V, P, N, L, BITS> {
        let odd_half = odd_lanes(&lanes.0);
        let even = Limbs::<V, P, N, L, BITS>::half_with_table(&lanes.0, self);
        let odd = Limbs::<V, P, N, L, BITS>::half_with_table(&odd_half, self);
        Limbs::join(&even, &odd)
    }
}

impl<V: Vector, P: MontConfig<N>, const N: usize, const L: usize, const BITS: usize> Limbs<V, P, N, L, BITS> {
    /// The product in the even lanes. The limbs of `a` are below 3·2^29, so a column gathers less than 29·2^58,
    /// the sum is below 27·2^29·p, and the result is below 1.001·p.
    #[inline(always)]
    fn half_with_table(a: &[V; L], table: &Table<L>) -> [V; L] {
        const { assert!(L == 9 && BITS == 29, "only scalar fields have twiddles") };
        V::call(
            #[inline(always)]
            move || {
                let mut columns = Columns::<V, P, N, L, BITS>::zero();
                each_limb!(i < L => {
                    columns.add_shared_row(a[i], &table.0[i]);
                });
                columns.divide(true);
                columns.divide(true);
                columns.into_half()
            },
        )
    }
}
