//! A small discrete logarithm in GT, by baby steps and giant steps.
//!
//! An inverse in GT is the conjugate, which has the same first half. So a table of the powers 0 to m, keyed by
//! that half, covers −m to m, and a bound b takes about 2√b products and 16√b bytes.

use ark_ff::{CyclotomicMultSubgroup, Field};
use proverd_algebra::{Bls12_381, PairingCurve};
use proverd_engine::{Cancel, Cancelled};

type Gt = <Bls12_381 as PairingCurve>::Fq12;

fn fingerprint(value: &Gt) -> u64 {
    value.c0.c0.c0.0.0[0]
}

fn power(base: &Gt, exponent: i64) -> Gt {
    let mut power = base.cyclotomic_exp([exponent.unsigned_abs()]);
    if exponent < 0 {
        power.conjugate_in_place();
    }
    power
}

/// The z with |z| ≤ `bound` and baseᶻ = `target`, for a base other than 1. It takes every step wherever z lies, but
/// its memory accesses depend on z.
pub fn find_vartime(cancel: &Cancel, base: &Gt, target: &Gt, bound: u64) -> Result<Option<i64>, Cancelled> {
    let (reach, bound) = (bound.isqrt() as i64, bound as i64);
    let (mut table, mut value) = (Vec::with_capacity(reach as usize + 1), Gt::ONE);
    for step in 0..=reach {
        cancel.check()?;
        table.push((fingerprint(&value), step));
        value *= base;
    }
    table.sort_unstable();

    let (stride, first) = (2 * reach + 1, reach - bound);
    let (giant_step, mut rest, mut found) = (power(base, -stride), power(base, -first) * target, None);
    for centre in (first..=bound + reach).step_by(stride as usize) {
        cancel.check()?;
        let wanted = fingerprint(&rest);
        let alike = table[table.partition_point(|entry| entry.0 < wanted)..].iter();
        let mut offsets = alike.take_while(|entry| entry.0 == wanted).flat_map(|entry| [entry.1, -entry.1]);
        found = found.or(offsets.find(|&offset| power(base, offset) == rest).map(|offset| centre + offset));
        rest *= giant_step;
    }
    Ok(found.filter(|z| z.abs() <= bound))
}
