//! Arithmetic that is called and not inlined, for code that would otherwise be too long.

use ark_ff::Field;

use super::{
    backend::Backend,
    field::{TunedField, invert_lanes_vartime},
    traits::Lanes,
};

/// The lanes of width one that go with a backend.
pub type Single<F, B> = <F as TunedField>::On<<B as Backend>::Single>;

/// Evaluates the body with the instructions of the lanes `$L` enabled.
macro_rules! on_lanes {
    ($L:ty, $body:expr) => {
        <$L as $crate::lanes::Lanes>::enter(
            #[inline(always)]
            || $body,
        )
    };
}

pub(crate) use on_lanes;

/// The product, in a function of its own.
#[inline(never)]
pub fn mul<L: Lanes>(a: &L, b: &L) -> L {
    on_lanes!(L, *a * *b)
}

/// The square, in a function of its own.
#[inline(never)]
pub fn square<L: Lanes>(a: &L) -> L {
    on_lanes!(L, a.square())
}

/// Inverts each value with one field inversion and three products each. One with a zero in any lane
/// stays as it is.
pub fn invert_all_vartime<L: Lanes<Field: TunedField>>(values: &mut [L]) {
    on_lanes!(L, {
        let mut product = L::splat(&L::Field::ONE);
        let mut prefixes = Vec::with_capacity(values.len());
        for (index, value) in values.iter().enumerate() {
            if value.is_zero() == 0 {
                prefixes.push((index, product));
                product = mul(&product, value);
            }
        }
        let mut inverse = if prefixes.is_empty() { product } else { invert_lanes_vartime(product) };
        for (index, prefix) in prefixes.iter().rev() {
            (values[*index], inverse) = (mul(&inverse, prefix), mul(&inverse, &values[*index]));
        }
    });
}
