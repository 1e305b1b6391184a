//! The steps that products are made of.
//!
//! VPMULUDQ takes only every other lane, so a product is made in two halves. Each half gathers its partial
//! products in *columns* of 64 bits, which need no carries in between. Column j has the weight 2^(BITS·j).

use std::{marker::PhantomData, ops::Range};

use ark_ff::MontConfig;

use super::{
    element::Limbs,
    vector::{ConstantRow, Vector},
};

/// As `each_limb!`, with the index as a constant.
macro_rules! each_column {
    ($j:ident < $count:expr => $body:block) => {
        each_column!($j, $count, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12)
    };
    ($j:ident, $count:expr, $body:block, $($index:literal)*) => {$({
        const $j: usize = $index;
        if $j < $count $body
    })*};
}

/// One half of a product in the making, in the field that [`Limbs`] has with the same parameters.
pub(super) struct Columns<V, P, const N: usize, const L: usize, const BITS: usize> {
    /// One more than any field has limbs, so that a zero can be shifted in.
    sums: [V; 14],
    /// The columns from here on are zero, so a product can be put there without an addition.
    /// This is known at compile time.
    first_zero: usize,
    field: PhantomData<P>,
}

impl<V: Vector, P: MontConfig<N>, const N: usize, const L: usize, const BITS: usize>
    Columns<V, P, N, L, BITS>
{
    const MASK: u32 = Limbs::<V, P, N, L, BITS>::MASK;
    const MODULUS: [u32; L] = Limbs::<V, P, N, L, BITS>::MODULUS;
    const MODULUS_ROW: ConstantRow<L> = ConstantRow::new(Self::MODULUS, V::WIDTH);

    /// 2^−BITS modulo p, which is (n·p + 1)/2^BITS for Montgomery's n = −1/p.
    const INVERSE_RADIX_ROW: ConstantRow<L> = {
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
        ConstantRow::new(limbs, V::WIDTH)
    };

    /// Columns that are all zero.
    #[inline(always)]
    pub fn zero() -> Self {
        Self { sums: [V::splat(0); _], first_zero: 0, field: PhantomData }
    }

    /// The even lanes of a value.
    #[inline(always)]
    pub fn of(row: &[V; L]) -> Self {
        let mut columns = Self { first_zero: L, ..Self::zero() };
        each_limb!(j < L => {
            columns.sums[j] = row[j].and(V::splat_wide(u32::MAX.into()));
        });
        columns
    }

    /// Adds `factor`·`row[j]` to each column j.
    #[inline(always)]
    pub fn add_row(&mut self, factor: V, row: &[V; L]) {
        self.add_part_of_row(0..L, factor, row);
    }

    /// As [`Self::add_row`], for the j in a range.
    #[inline(always)]
    pub fn add_part_of_row(&mut self, range: Range<usize>, factor: V, row: &[V; L]) {
        each_column!(J < L => {
            if range.contains(&J) {
                self.sums[J] = if J < self.first_zero {
                    self.sums[J].add_product::<J>(factor, row)
                } else {
                    factor.mul_entry::<J>(row)
                };
            }
        });
        if range.end > self.first_zero {
            self.first_zero = range.end;
        }
    }

    /// As [`Self::add_row`], for a row of limbs that every lane shares.
    #[inline(always)]
    pub fn add_shared_row(&mut self, factor: V, row: &[u32; L]) {
        each_column!(J < L => {
            self.sums[J] = if J < self.first_zero {
                self.sums[J].add_shared_product::<J>(factor, row)
            } else {
                factor.mul_wide(V::splat(row[J]))
            };
        });
        self.first_zero = L;
    }

    /// Divides by 2^BITS, modulo p.
    ///
    /// An exact round is Montgomery's, and adds less than p. The other kind puts the lowest limb times 2^−BITS in that
    /// limb's place. It has one product less to wait for, but adds up to 2^BITS·p, so the last round must be exact.
    #[inline(always)]
    pub fn divide(&mut self, is_exact: bool) {
        if is_exact {
            let multiple = self.sums[0].mul_wide(V::splat(P::INV as u32));
            self.add_row(multiple.and(V::splat(Self::MASK)), Self::MODULUS_ROW.vectors());
            self.drop_lowest_limb();
        } else {
            let lowest = self.sums[0].and(V::splat(Self::MASK));
            self.drop_lowest_limb();
            self.add_row(lowest, Self::INVERSE_RADIX_ROW.vectors());
        }
    }

    /// Shifts the columns down by one, and keeps what the lowest holds above its limb.
    #[inline(always)]
    fn drop_lowest_limb(&mut self) {
        let overflow = self.sums[0].shift_right_wide(BITS);
        each_limb!(j < L => {
            self.sums[j] = self.sums[j + 1];
        });
        self.sums[0] = self.sums[0].add_wide(overflow);
        self.first_zero = L - 1;
    }

    /// Leaves a limb in each column but the top one, which takes the rest.
    #[inline(always)]
    pub fn carry(&mut self) {
        each_limb!(j < L - 1 => {
            self.sums[j + 1] = self.sums[j + 1].add_wide(self.sums[j].shift_right_wide(BITS));
            self.sums[j] = self.sums[j].and(V::splat_wide(Self::MASK.into()));
        });
        self.first_zero = L;
    }

    /// The limbs in the even lanes, ready to be a factor.
    #[inline(always)]
    pub fn into_limbs(mut self) -> [V; L] {
        self.carry();
        std::array::from_fn(|j| self.sums[j])
    }

    /// A half for [`Limbs::join`]. Each column's overflow is added to the next without being taken away, so a limb
    /// is the low BITS bits of its column.
    #[inline(always)]
    pub fn into_half(self) -> [V; L] {
        let mut half = [self.sums[0]; L];
        each_limb!(j < L - 1 => {
            half[j + 1] = self.sums[j + 1].add_wide(half[j].shift_right_wide(BITS));
        });
        half
    }
}

/// The odd lanes, moved to where a product takes them.
#[inline(always)]
pub(super) fn odd_lanes<V: Vector, const L: usize>(row: &[V; L]) -> [V; L] {
    let mut odd = *row;
    each_limb!(i < L => {
        odd[i] = row[i].odd_lanes();
    });
    odd
}

impl<V: Vector, P: MontConfig<N>, const N: usize, const L: usize, const BITS: usize> Limbs<V, P, N, L, BITS> {
    /// Joins two halves that [`Columns::into_half`] gave.
    #[inline(always)]
    pub(super) fn join(even: &[V; L], odd: &[V; L]) -> Self {
        let mut whole = *even;
        each_limb!(i < L => {
            let both = V::interleave(even[i], odd[i]);
            whole[i] = if i + 1 < L { both.and(V::splat(Self::MASK)) } else { both };
        });
        Self(whole, PhantomData)
    }
}
