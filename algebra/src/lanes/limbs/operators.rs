//! The operators and traits through which kernels use [`Limbs`].

use std::{
    marker::PhantomData,
    ops::{Add, Mul, Neg, Sub},
};

use ark_ff::{BigInt, Fp, MontBackend, MontConfig};

use super::{element::Limbs, twiddle, vector::Vector};
use crate::lanes::{
    prime::{self, PrimeLanes, complex_square, times_beta},
    traits::{Lanes, Mask},
};

impl<V: Vector, P: MontConfig<N>, const N: usize, const L: usize, const BITS: usize> Add
    for Limbs<V, P, N, L, BITS>
{
    type Output = Self;

    #[inline(always)]
    fn add(mut self, other: Self) -> Self {
        each_limb!(i < L => {
            self.0[i] = self.0[i].add(other.0[i]).sub(V::splat(Self::MODULUS[i]));
        });
        Self::settle(self.0)
    }
}

impl<V: Vector, P: MontConfig<N>, const N: usize, const L: usize, const BITS: usize> Sub
    for Limbs<V, P, N, L, BITS>
{
    type Output = Self;

    #[inline(always)]
    fn sub(mut self, other: Self) -> Self {
        each_limb!(i < L => {
            self.0[i] = self.0[i].sub(other.0[i]);
        });
        Self::settle(self.0)
    }
}

impl<V: Vector, P: MontConfig<N>, const N: usize, const L: usize, const BITS: usize> Neg
    for Limbs<V, P, N, L, BITS>
{
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        let is_zero = self.zero_lanes();
        let mut negated = Self::zero().raised_sub::<1>(&self);
        each_limb!(i < L => {
            negated.0[i] = negated.0[i].except_where(is_zero);
        });
        negated
    }
}

impl<V: Vector, P: MontConfig<N>, const N: usize, const L: usize, const BITS: usize> Mul
    for Limbs<V, P, N, L, BITS>
{
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self::product(&self, &other)
    }
}

impl<V: Vector, P: MontConfig<N>, const N: usize, const L: usize, const BITS: usize> Lanes
    for Limbs<V, P, N, L, BITS>
{
    type Field = Fp<MontBackend<P, N>, N>;
    type Twiddle = twiddle::Table<L>;
    const WIDTH: usize = V::WIDTH;

    #[inline(always)]
    fn enter<R>(work: impl FnOnce() -> R) -> R {
        V::enter(work)
    }

    #[inline(always)]
    fn gather<'a>(get: impl Fn(usize) -> &'a Self::Field) -> Self {
        // An element has up to three parts of 128 bits. Transposing a part gives four of its 32-bit words.
        let mut parts = [[V::splat(0); 4]; 3];
        unrolled!(part, N / 2, {
            unrolled!(lane, 4, {
                parts[part][lane] = V::from_groups(
                    #[inline(always)]
                    |group| &get(4 * group + lane).0.0.as_chunks().0[part],
                );
            }, 0 1 2 3);
            parts[part] = V::transpose(parts[part]);
        }, 0 1 2);
        let words = parts.as_flattened();
        let mut limbs = Self::zero();
        each_limb!(i < L => {
            let index = BITS * i / 32;
            let shift = BITS * i % 32;
            let mut limb = words[index].shift_right(shift);
            if shift + BITS > 32 && index + 1 < 2 * N {
                limb = limb.or(words[index + 1].shift_left(32 - shift));
            }
            limbs.0[i] = limb.and(V::splat(Self::MASK));
        });
        limbs
    }

    #[inline(always)]
    fn scatter(self, mut put: impl FnMut(usize, Self::Field)) {
        let mut parts = [[V::splat(0); 4]; 3];
        let words = parts.as_flattened_mut();
        each_limb!(i < L => {
            let index = BITS * i / 32;
            let shift = BITS * i % 32;
            words[index] = words[index].or(self.0[i].shift_left(shift));
            if shift + BITS > 32 && index + 1 < 2 * N {
                words[index + 1] = self.0[i].shift_right(32 - shift);
            }
        });
        let parts = [V::transpose(parts[0]), V::transpose(parts[1]), V::transpose(parts[2])];
        unrolled!(lane, V::WIDTH, {
            let mut element = [0; N];
            for word in 0..N {
                element[word] = parts[word / 2][lane % 4].group(lane / 4)[word % 2];
            }
            put(lane, Fp::new_unchecked(BigInt(element)));
        }, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    }

    #[inline(always)]
    fn is_zero(self) -> Mask {
        V::mask(self.zero_lanes())
    }

    /// The raw square of a reduced value is below p²/R + 1.001p, and so below 2p.
    #[inline(always)]
    fn square(self) -> Self {
        V::call(
            #[inline(always)]
            move || self.raw_square().reduced_once(),
        )
    }

    #[inline(always)]
    fn equals(&self, other: &Self) -> Mask {
        let mut differences = *self;
        each_limb!(i < L => {
            differences.0[i] = self.0[i].xor(other.0[i]);
        });
        differences.is_zero()
    }

    #[inline(always)]
    fn may_equal(&self, other: &Self) -> bool {
        V::mask(self.0[0].equal(other.0[0])) != 0
    }

    #[inline(always)]
    fn may_be_zero(&self) -> bool {
        self.may_equal(&Self::zero())
    }

    #[inline(always)]
    fn loose_sub(&self, other: &Self) -> Self {
        self.raised_sub::<1>(other)
    }

    #[inline(always)]
    fn raw_mul(&self, other: &Self) -> Self {
        Self::skewed_dot([&self.scaled()], [&other.0])
    }

    #[inline(always)]
    fn raw_square(&self) -> Self {
        // Each factor takes half of the scale. An odd bit is not carried, so that the limbs stay in proportion.
        let lesser = self.shifted(Self::SCALE_BITS / 2);
        let mut greater = lesser;
        each_limb!(i < L => {
            greater[i] = lesser[i].shift_left(Self::SCALE_BITS % 2);
        });
        Self::skewed_squares([&greater], [&lesser])
    }

    #[inline(always)]
    fn minus_vartime<const M: usize>(&self, subtrahends: [&Self; M]) -> Self {
        const { assert!(M <= 2) };
        let mut difference = self.0;
        for subtrahend in subtrahends {
            each_limb!(i < L => {
                difference[i] = difference[i].sub(subtrahend.0[i]);
            });
        }
        Self::reduce_vartime::<false>(difference)
    }

    #[inline(always)]
    fn lazy_sum_and_difference(&self, product: &Self) -> (Self, Self) {
        const { assert!(BITS <= 29) };
        let carried = Self::carry(self.0);
        let mut sum = carried;
        let mut difference = carried;
        each_limb!(i < L => {
            sum[i] = carried[i].add(product.0[i]);
            let negated = V::splat(Self::BORROWED_DOUBLE[i]).sub(product.0[i]);
            difference[i] = carried[i].add(negated);
        });
        (Self(sum, PhantomData), Self(difference, PhantomData))
    }

    #[inline(always)]
    fn reduced_vartime(&self) -> Self {
        Self::reduce_vartime::<true>(self.0)
    }

    #[inline(always)]
    fn select(mask: Mask, set: Self, clear: Self) -> Self {
        Self::blend(V::flags(mask), set.0, clear.0)
    }
}

impl<V: Vector, P: MontConfig<N>, const N: usize, const L: usize, const BITS: usize> PrimeLanes
    for Limbs<V, P, N, L, BITS>
{
    #[inline(never)]
    fn dot<const K: usize>(a: &[Self; K], b: &[Self; K]) -> Self {
        Self::enter(
            #[inline(always)]
            || {
                let mut scaled = [a[0].0; K];
                unrolled!(k < K => {
                    scaled[k] = a[k].scaled();
                });
                Self::whole_dot(scaled.each_ref(), b.each_ref().map(|factor| &factor.0))
            },
        )
    }

    /// Four products and two reductions cost as much as Karatsuba's three of each, and need none of
    /// its five additions.
    #[inline(always)]
    fn mul_quadratic<const BETA: u8>(a: [Self; 2], b: [Self; 2]) -> [Self; 2] {
        let scaled = [a[0].scaled(), a[1].scaled()];
        let twisted = -times_beta::<Self, BETA>(b[1]);
        [Self::two_products(&scaled, &b[0], &twisted), Self::two_products(&scaled, &b[1], &b[0])]
    }

    /// Each part is below 8p²/R + 1.001p.
    #[inline(always)]
    fn raw_mul_quadratic<const BETA: u8>(a: &[Self; 2], b: &[Self; 2]) -> [Self; 2] {
        if BETA != 1 {
            return Self::mul_quadratic::<BETA>(Self::both_reduced_vartime(a), Self::both_reduced_vartime(b));
        }
        let real = a[0].scaled();
        let imaginary = a[1].scaled();
        let negated = Self::zero().raised_sub::<2>(&a[1]).scaled();
        let b = [&b[0].0, &b[1].0];
        [Self::skewed_dot([&real, &negated], b), Self::skewed_dot([&imaginary, &real], b)]
    }

    /// Each part is below 16p²/R + 1.001p, which is below 5p because 5p < R.
    #[inline(always)]
    fn raw_square_quadratic<const BETA: u8>(a: &[Self; 2]) -> [Self; 2] {
        const { assert!(P::MODULUS.0[N - 1] < u64::MAX / 5) };
        if BETA != 1 {
            return complex_square::<Self, BETA>(Self::both_reduced_vartime(a));
        }
        let [real, imaginary] = a;
        let sum = real.unreduced_add(imaginary);
        let difference = real.raised_sub::<2>(imaginary);
        let doubled = real.shifted(Self::SCALE_BITS + 1);
        [sum.raw_mul(&difference), Self::skewed_dot([&doubled], [&imaginary.0])]
    }

    /// Both sides are skewed alike.
    #[inline(always)]
    fn rationalised<const BETA: u8>(numerator: &[Self; 2], denominator: &[Self; 2]) -> ([Self; 2], Self) {
        if BETA != 1 {
            let numerator = Self::both_reduced_vartime(numerator);
            let denominator = Self::both_reduced_vartime(denominator);
            return prime::rationalised::<Self, BETA>(&numerator, &denominator);
        }
        let [real, imaginary] = [&numerator[0].0, &numerator[1].0];
        let negated = Self::zero().raised_sub::<2>(&numerator[0]).0;
        let parts = [&denominator[0].0, &denominator[1].0];
        let product =
            [Self::skewed_dot([real, imaginary], parts), Self::skewed_dot([imaginary, &negated], parts)];
        (product, Self::skewed_squares(parts, parts))
    }

    #[inline(always)]
    fn skewed_mul(&self, other: &Self) -> Self {
        Self::skewed_dot([&self.0], [&other.0])
    }

    #[inline(always)]
    fn skewed_advance(&mut self, passenger: &mut Self, step: &Self) {
        self.advance(passenger, step);
    }
}
