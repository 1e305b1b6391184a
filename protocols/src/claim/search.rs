//! Finding the false claims of a batch whose product is not 1.
//!
//! A part is split in two. Only the first is computed, with the same weights, and the second is
//! the quotient. Splitting is paid for from a budget that starts small and gains what it saves over
//! checking claims one by one. When it is empty, the rest are checked one by one. So whatever the
//! pattern of false claims, the search costs at most the starting sum more than that.

use std::ops::Range;

/// How many claims share a Miller value that the first product keeps.
///
/// A longer part is split at a multiple of it.
pub(super) const GROUP: usize = 64;

/// The budget starts with this share of the cost of checking every claim alone.
const STARTING_SHARE: u64 = 8;
/// Enough for the way down to one false claim, in units of checking a claim alone.
const MAX_STARTING_CHECKS: u64 = 32;
/// From a part of at most this many claims, one at a time may be split off.
const MAX_PEELED_CLAIMS: usize = 4;

/// The claims of a batch, as a search sees them.
pub(super) trait Suspects {
    /// A product of weighted claims.
    type Value;
    /// Why a product could not be computed.
    type Error;

    /// Whether a product shows all of its claims to be true.
    fn is_one(value: &Self::Value) -> bool;
    /// Returns the product of the claims that are in `whole` and not in `part`.
    fn divide(whole: &Self::Value, part: &Self::Value) -> Self::Value;
    /// Computes the product of a range of claims, with the weights that they had in the whole.
    fn product(&mut self, range: Range<usize>) -> Result<Self::Value, Self::Error>;
    /// Finds whether one claim is true, without the batch.
    fn check_alone(&mut self, index: usize) -> Result<bool, Self::Error>;
    /// The modelled cost of [`Self::product`].
    fn product_cost(&self, range: Range<usize>) -> u64;
    /// The modelled cost of [`Self::check_alone`].
    fn cost_alone(&self, index: usize) -> u64;
}

/// Finds whether each of `len` claims is true, given the product of all.
pub(super) fn find_true<S: Suspects>(
    suspects: &mut S,
    len: usize,
    whole: S::Value,
) -> Result<Vec<bool>, S::Error> {
    if S::is_one(&whole) || len == 1 {
        return Ok(vec![S::is_one(&whole); len]);
    }
    let alone: Vec<u64> = (0..len).map(|index| suspects.cost_alone(index)).collect();
    let all_alone: u64 = alone.iter().sum();
    let mean_alone = all_alone / len as u64;
    let mut budget = (all_alone / STARTING_SHARE).min(mean_alone * MAX_STARTING_CHECKS) as i64;
    let mut verdicts = vec![false; len];
    let mut parts = vec![(0..len, whole)];
    while let Some((part, value)) = parts.pop() {
        if S::is_one(&value) || part.len() == 1 {
            budget += alone[part.clone()].iter().sum::<u64>() as i64;
            verdicts[part].fill(S::is_one(&value));
            continue;
        }
        let Some(middle) = split_point(suspects, &part, budget, &alone) else {
            for index in part {
                verdicts[index] = suspects.check_alone(index)?;
            }
            continue;
        };
        budget -= suspects.product_cost(part.start..middle) as i64;
        let first = suspects.product(part.start..middle)?;
        let second = S::divide(&value, &first);
        let mut halves = [(middle..part.end, second), (part.start..middle, first)];
        // A true half comes off the stack first, to fill the budget for the other.
        halves.sort_by_key(|(_, value)| S::is_one(value));
        parts.extend(halves);
    }
    Ok(verdicts)
}

/// Chooses where to split a part: in the middle, or sooner if only that can be paid for.
fn split_point(suspects: &impl Suspects, part: &Range<usize>, budget: i64, alone: &[u64]) -> Option<usize> {
    // The last claim is had for nothing, so in a very short part taking one at a time always pays.
    if part.len() <= MAX_PEELED_CLAIMS {
        let peeling: u64 =
            (part.start..part.end - 1).map(|index| suspects.product_cost(index..index + 1)).sum();
        if peeling <= alone[part.clone()].iter().sum() {
            return Some(part.start + 1);
        }
    }
    let half = if part.len() > GROUP { (part.len() / 2 / GROUP).max(1) * GROUP } else { part.len() / 2 };
    let mut ends = [half, half / 2].into_iter().filter(|&len| len > 0).map(|len| part.start + len);
    ends.find(|&end| suspects.product_cost(part.start..end) as i64 <= budget)
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::StdRng};

    use super::*;

    const ALONE: u64 = 100;

    /// A product's value is its number of false claims.
    struct Model {
        truth: Vec<bool>,
        spent: u64,
    }

    impl Suspects for Model {
        type Value = usize;
        type Error = ();

        fn is_one(value: &usize) -> bool {
            *value == 0
        }

        fn divide(whole: &usize, part: &usize) -> usize {
            whole - part
        }

        fn product(&mut self, range: Range<usize>) -> Result<usize, ()> {
            self.spent += self.product_cost(range.clone());
            Ok(self.truth[range].iter().filter(|&&is_true| !is_true).count())
        }

        fn check_alone(&mut self, index: usize) -> Result<bool, ()> {
            self.spent += ALONE;
            Ok(self.truth[index])
        }

        fn product_cost(&self, range: Range<usize>) -> u64 {
            ALONE + range.len() as u64 * if range.len().is_multiple_of(GROUP) { 2 } else { 22 }
        }

        fn cost_alone(&self, _: usize) -> u64 {
            ALONE
        }
    }

    fn cost_of_searching(truth: Vec<bool>) -> u64 {
        let len = truth.len();
        let whole = truth.iter().filter(|&&is_true| !is_true).count();
        let mut model = Model { truth, spent: 0 };
        assert_eq!(find_true(&mut model, len, whole).unwrap(), model.truth);
        model.spent
    }

    #[test]
    fn any_pattern_is_found_for_little_more_than_checking_one_by_one() {
        let mut rng = StdRng::seed_from_u64(1);
        for _ in 0..3000 {
            let len = rng.gen_range(1..300);
            let share = rng.r#gen::<f64>().powi(3);
            let truth = (0..len).map(|_| !rng.gen_bool(share)).collect();
            assert!(cost_of_searching(truth) <= len * ALONE * 9 / 8);
        }
    }

    #[test]
    fn one_false_claim_among_many_is_cheap_to_find() {
        for (len, most) in [(128, 25), (64, 30)] {
            let costs =
                (0..len).map(|culprit| cost_of_searching((0..len).map(|index| index != culprit).collect()));
            assert!(costs.sum::<u64>() / len < most * ALONE);
        }
    }
}
