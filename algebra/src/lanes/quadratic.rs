//! The quadratic extension Fp[u]/(u² + BETA) over any prime lanes.

use std::{
    marker::PhantomData,
    ops::{Add, Mul, Neg, Sub},
};

use ark_ff::{AdditiveGroup, Fp2, Fp2Config};

use super::{
    backend::Backend,
    field::TunedField,
    prime::{PrimeLanes, times_beta},
    single::mul,
    traits::{Lanes, MAX_WIDTH, Mask},
};

/// Elements a0 + a1·u of the extension, as the lanes of a0 and those of a1.
pub struct Quadratic<L, C, const BETA: u8>(pub(super) [L; 2], PhantomData<fn() -> C>);

impl<L: Copy, C, const BETA: u8> Clone for Quadratic<L, C, BETA> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<L: Copy, C, const BETA: u8> Copy for Quadratic<L, C, BETA> {}

impl<L: Lanes, C, const BETA: u8> Add for Quadratic<L, C, BETA> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self([self.0[0] + other.0[0], self.0[1] + other.0[1]], PhantomData)
    }
}

impl<L: Lanes, C, const BETA: u8> Sub for Quadratic<L, C, BETA> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self([self.0[0] - other.0[0], self.0[1] - other.0[1]], PhantomData)
    }
}

impl<L: Lanes, C, const BETA: u8> Neg for Quadratic<L, C, BETA> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self([-self.0[0], -self.0[1]], PhantomData)
    }
}

impl<L: PrimeLanes, C, const BETA: u8> Mul for Quadratic<L, C, BETA> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self(L::mul_quadratic::<BETA>(self.0, other.0), PhantomData)
    }
}

impl<L: PrimeLanes<Field = C::Fp>, C: Fp2Config, const BETA: u8> Lanes for Quadratic<L, C, BETA> {
    type Field = Fp2<C>;
    type Twiddle = Self;
    const WIDTH: usize = L::WIDTH;

    #[inline(always)]
    fn enter<R>(work: impl FnOnce() -> R) -> R {
        L::enter(work)
    }

    #[inline(always)]
    fn gather<'a>(get: impl Fn(usize) -> &'a Fp2<C>) -> Self {
        Self([L::gather(|lane| &get(lane).c0), L::gather(|lane| &get(lane).c1)], PhantomData)
    }

    #[inline(always)]
    fn scatter(self, mut put: impl FnMut(usize, Fp2<C>)) {
        let mut c0 = [C::Fp::ZERO; MAX_WIDTH];
        self.0[0].scatter(|lane, value| c0[lane] = value);
        self.0[1].scatter(|lane, c1| put(lane, Fp2::new(c0[lane], c1)));
    }

    #[inline(always)]
    fn is_zero(self) -> Mask {
        self.0[0].is_zero() & self.0[1].is_zero()
    }

    #[inline(always)]
    fn equals(&self, other: &Self) -> Mask {
        self.0[0].equals(&other.0[0]) & self.0[1].equals(&other.0[1])
    }

    #[inline(always)]
    fn select(mask: Mask, set: Self, clear: Self) -> Self {
        Self([L::select(mask, set.0[0], clear.0[0]), L::select(mask, set.0[1], clear.0[1])], PhantomData)
    }

    #[inline(always)]
    fn square(self) -> Self {
        Self(L::square_quadratic::<BETA>(self.0), PhantomData)
    }

    #[inline(always)]
    fn may_equal(&self, other: &Self) -> bool {
        self.0[0].may_equal(&other.0[0])
    }

    #[inline(always)]
    fn may_be_zero(&self) -> bool {
        self.0[0].may_be_zero()
    }

    #[inline(always)]
    fn loose_sub(&self, other: &Self) -> Self {
        Self([self.0[0].loose_sub(&other.0[0]), self.0[1].loose_sub(&other.0[1])], PhantomData)
    }

    #[inline(always)]
    fn raw_mul(&self, other: &Self) -> Self {
        Self(L::raw_mul_quadratic::<BETA>(&self.0, &other.0), PhantomData)
    }

    #[inline(always)]
    fn raw_square(&self) -> Self {
        Self(L::raw_square_quadratic::<BETA>(&self.0), PhantomData)
    }

    #[inline(always)]
    fn minus_vartime<const M: usize>(&self, subtrahends: [&Self; M]) -> Self {
        let real = self.0[0].minus_vartime(subtrahends.map(|each| &each.0[0]));
        let imaginary = self.0[1].minus_vartime(subtrahends.map(|each| &each.0[1]));
        Self([real, imaginary], PhantomData)
    }

    #[inline(always)]
    fn reduced_vartime(&self) -> Self {
        Self([self.0[0].reduced_vartime(), self.0[1].reduced_vartime()], PhantomData)
    }
}

/// Lanes of a quadratic extension, with access to the two coefficients.
pub trait QuadraticLanes: Lanes {
    /// The lanes of one coefficient.
    type Prime: PrimeLanes;

    /// The coefficients a0 and a1 of a0 + a1·u.
    fn parts(self) -> [Self::Prime; 2];

    /// The elements a0 + a1·u, from a0 and a1.
    fn from_parts(parts: [Self::Prime; 2]) -> Self;

    /// The product with u, which generates the extension.
    fn times_u(&self) -> Self;

    /// The conjugate a0 − a1·u.
    #[inline(always)]
    fn conjugate(&self) -> Self {
        let [a0, a1] = self.parts();
        Self::from_parts([a0, -a1])
    }

    /// The product with the conjugate.
    fn norm(&self) -> Self::Prime;

    /// The product with elements of the prime field.
    #[inline(always)]
    fn scale(&self, factor: &Self::Prime) -> Self {
        let [a0, a1] = self.parts();
        Self::from_parts([mul(&a0, factor), mul(&a1, factor)])
    }
}

impl<L: PrimeLanes<Field = C::Fp>, C: Fp2Config, const BETA: u8> QuadraticLanes for Quadratic<L, C, BETA> {
    type Prime = L;

    #[inline(always)]
    fn parts(self) -> [L; 2] {
        self.0
    }

    #[inline(always)]
    fn from_parts(parts: [L; 2]) -> Self {
        Self(parts, PhantomData)
    }

    #[inline(always)]
    fn times_u(&self) -> Self {
        Self([-times_beta::<L, BETA>(self.0[1]), self.0[0]], PhantomData)
    }

    #[inline(always)]
    fn norm(&self) -> L {
        L::dot(&self.0, &[self.0[0], times_beta::<L, BETA>(self.0[1])])
    }
}

/// A quadratic extension, whose lanes can be taken apart.
pub trait QuadraticField: TunedField<BasePrimeField: TunedField> {
    /// The field's lanes on the backend `B`, seen as pairs of coefficients.
    type Pairs<B: Backend>: QuadraticLanes<Field = Self, Prime: Lanes<Field = Self::BasePrimeField>>;
}
