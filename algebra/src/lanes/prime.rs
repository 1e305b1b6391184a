//! Lanes of a prime field, and the formulas that build a quadratic extension from them.

use super::traits::Lanes;

/// Lanes of a prime field, on which a quadratic extension can be built.
///
/// A *skewed* product is the true one times a constant of the backend. Its factors and its result are loose.
/// It is cheaper than the true one, and as good in a `Fraction`, where the constant cancels.
pub trait PrimeLanes: Lanes {
    /// The coefficients of (a0 + a1·u)(b0 + b1·u), where u² = −`BETA`.
    #[inline(always)]
    fn mul_quadratic<const BETA: u8>([a0, a1]: [Self; 2], [b0, b1]: [Self; 2]) -> [Self; 2] {
        karatsuba::<Self, BETA>([a0, a1], [b0, b1])
    }

    /// The coefficients of (a0 + a1·u)².
    #[inline(always)]
    fn square_quadratic<const BETA: u8>(a: [Self; 2]) -> [Self; 2] {
        complex_square::<Self, BETA>(a)
    }

    /// Σ aᵢ·bᵢ, for up to four terms of a curve's base field.
    #[inline(always)]
    fn dot<const K: usize>(a: &[Self; K], b: &[Self; K]) -> Self {
        // A closure here would be compiled without the backend's instructions.
        let mut sum = a[0] * b[0];
        for i in 1..K {
            sum = sum + a[i] * b[i];
        }
        sum
    }

    /// [`Lanes::raw_mul`] in the extension.
    #[inline(always)]
    fn raw_mul_quadratic<const BETA: u8>(a: &[Self; 2], b: &[Self; 2]) -> [Self; 2] {
        Self::mul_quadratic::<BETA>(*a, *b)
    }

    /// [`Lanes::raw_square`] in the extension.
    #[inline(always)]
    fn raw_square_quadratic<const BETA: u8>(a: &[Self; 2]) -> [Self; 2] {
        Self::square_quadratic::<BETA>(*a)
    }

    /// The same fraction of the extension with a denominator in this field. All four are loose.
    #[inline(always)]
    fn rationalised<const BETA: u8>(numerator: &[Self; 2], denominator: &[Self; 2]) -> ([Self; 2], Self) {
        rationalised::<Self, BETA>(numerator, denominator)
    }

    /// The skewed product.
    #[inline(always)]
    fn skewed_mul(&self, other: &Self) -> Self {
        *self * *other
    }

    /// Two skewed products that share the factor `self`: `passenger` ← `passenger`·`self`, and `self` ← `self`·`step`.
    #[inline(always)]
    fn skewed_advance(&mut self, passenger: &mut Self, step: &Self) {
        *passenger = *passenger * *self;
        *self = *self * *step;
    }
}

/// The product with `BETA`, by additions.
#[inline(always)]
pub(super) fn times_beta<L: Lanes, const BETA: u8>(value: L) -> L {
    const { assert!(BETA == 1 || BETA == 5) };
    if BETA == 1 { value } else { value.double().double() + value }
}

/// A product in the extension, from three in the prime field.
#[inline(always)]
pub(super) fn karatsuba<L: Lanes, const BETA: u8>([a0, a1]: [L; 2], [b0, b1]: [L; 2]) -> [L; 2] {
    let low = a0 * b0;
    let high = a1 * b1;
    [low - times_beta::<L, BETA>(high), (a0 + a1) * (b0 + b1) - low - high]
}

/// A square in the extension, from two products: (a0 + a1)(a0 − β·a1) = a0² − β·a1² − (β − 1)·a0·a1.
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
