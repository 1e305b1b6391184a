//! Helpers for code that works on one element at a time.

use ark_ff::Field;

use super::{Backend, Lanes, TunedField};

/// The lanes of width one that go with a backend.
pub type Single<F, B> = <F as TunedField>::On<<B as Backend>::Single>;

/// One copy of the product, where inlining would only make the code long.
#[inline(never)]
pub fn mul<L: Lanes>(a: &L, b: &L) -> L {
    *a * *b
}

#[inline(never)]
pub fn square<L: Lanes>(a: &L) -> L {
    a.square()
}

/// Inverts each value with one field inversion and three products each. Zeros stay as they are.
pub fn invert_all_vartime<L: Lanes<Field: TunedField>>(values: &mut [L]) {
    const { assert!(L::WIDTH == 1) };
    let (mut product, mut prefixes) = (L::splat(&L::Field::ONE), Vec::with_capacity(values.len()));
    for value in values.iter().filter(|value| value.is_zero() == 0) {
        prefixes.push(product);
        product = mul(&product, value);
    }
    if prefixes.is_empty() {
        return;
    }
    let mut inverse = L::splat(&product.first().invert_vartime());
    for (value, prefix) in
        values.iter_mut().rev().filter(|value| value.is_zero() == 0).zip(prefixes.iter().rev())
    {
        (*value, inverse) = (mul(&inverse, prefix), mul(&inverse, value));
    }
}
