//! The type of the lanes, its constants, and the steps that its sums are made of.

use std::marker::PhantomData;

use ark_ff::MontConfig;

use super::vector::Vector;

/// One field element in each lane of `V`, as its limbs, lowest first.
pub struct Limbs<V, P, const N: usize, const L: usize, const BITS: usize>(
    pub(super) [V; L],
    pub(super) PhantomData<fn() -> P>,
);

impl<V: Vector, P, const N: usize, const L: usize, const BITS: usize> Clone for Limbs<V, P, N, L, BITS> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<V: Vector, P, const N: usize, const L: usize, const BITS: usize> Copy for Limbs<V, P, N, L, BITS> {}

/// An integer's limbs. It must fit them.
pub(super) const fn split<const N: usize, const L: usize>(words: &[u64; N], bits: usize) -> [u32; L] {
    let mut limbs = [0; L];
    let mut i = 0;
    while i < L {
        let word = bits * i / 64;
        let next = if word + 1 < N { words[word + 1] } else { 0 };
        let pair = (next as u128) << 64 | words[word] as u128;
        limbs[i] = (pair >> (bits * i % 64)) as u32 & ((1 << bits) - 1);
        i += 1;
    }
    limbs
}

impl<V: Vector, P: MontConfig<N>, const N: usize, const L: usize, const BITS: usize> Limbs<V, P, N, L, BITS> {
    /// The bits of one limb.
    pub(super) const MASK: u32 = (1 << BITS) - 1;

    /// The limbs of p.
    pub(super) const MODULUS: [u32; L] = {
        assert!(P::MODULUS.0[N - 1] < 1 << 63 && BITS * L > 64 * N && BITS * (L - 1) < 64 * N && BITS <= 30);
        split(&P::MODULUS.0, BITS)
    };

    /// The limbs of `factor`·p. The top one has the sign.
    pub(super) const fn multiple(factor: i64) -> [i32; L] {
        let mut limbs = [0; L];
        let mut rest = 0;
        let mut i = 0;
        while i < L {
            rest += factor * Self::MODULUS[i] as i64;
            limbs[i] = if i + 1 < L { rest as i32 & Self::MASK as i32 } else { rest as i32 };
            rest >>= BITS;
            i += 1;
        }
        limbs
    }

    /// The limbs of 2p, where each has borrowed from the next, so that a carried limb can be taken from it.
    pub(super) const BORROWED_DOUBLE: [u32; L] = {
        let double = Self::multiple(2);
        let mut limbs = [0; L];
        let mut i = 0;
        while i < L {
            let borrowed = if i + 1 < L { 1 << BITS } else { 0 };
            limbs[i] = double[i] as u32 + borrowed - (i > 0) as u32;
            i += 1;
        }
        limbs
    };

    #[inline(always)]
    pub(super) fn zero() -> Self {
        Self([V::splat(0); L], PhantomData)
    }

    /// The lanes that are zero.
    #[inline(always)]
    pub(super) fn zero_lanes(&self) -> V::Flags {
        let mut bits = V::splat(0);
        each_limb!(i < L => {
            bits = bits.or(self.0[i]);
        });
        bits.equal(V::splat(0))
    }

    /// Moves signed carries upwards. The top limb keeps the sign of the whole.
    #[inline(always)]
    pub(super) fn carry(mut t: [V; L]) -> [V; L] {
        each_limb!(i < L - 1 => {
            t[i + 1] = t[i + 1].add(t[i].shift_right_signed(BITS));
            t[i] = t[i].and(V::splat(Self::MASK));
        });
        t
    }

    /// Takes −p ≤ t < p, as the limbs of a − b or of a + b − p; returns t mod p. With or without p, such a
    /// limb and its carry are at most 2·(2^BITS − 1) + 1 and at least −2^BITS, which fits 32 signed bits.
    #[inline(always)]
    pub(super) fn settle(mut t: [V; L]) -> Self {
        let mut top = t[0];
        each_limb!(i < L - 1 => {
            top = t[i + 1].add(top.shift_right_signed(BITS));
        });
        let is_negative = top.negative();
        each_limb!(i < L => {
            t[i] = t[i].add(V::splat(Self::MODULUS[i]).only_where(is_negative));
        });
        Self(Self::carry(t), PhantomData)
    }

    /// `self` − `other` + `MULTIPLE`·p, which must not be negative.
    #[inline(always)]
    pub(super) fn raised_sub<const MULTIPLE: i64>(&self, other: &Self) -> Self {
        let multiple = const { Self::multiple(MULTIPLE) };
        let mut raised = self.0;
        each_limb!(i < L => {
            raised[i] = self.0[i].sub(other.0[i]).add(V::splat(multiple[i] as u32));
        });
        Self(Self::carry(raised), PhantomData)
    }

    /// The sum, carried but not reduced.
    #[inline(always)]
    pub(super) fn unreduced_add(&self, other: &Self) -> Self {
        let mut sum = self.0;
        each_limb!(i < L => {
            sum[i] = self.0[i].add(other.0[i]);
        });
        Self(Self::carry(sum), PhantomData)
    }

    /// Lanes of `set` where the flag is set, and of `clear` elsewhere.
    #[inline(always)]
    pub(super) fn blend(flags: V::Flags, set: [V; L], mut clear: [V; L]) -> Self {
        each_limb!(i < L => {
            clear[i] = V::blend(flags, set[i], clear[i]);
        });
        Self(clear, PhantomData)
    }
}
