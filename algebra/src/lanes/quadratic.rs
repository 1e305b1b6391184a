//! The quadratic extension Fp[u]/(u² + BETA) over any prime lanes.

use std::{
    marker::PhantomData,
    ops::{Add, Mul, Neg, Sub},
};

use ark_ff::{AdditiveGroup, Fp2, Fp2Config};

use super::{Lanes, MAX_WIDTH, Mask, PrimeLanes, single::mul};

pub struct Quadratic<L, C, const BETA: u8>(pub(super) [L; 2], PhantomData<fn() -> C>);

impl<L: Copy, C, const BETA: u8> Clone for Quadratic<L, C, BETA> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<L: Copy, C, const BETA: u8> Copy for Quadratic<L, C, BETA> {}

#[inline(always)]
pub(super) fn times_beta<L: Lanes, const BETA: u8>(value: L) -> L {
    const { assert!(BETA == 1 || BETA == 5) };
    if BETA == 1 { value } else { value.double().double() + value }
}

#[inline(always)]
pub(super) fn karatsuba<L: Lanes, const BETA: u8>([a0, a1]: [L; 2], [b0, b1]: [L; 2]) -> [L; 2] {
    let (low, high) = (a0 * b0, a1 * b1);
    [low - times_beta::<L, BETA>(high), (a0 + a1) * (b0 + b1) - low - high]
}

/// Two products: (a0 + a1)(a0 − β·a1) = a0² − β·a1² − (β − 1)·a0·a1.
#[inline(always)]
pub(super) fn complex_square<L: Lanes, const BETA: u8>([a0, a1]: [L; 2]) -> [L; 2] {
    let cross = (a0 * a1).double();
    let mixed = (a0 + a1) * (a0 - times_beta::<L, BETA>(a1));
    [if BETA == 1 { mixed } else { mixed + cross.double() }, cross]
}

/// Both sides of a fraction times the conjugate of its denominator.
#[inline(always)]
pub(super) fn rationalised<L: PrimeLanes, const BETA: u8>(
    numerator: &[L; 2],
    denominator: &[L; 2],
) -> ([L; 2], L) {
    let [real, imaginary] = *denominator;
    let norm = L::dot(denominator, &[real, times_beta::<L, BETA>(imaginary)]);
    (L::mul_quadratic::<BETA>(*numerator, [real, -imaginary]), norm)
}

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

pub trait QuadraticLanes: Lanes {
    type Prime: PrimeLanes;

    fn parts(self) -> [Self::Prime; 2];

    fn from_parts(parts: [Self::Prime; 2]) -> Self;

    fn times_u(&self) -> Self;

    #[inline(always)]
    fn conjugate(&self) -> Self {
        let [a0, a1] = self.parts();
        Self::from_parts([a0, -a1])
    }

    /// The product with the conjugate.
    fn norm(&self) -> Self::Prime;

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
