//! A small discrete logarithm in GT, by baby steps and giant steps.
//!
//! An inverse in GT is the conjugate, which has the same first half. So a table of the powers 0 to m, keyed by
//! that half, covers −m to m, and a bound b takes about 2√b products and 16√b bytes.

use ark_ff::{CyclotomicMultSubgroup, Field};
use proverd_algebra::{Bls12_381, PairingCurve};
use proverd_engine::{Cancel, Cancelled};

type Gt = <Bls12_381 as PairingCurve>::Fq12;

/// Returns a limb of the half that a value shares with its inverse.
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

/// The powers 0 to m of a base, which stand for −m to m.
struct BabySteps<'a> {
    base: &'a Gt,
    /// The fingerprint and the exponent of each power, sorted.
    table: Vec<(u64, i64)>,
}

impl<'a> BabySteps<'a> {
    fn new(cancel: &Cancel, base: &'a Gt, m: i64) -> Result<Self, Cancelled> {
        let mut table = Vec::with_capacity(m as usize + 1);
        let mut value = Gt::ONE;
        for exponent in 0..=m {
            cancel.check()?;
            table.push((fingerprint(&value), exponent));
            value *= base;
        }
        table.sort_unstable();
        Ok(Self { base, table })
    }

    /// Finds the exponent from −m to m that gives `value`.
    fn exponent_of(&self, value: &Gt) -> Option<i64> {
        let wanted = fingerprint(value);
        let start = self.table.partition_point(|&(print, _)| print < wanted);
        let alike = self.table[start..].iter().take_while(|&&(print, _)| print == wanted);
        let mut candidates = alike.flat_map(|&(_, exponent)| [exponent, -exponent]);
        candidates.find(|&exponent| power(self.base, exponent) == *value)
    }
}

/// Finds the z with |z| ≤ `bound` and baseᶻ = `target`, for a base other than 1.
///
/// It takes every step wherever z lies, but its memory accesses depend on z.
pub fn find_vartime(cancel: &Cancel, base: &Gt, target: &Gt, bound: u64) -> Result<Option<i64>, Cancelled> {
    let m = bound.isqrt() as i64;
    let bound = bound as i64;
    let baby_steps = BabySteps::new(cancel, base, m)?;

    let stride = 2 * m + 1;
    let first_centre = m - bound;
    let giant_step = power(base, -stride);
    // At each step, this is the target over the base to the power of the centre.
    let mut rest = power(base, -first_centre) * target;
    let mut found = None;
    for centre in (first_centre..=bound + m).step_by(stride as usize) {
        cancel.check()?;
        if let Some(offset) = baby_steps.exponent_of(&rest) {
            found.get_or_insert(centre + offset);
        }
        rest *= giant_step;
    }
    Ok(found.filter(|z| z.abs() <= bound))
}
