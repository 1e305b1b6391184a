//! Divisions that share one inversion (Montgomery's trick).
//!
//! Each fraction is begun in turn, which multiplies a running product by its denominator. The product is
//! inverted once. Then each is finished, in the reverse order, which takes its denominator out of the inverse.

use ark_ff::{AdditiveGroup, Field, Fp2Config};

use super::{
    field::{Fraction, TunedField, invert_lanes_vartime},
    prime::PrimeLanes,
    quadratic::Quadratic,
    traits::Lanes,
};

/// The inverse with which to finish the fractions that made up `product`.
#[inline(always)]
pub fn invert_product_vartime<L: PrimeLanes<Field: TunedField>>(product: &L) -> L {
    // A quotient takes one skewed product more than its denominator does.
    let skewed = product.skewed_mul(&L::splat(&L::Field::ONE));
    invert_lanes_vartime(skewed.reduced_vartime())
}

/// A fraction of a prime field. The numerator takes the earlier denominators at once. Both steps
/// then have two products with a common factor.
pub struct OfPrimes<L> {
    value: L,
    denominator: L,
}

impl<L: PrimeLanes<Field: TunedField>> Fraction for OfPrimes<L> {
    type Lanes = L;
    type Prime = L;

    #[inline(always)]
    fn blank() -> Self {
        let zero = L::splat(&L::Field::ZERO);
        Self { value: zero, denominator: zero }
    }

    #[inline(always)]
    fn begin(&mut self, numerator: L, denominator: L, product: &mut L) {
        self.value = numerator;
        self.denominator = denominator;
        product.skewed_advance(&mut self.value, &self.denominator);
    }

    #[inline(always)]
    fn finish(&mut self, inverse: &mut L) {
        inverse.skewed_advance(&mut self.value, &self.denominator);
    }

    #[inline(always)]
    fn quotient(&self) -> &L {
        &self.value
    }
}

/// A fraction of a quadratic extension. The denominator is replaced by its norm, so that the running
/// product stays in the prime field.
pub struct OfQuadratics<L, C, const BETA: u8> {
    value: Quadratic<L, C, BETA>,
    norm: L,
    /// The product of the earlier norms, and then the inverse of this one.
    scale: L,
}

impl<L, C, const BETA: u8> Fraction for OfQuadratics<L, C, BETA>
where
    L: PrimeLanes<Field = C::Fp>,
    C: Fp2Config<Fp: TunedField>,
{
    type Lanes = Quadratic<L, C, BETA>;
    type Prime = L;

    #[inline(always)]
    fn blank() -> Self {
        let zero = L::splat(&L::Field::ZERO);
        Self { value: Lanes::splat(&AdditiveGroup::ZERO), norm: zero, scale: zero }
    }

    #[inline(always)]
    fn begin(&mut self, numerator: Self::Lanes, denominator: Self::Lanes, product: &mut L) {
        (self.value.0, self.norm) = L::rationalised::<BETA>(&numerator.0, &denominator.0);
        self.scale = *product;
        *product = self.scale.skewed_mul(&self.norm);
    }

    #[inline(always)]
    fn finish(&mut self, inverse: &mut L) {
        inverse.skewed_advance(&mut self.scale, &self.norm);
        let [real, imaginary] = &mut self.value.0;
        self.scale.skewed_advance(real, imaginary);
        *imaginary = self.scale;
    }

    #[inline(always)]
    fn quotient(&self) -> &Self::Lanes {
        &self.value
    }
}
