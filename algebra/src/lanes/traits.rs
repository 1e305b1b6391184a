//! The operations that every kind of lanes has.

use std::ops::{Add, Mul, Neg, Sub};

use ark_ff::Field;

/// A set of lanes. Bit `i` stands for lane `i`. Bits past the width are zero.
pub type Mask = u16;

/// The most lanes that any backend has.
pub const MAX_WIDTH: usize = 16;

/// `WIDTH` field elements, operated on side by side. Only the methods named `_vartime` branch on a value.
///
/// A value is fully reduced, unless a method says that it is one of these kinds, which spare reductions:
///
/// - A *loose* value is below 2p. Both factors of a product may be loose only in a curve's base field.
/// - A *raw* product is below 5p, and serves only for [`Self::minus_vartime`].
/// - A *lazy* value is a sum in an NTT, below 60p, whose limbs may not be carried.
///
/// Each kind includes the reduced values, so a backend that gains nothing from them keeps the default methods.
pub trait Lanes:
    Copy
    + Send
    + Sync
    + 'static
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Neg<Output = Self>
{
    /// The arkworks type of one element.
    type Field: Field;
    /// A factor that is prepared for multiplying these lanes.
    type Twiddle: Twiddle<Self>;
    /// The number of lanes.
    const WIDTH: usize;
    /// The mask of every lane.
    const ALL: Mask = ((1u32 << Self::WIDTH) - 1) as Mask;

    /// Loads each lane from the element that `get` gives for its index.
    fn gather<'a>(get: impl Fn(usize) -> &'a Self::Field) -> Self;

    /// Hands each lane's index and element to `put`.
    fn scatter(self, put: impl FnMut(usize, Self::Field));

    /// The lanes that are zero.
    fn is_zero(self) -> Mask;

    /// Lanes of `set` where the mask has a bit, and of `clear` elsewhere.
    fn select(mask: Mask, set: Self, clear: Self) -> Self;

    /// Runs `work` with these lanes' instructions enabled. It is `Backend::enter` for code that is generic over the
    /// lanes alone.
    #[inline(always)]
    fn enter<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    /// One element in every lane.
    #[inline(always)]
    fn splat(value: &Self::Field) -> Self {
        Self::gather(|_| value)
    }

    /// The square of each lane.
    #[inline(always)]
    fn square(self) -> Self {
        self * self
    }

    /// Twice each lane.
    #[inline(always)]
    fn double(self) -> Self {
        self + self
    }

    /// The lanes in which the two are equal.
    #[inline(always)]
    fn equals(&self, other: &Self) -> Mask {
        (*self - *other).is_zero()
    }

    /// A quick test, which is false only if no lane is equal.
    #[inline(always)]
    fn may_equal(&self, other: &Self) -> bool {
        self.equals(other) != 0
    }

    /// A quick test, which is false only if no lane is zero.
    #[inline(always)]
    fn may_be_zero(&self) -> bool {
        self.is_zero() != 0
    }

    /// The loose difference.
    #[inline(always)]
    fn loose_sub(&self, other: &Self) -> Self {
        *self - *other
    }

    /// The raw product of two loose values. In a prime field, that of two reduced values is below 1.5p.
    #[inline(always)]
    fn raw_mul(&self, other: &Self) -> Self {
        *self * *other
    }

    /// The raw square of a loose value.
    #[inline(always)]
    fn raw_square(&self) -> Self {
        self.square()
    }

    /// A raw or loose value minus up to two reduced ones, reduced.
    #[inline(always)]
    fn minus_vartime<const M: usize>(&self, subtrahends: [&Self; M]) -> Self {
        let mut difference = *self;
        for subtrahend in subtrahends {
            difference = difference - *subtrahend;
        }
        difference
    }

    /// The lazy sum and difference of a lazy value and one below 1.5p. Each exceeds `self` by at most 2p.
    #[inline(always)]
    fn lazy_sum_and_difference(&self, product: &Self) -> (Self, Self) {
        (*self + *product, *self - *product)
    }

    /// A value of any kind, reduced.
    #[inline(always)]
    fn reduced_vartime(&self) -> Self {
        *self
    }

    /// The first lane.
    #[inline(always)]
    fn first(self) -> Self::Field {
        let mut first = Self::Field::default();
        self.scatter(|lane, value| {
            if lane == 0 {
                first = value;
            }
        });
        first
    }
}

/// A scalar that is the same in every lane and multiplies many values, so that preparing it pays.
pub trait Twiddle<L: Lanes>: Send + Sync + 'static {
    /// Prepares a scalar.
    fn new(value: &L::Field) -> Self;

    /// The product with a lazy value, below 1.5p.
    fn times(&self, lanes: &L) -> L;
}

impl<L: Lanes> Twiddle<L> for L {
    #[inline(always)]
    fn new(value: &L::Field) -> Self {
        Self::splat(value)
    }

    #[inline(always)]
    fn times(&self, lanes: &L) -> L {
        *self * *lanes
    }
}
