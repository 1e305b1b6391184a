//! The link from an arkworks field to its lanes, and inversion on lanes.

use ark_ff::Field;

use super::{
    backend::Backend,
    prime::PrimeLanes,
    traits::{Lanes, MAX_WIDTH},
};

/// A field that has lanes on every backend.
pub trait TunedField: Field {
    /// The field's lanes on the backend `B`.
    type On<B: Backend>: Lanes<Field = Self>;
    /// A division of those lanes that shares its inversion with others.
    type Fraction<B: Backend>: Fraction<Lanes = Self::On<B>>;

    /// The inverse, or zero for zero.
    fn invert_vartime(&self) -> Self;
}

/// A division that waits for an inversion which it shares with others. All its values are loose.
pub trait Fraction {
    /// The lanes of the numerator, the denominator and the quotient.
    type Lanes: Lanes;
    /// The lanes of the running product, which starts at one.
    type Prime: PrimeLanes<Field: TunedField>;

    /// Room for a fraction.
    fn blank() -> Self;

    /// Starts a division, and multiplies the running `product` by its denominator. No lane of the denominator may be
    /// zero.
    fn begin(&mut self, numerator: Self::Lanes, denominator: Self::Lanes, product: &mut Self::Prime);

    /// Completes the division, and takes its denominator out of `inverse`. Fractions finish in the reverse of the
    /// order in which they began, and the first `inverse` comes from `invert_product_vartime`.
    fn finish(&mut self, inverse: &mut Self::Prime);

    /// The result, once finished.
    fn quotient(&self) -> &Self::Lanes;
}

/// Inverts every lane with one field inversion. No lane may be zero.
#[inline(always)]
pub fn invert_lanes_vartime<L: Lanes<Field: TunedField>>(value: L) -> L {
    let mut lanes = [L::Field::ONE; MAX_WIDTH];
    value.scatter(|lane, element| lanes[lane] = element);
    invert_all_vartime(&mut lanes[..L::WIDTH]);
    L::gather(|lane| &lanes[lane])
}

/// Inverts up to `MAX_WIDTH` nonzero elements with one inversion.
fn invert_all_vartime<F: TunedField>(values: &mut [F]) {
    let mut prefixes = [values[0]; MAX_WIDTH];
    for i in 1..values.len() {
        prefixes[i] = prefixes[i - 1] * values[i];
    }
    let mut inverse = prefixes[values.len() - 1].invert_vartime();
    for i in (1..values.len()).rev() {
        (values[i], inverse) = (inverse * prefixes[i - 1], inverse * values[i]);
    }
    values[0] = inverse;
}
