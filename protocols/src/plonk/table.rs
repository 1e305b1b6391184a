//! The table of gates, as PLONK and FFLONK both have it: rows at the powers of a root of unity, and three columns.

use ark_ff::Field;
use proverd_algebra::lanes::TunedField;

use crate::{Refusal, error::refuse};

/// A point of the domain, and a value there.
pub(crate) type Row<F> = (F, F);

/// Refuses more public signals than rows, and shifts k₁ and k₂ that do not keep the columns' positions apart.
pub(crate) fn check_table<F: Field>(rows: u64, public_signals: u32, shifts: [F; 2]) -> Result<(), Refusal> {
    if u64::from(public_signals) > rows {
        refuse!(
            OutOfRange,
            "key",
            "the key has {public_signals} public signals, out of range for {rows} rows"
        );
    }
    let [first, second] = shifts.map(|shift| shift.pow([rows]));
    if first == second || [first, second].iter().any(|power| power.is_zero() || power.is_one()) {
        refuse!(
            KeyInvalid,
            "key",
            "the key's coset shifts k1 and k2 let its columns overlap, so its proofs would prove nothing"
        );
    }
    Ok(())
}

/// Evaluates at ξ the polynomial that has these values at these points of a domain of `size`, and is 0 at the rest.
pub(crate) fn interpolate<F: TunedField>(size: u64, rows: &[Row<F>], xi: F) -> F {
    // Σ value·x / (ξ − x) as one fraction, for one inversion.
    let mut above = F::ZERO;
    let mut below = F::ONE;
    for &(x, value) in rows {
        above = above * (xi - x) + value * x * below;
        below *= xi - x;
    }
    let vanishing = xi.pow([size]) - F::ONE;
    above * vanishing * (below * F::from(size)).invert_vartime()
}
