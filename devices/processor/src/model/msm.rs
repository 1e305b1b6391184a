//! The MSM engine.

use super::{READ_LATENCY, WRITE_LATENCY, fetch, tiles};
use crate::{
    isa::{BEAT_BYTES, MSM_CHUNK},
    lower::{
        SCALAR_BYTES,
        msm::{Shape, Windows},
    },
};

/// With fewer buckets than sums under way, results meet new points and each other instead.
const MOST_COLLISIONS: f64 = 0.3;
const HANDSHAKES: f64 = 20.0;

/// The cycles between the arbiter's turns, and from a turn until the one that sees its result.
fn turn_and_loop(shape: Shape) -> (f64, f64) {
    if shape.in_g2 { (4.0, 80.0) } else { (1.0, 48.0) }
}

/// The chance that at least one of `terms` hits what each hits with this chance.
fn any_of(terms: f64, chance: f64) -> f64 {
    1.0 - (1.0 - chance).powf(terms)
}

pub fn passes(shape: Shape, windows: Windows) -> f64 {
    windows.passes().map(|(lowest_bit, count)| pass(shape, windows.bits, lowest_bit, count)).sum()
}

fn reading(shape: Shape) -> f64 {
    let term_bytes = (SCALAR_BYTES + shape.point_bytes()) * u64::from(shape.cores);
    (shape.len.next_multiple_of(MSM_CHUNK.into()) * term_bytes / BEAT_BYTES) as f64
}

/// Cycles that no scalars make the whole step exceed, with a memory that is half as fast as the model's.
pub fn ceiling(shares: &[Shape]) -> u64 {
    let slowest = |&shape: &Shape| {
        let windows = shape.windows();
        windows.passes().map(|(_, count)| slowest_pass(shape, windows.bits, count)).sum::<f64>()
    };
    let transfers = tiles::scale(shares.iter().map(|share| share.len).sum()) + 3.0 * fetch(7) + WRITE_LATENCY;
    (2.0 * transfers + shares.iter().map(slowest).fold(0.0, f64::max)) as u64
}

fn slowest_pass(shape: Shape, window_bits: u32, count: u32) -> f64 {
    let ((turn, round_trip), in_a_lane) = (turn_and_loop(shape), f64::from(count.div_ceil(shape.lanes())));
    // Each addition may also wait for its turn, and for the walker.
    let (bits, addition) = (f64::from(window_bits), round_trip + 2.0 * turn + 2.0);
    // A point waits only while two partial sums of a bucket merge, and there are no more of those than points.
    let adding = 2.0 * shape.len as f64 * in_a_lane * turn;
    // The sums that are still under way then merge in pairs.
    let last_sums = (round_trip.log2().ceil() + 1.0) * addition;
    let accumulate = 2.0 * READ_LATENCY + adding.max(2.0 * reading(shape)) + last_sums;
    let reduce = in_a_lane * f64::from(1 << window_bits) * turn + bits * addition;
    accumulate + reduce + 2.0 * f64::from(count) * bits * addition + HANDSHAKES
}

fn pass(shape: Shape, window_bits: u32, lowest_bit: u32, count: u32) -> f64 {
    let ((turn, round_trip), len) = (turn_and_loop(shape), shape.len as f64);
    let (buckets, windows) = (f64::from(1 << (window_bits - 1)), f64::from(count));

    // The top window has fewer bits, and so fewer buckets in use and more digits that are zero.
    let used_bits =
        |window: u32| (shape.scalar_bits() + 1 - lowest_bit - window * window_bits).min(window_bits);
    let in_use = |window: u32| f64::from(1 << (used_bits(window) - 1));
    let turns_for_each_point = |lane: u32| {
        let own = (lane..count).step_by(shape.lanes() as usize);
        let turns = own.clone().map(|window| {
            // A point that finds its bucket's content in the adder costs a second addition.
            let under_way = round_trip / turn / own.len() as f64 / in_use(window);
            (1.0 - 0.5 / in_use(window)) * (1.0 + under_way.min(MOST_COLLISIONS))
        });
        turns.sum::<f64>()
    };
    let adding = len * turn * (0..shape.lanes()).map(turns_for_each_point).fold(0.0, f64::max);
    let last_sums = round_trip * any_of(windows * len * (len - 1.0) / 2.0, 1.0 / buckets);
    let accumulate = READ_LATENCY + adding.max(reading(shape)) + last_sums;

    let levels = f64::from(window_bits - 1);
    let folds_each = 2.0 * buckets - levels - 2.0;
    // The lanes fold side by side.
    let folds = f64::from(count.div_ceil(shape.lanes())) * folds_each;
    // Each round passes over bucket 0, so 2-bit windows have nothing to wait for.
    let additions = windows * (folds_each - levels);
    let reduce = folds * turn + levels * round_trip * any_of(len * additions, 0.5 / buckets);

    // Each bit is a doubling, and an addition unless no digit has it. The largest digit is rare.
    let bits = f64::from((0..count).map(used_bits).sum::<u32>());
    let collected = (bits - windows) * any_of(len, 0.5) + windows * any_of(len, 0.5 / buckets);
    let doubled = if shape.len == 0 { 0.0 } else { bits };
    let aggregate = 2.0 * bits * turn.max(2.0) + (collected + doubled) * round_trip;
    accumulate + reduce + aggregate + HANDSHAKES
}
