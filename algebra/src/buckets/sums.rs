//! One window, once sorted: sum each bucket, and weigh the sums.

use ark_ec::{AdditiveGroup, short_weierstrass::Projective};
use ark_ff::Zero;

use super::{
    adder::{Adder, LanesOf, Points},
    sort::Sorted,
    steps::Steps,
};
use crate::{
    group::{Group, Point},
    lanes::{Backend, Lanes, MAX_WIDTH, Mask},
    prefetch::prefetch,
};

/// Σ weight·point over the entries, for each group of `buckets_per_sum` buckets, which is a power of two.
///
/// The weights start from 1 in each group. There is at least one sum, but empty groups at the end may lack theirs.
/// `points` is only a buffer. `may_go_on` is asked between batches, and its error ends the work.
pub fn weighted_sums<G: Group, B: Backend, Stop>(
    sorted: &mut Sorted,
    buckets_per_sum: usize,
    bases: &[Point<G>],
    points: &mut Vec<Point<G>>,
    may_go_on: &impl Fn() -> Result<(), Stop>,
) -> Result<Vec<Projective<G>>, Stop> {
    let lanes = Adder::<G, B>::CAPACITY * LanesOf::<G, B>::WIDTH;
    sorted.cut(lanes);
    points.clear();
    points.resize(sorted.slots, Point::identity());
    let mut adder = Adder::<G, B>::new();
    let mut sums = Vec::with_capacity(Adder::<G, B>::CAPACITY);
    let mut steps = Steps::default();
    for runs in sorted.runs.chunks(lanes) {
        steps.fill(runs, &sorted.entries);
        B::enter(
            #[inline(always)]
            || accumulate(&mut adder, &steps, bases, &mut sums, may_go_on),
        )?;
        B::enter(
            #[inline(always)]
            || {
                for (sum, runs) in sums.iter().zip(runs.chunks(LanesOf::<G, B>::WIDTH)) {
                    runs.iter().zip(&sum.to_array()).for_each(|(run, sum)| points[run.slot as usize] = *sum);
                }
            },
        );
    }
    merge(&mut adder, points, std::mem::take(&mut sorted.split));
    Ok(reduce(&mut adder, &mut points[..sorted.buckets], buckets_per_sum.min(sorted.buckets)))
}

/// Sums each run in a lane of its own.
#[inline(always)]
fn accumulate<G: Group, B: Backend, Stop>(
    adder: &mut Adder<G, B>,
    steps: &Steps,
    bases: &[Point<G>],
    sums: &mut Vec<Points<LanesOf<G, B>>>,
    may_go_on: &impl Fn() -> Result<(), Stop>,
) -> Result<(), Stop> {
    /// How many points ahead of their use the bases are fetched.
    const LOOKAHEAD: usize = 16;

    let width = LanesOf::<G, B>::WIDTH;
    let infinity = Point::<G>::identity();
    let last = steps.entries.len() - 1;
    sums.clear();
    for (step, range) in steps.ranges().enumerate() {
        may_go_on()?;
        for (position, lanes) in steps.entries[range.clone()].chunks(width).enumerate() {
            let first_ahead = range.start + position * width + LOOKAHEAD;
            let mut addends = [&infinity; MAX_WIDTH];
            let mut negated = 0;
            for (lane, entry) in lanes.iter().enumerate().take(width) {
                prefetch(&bases[steps.entries[last.min(first_ahead + lane)].index()]);
                addends[lane] = &bases[entry.index()];
                negated |= Mask::from(entry.is_negated()) << lane;
            }
            let mut addend = Points::<LanesOf<G, B>>::gather(|lane| addends[lane]);
            addend.y = Lanes::select(negated, -addend.y, addend.y);
            if step == 0 {
                sums.push(addend);
            } else {
                adder.begin(position, &mut sums[position], &addend);
            }
        }
        adder.finish(sums);
    }
    Ok(())
}

/// Adds the runs of each split bucket into its first, as a tree. `pieces` has (bucket, slot) for each.
fn merge<G: Group, B: Backend>(
    adder: &mut Adder<G, B>,
    points: &mut [Point<G>],
    mut pieces: Vec<(u32, u32)>,
) {
    while !pieces.is_empty() {
        let mut pairs = Vec::new();
        let mut unmerged = Vec::new();
        for bucket in pieces.chunk_by(|a, b| a.0 == b.0) {
            pairs.extend(bucket.chunks_exact(2).map(|pair| (pair[0].1, pair[1].1)));
            if bucket.len() > 2 {
                unmerged.extend(bucket.iter().step_by(2));
            }
        }
        adder.add_pairs(points, &pairs);
        pieces = unmerged;
    }
}

/// Σ (b + 1)·buckets[b] for each group of buckets, in two independent additions for each bucket.
///
/// Folding the top half of the buckets onto the bottom half keeps their total, and leaves behind
/// those whose top bit is set. Folding every part again and again ends with the total at index 0,
/// and at index 2^k the sum of the buckets whose bit k is set.
fn reduce<G: Group, B: Backend>(
    adder: &mut Adder<G, B>,
    buckets: &mut [Point<G>],
    group_len: usize,
) -> Vec<Projective<G>> {
    let bits = group_len.ilog2();
    let mut pairs = Vec::with_capacity(buckets.len() / 2);
    for level in (0..bits).rev() {
        pairs.clear();
        for group in (0..buckets.len() as u32).step_by(group_len) {
            for start in (level + 1..bits).map(|bit| group + (1 << bit)).chain([group]) {
                pairs.extend((start..start + (1 << level)).map(|to| (to, to + (1 << level))));
            }
        }
        adder.add_pairs(buckets, &pairs);
    }
    let weigh = |group: &[Point<G>]| {
        (0..bits).rfold(Projective::zero(), |sum, bit| sum.double() + group[1 << bit]) + group[0]
    };
    buckets.chunks(group_len).map(weigh).collect()
}
