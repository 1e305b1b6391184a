//! One window: sort its points into buckets, sum each bucket, and weigh the sums.

use ark_ec::{AdditiveGroup, short_weierstrass::Projective};
use ark_ff::Zero;
use proverd_algebra::{
    Group, Point,
    lanes::{Backend, Lanes, MAX_WIDTH, Mask},
};
use proverd_engine::{Cancel, Cancelled};

use super::{
    adder::{Adder, LanesOf, Points},
    terms::{Entry, Term},
};

/// Entries in the order of their buckets, the last of each bucket flagged. Bucket b has weight b + 1.
pub(super) struct Sorted {
    entries: Vec<Entry>,
    /// Each bucket that has entries, and the position after its last one.
    occupied: Vec<(u32, u32)>,
}

impl Sorted {
    /// A counting sort by the magnitude of the digit.
    pub fn by_digit(pieces: &[Vec<Term>], window: u32, bits: u32) -> Self {
        let mut cursors = vec![0u32; (1 << (bits - 1)) + 1];
        let mut digits = Vec::with_capacity(pieces.iter().map(Vec::len).sum());
        for piece in pieces {
            digits.extend(piece.iter().map(|term| {
                let digit = term.digit(window, bits);
                cursors[digit.unsigned_abs() as usize] += 1;
                (digit.unsigned_abs(), term.entry.negated_if(digit < 0))
            }));
        }
        let (mut occupied, mut end) = (Vec::with_capacity(cursors.len()), 0);
        for (bucket, cursor) in (0..).zip(&mut cursors[1..]) {
            let count = std::mem::replace(cursor, end);
            end += count;
            occupied.extend((count > 0).then_some((bucket, end)));
        }
        // Zero digits go after all others and are cut off, which spares the loop a branch.
        cursors[0] = end;
        let mut entries = vec![Entry::default(); digits.len()];
        for &(magnitude, entry) in &digits {
            let cursor = &mut cursors[magnitude as usize];
            entries[*cursor as usize] = entry;
            *cursor += 1;
        }
        entries.truncate(end as usize);
        Self::flagged(entries, occupied)
    }

    pub fn into_one_bucket(entries: Vec<Entry>) -> Self {
        let occupied = vec![(0, entries.len() as u32)];
        Self::flagged(entries, occupied)
    }

    fn flagged(mut entries: Vec<Entry>, occupied: Vec<(u32, u32)>) -> Self {
        for &(_, end) in &occupied {
            entries[end as usize - 1].end_bucket();
        }
        Self { entries, occupied }
    }
}

/// Σ weight·point over the entries.
pub(super) fn weighted_sum<G: Group, B: Backend>(
    sorted: &Sorted,
    bases: &[Point<G>],
    cancel: &Cancel,
) -> Result<Projective<G>, Cancelled> {
    let Some(&(last_bucket, _)) = sorted.occupied.last() else { return Ok(Projective::zero()) };
    let bucket_count = (last_bucket as usize + 1).next_power_of_two();
    let mut adder = Adder::<G, B>::new();
    let mut points = Vec::with_capacity(bucket_count + Adder::<G, B>::CAPACITY * MAX_WIDTH);
    points.resize(bucket_count, Point::identity());
    let pieces = B::enter(
        #[inline(always)]
        || accumulate(&mut adder, sorted, bases, &mut points, cancel),
    )?;
    merge(&mut adder, &mut points, pieces);
    Ok(reduce(&mut adder, &mut points[..bucket_count]))
}

#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..size_of::<T>()).step_by(64).chain([size_of::<T>() - 1]) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        #[allow(unsafe_code)]
        // SAFETY: every x86-64 CPU has SSE, and a prefetch has no effect that a program can see.
        unsafe {
            _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast::<i8>().wrapping_add(offset));
        }
    }
}

/// Sums equal stretches of the entries side by side, one in each lane of a batch.
///
/// The stretch that holds a bucket's last entry writes its sum to `points[bucket]`. One that ends
/// inside a bucket appends its sum to `points`. Returns (bucket, index in `points`) for each of these
/// pieces and for their buckets, ordered by bucket and with each bucket before its pieces.
#[inline(always)]
fn accumulate<G: Group, B: Backend>(
    adder: &mut Adder<G, B>,
    sorted: &Sorted,
    bases: &[Point<G>],
    points: &mut Vec<Point<G>>,
    cancel: &Cancel,
) -> Result<Vec<(u32, u32)>, Cancelled> {
    /// How many points ahead of their use the bases are fetched.
    const LOOKAHEAD: usize = 16;

    let (entries, width) = (&sorted.entries[..], LanesOf::<G, B>::WIDTH);
    // Each step costs an inversion and each stretch a little bookkeeping; this balances the two.
    let wanted = (entries.len() * 32 * width).isqrt().min(Adder::<G, B>::CAPACITY * width);
    // With an odd length, the stretches' next entries fall into different cache sets.
    let steps = entries.len().div_ceil(wanted) | 1;
    let stretches = entries.len().div_ceil(steps);
    let mut cursors: Vec<usize> = (0..stretches)
        .map(|stretch| sorted.occupied.partition_point(|&(_, end)| end as usize <= stretch * steps))
        .collect();
    let mut sums = vec![Points::<LanesOf<G, B>>::infinity(); stretches.div_ceil(width)];
    let mut ending: Vec<Mask> = vec![0; sums.len()];
    let infinity = Point::<G>::identity();

    for step in 0..steps {
        cancel.check()?;
        for (position, sum) in sums.iter_mut().enumerate() {
            let (mut addends, mut negated, mut ends) = ([&infinity; MAX_WIDTH], 0, 0);
            for (lane, addend) in addends.iter_mut().enumerate().take(width) {
                let at = (position * width + lane) * steps + step;
                if let Some(entry) = entries.get(at) {
                    *addend = &bases[entry.index()];
                    negated |= Mask::from(entry.is_negated()) << lane;
                    ends |= Mask::from(entry.ends_bucket()) << lane;
                }
                if let Some(entry) = entries.get(at + LOOKAHEAD * steps) {
                    prefetch(&bases[entry.index()]);
                }
            }
            let mut addend = Points::<LanesOf<G, B>>::gather(|lane| addends[lane]);
            addend.y = Lanes::select(negated, -addend.y, addend.y);
            adder.begin(position, sum, addend);
            ending[position] = ends;
        }
        adder.finish(&mut sums);
        for (position, (sum, &ends)) in
            sums.iter_mut().zip(&ending).enumerate().filter(|(_, (_, ends))| **ends != 0)
        {
            let (finished, mut left) = (sum.to_array(), ends);
            while left != 0 {
                let lane = left.trailing_zeros() as usize;
                let cursor = &mut cursors[position * width + lane];
                points[sorted.occupied[*cursor].0 as usize] = finished[lane];
                *cursor += 1;
                left &= left - 1;
            }
            *sum = Points::select(ends, Points::infinity(), *sum);
        }
    }

    let mut pieces: Vec<(u32, u32)> = Vec::new();
    for (sum, cursors) in sums.iter().zip(cursors.chunks(width)) {
        for (piece, &cursor) in
            sum.to_array::<G>().into_iter().zip(cursors).filter(|(piece, _)| !piece.y.is_zero())
        {
            let bucket = sorted.occupied[cursor].0;
            if pieces.last().is_none_or(|last| last.0 != bucket) {
                pieces.push((bucket, bucket));
            }
            pieces.push((bucket, points.len() as u32));
            points.push(piece);
        }
    }
    Ok(pieces)
}

/// Adds the pieces of each bucket into its first, as a tree.
fn merge<G: Group, B: Backend>(
    adder: &mut Adder<G, B>,
    points: &mut [Point<G>],
    mut pieces: Vec<(u32, u32)>,
) {
    while !pieces.is_empty() {
        let (mut pairs, mut left) = (Vec::new(), Vec::new());
        for bucket in pieces.chunk_by(|a, b| a.0 == b.0) {
            pairs.extend(bucket.chunks_exact(2).map(|pair| (pair[0].1, pair[1].1)));
            if bucket.len() > 2 {
                left.extend(bucket.iter().step_by(2));
            }
        }
        adder.add_pairs(points, &pairs);
        pieces = left;
    }
}

/// Σ (b + 1)·buckets[b], in two independent additions for each bucket.
///
/// Folding the top half of the buckets onto the bottom half keeps their total, and leaves behind
/// those whose top bit is set. Folding every part again and again ends with the total at index 0,
/// and at index 2^k the sum of the buckets whose bit k is set.
fn reduce<G: Group, B: Backend>(adder: &mut Adder<G, B>, buckets: &mut [Point<G>]) -> Projective<G> {
    let bits = buckets.len().ilog2();
    let mut pairs = Vec::with_capacity(buckets.len() / 2);
    for level in (0..bits).rev() {
        pairs.clear();
        for start in (level + 1..bits).map(|bit| 1u32 << bit).chain([0]) {
            pairs.extend((start..start + (1 << level)).map(|to| (to, to + (1 << level))));
        }
        adder.add_pairs(buckets, &pairs);
    }
    (0..bits).rfold(Projective::zero(), |sum, bit| sum.double() + buckets[1 << bit]) + buckets[0]
}
