//! The cycles of the MSM engine, and the choice of windows that follows from them.

use super::{
    latency::{READ_LATENCY, WRITE_LATENCY, fetch},
    tiles,
};
use crate::{
    isa::{BEAT_BYTES, CURVE_SLOTS, MSM_CHUNK},
    layout::SCALAR_BYTES,
    partition::msm::{Pass, Share, Windows},
};

/// The largest fraction of points that find their bucket's content in the adder.
///
/// With fewer buckets than sums under way, results meet new points and each other instead.
const MAX_COLLISIONS: f64 = 0.3;
/// The cycles of a pass that go to handing over between its units.
const HANDSHAKES: f64 = 40.0;
/// The cycles for which the walker waits after sending a window's points.
const BETWEEN_WINDOWS: f64 = 6.0;
/// The moves that the arbiter holds.
const QUEUED_MOVES: f64 = 5.0;

/// The pace of the point adder, in cycles.
struct AdderTiming {
    /// From one of the arbiter's turns to the next.
    turn: f64,
    /// From a turn until the one that sees its result.
    round_trip: f64,
    /// From one of the running sum's additions to the next.
    sum_step: f64,
}

impl AdderTiming {
    fn of(share: Share) -> Self {
        if share.in_g2 {
            Self { turn: 4.0, round_trip: 120.0, sum_step: 128.0 }
        } else {
            Self { turn: 1.0, round_trip: 76.0, sum_step: 81.5 }
        }
    }
}

/// The windows with which this share takes the fewest cycles, for random scalars of its width.
pub fn fastest_windows(share: Share) -> Windows {
    let fastest = share.fitting_windows().min_by_key(|&windows| all_passes(share, windows) as u64);
    fastest.expect("the narrowest windows fit")
}

/// The expected cycles of an MSM over plain integers, whose longest share sets the pace.
pub fn summing(longest: Share) -> f64 {
    fetch(CURVE_SLOTS) + all_passes(longest, fastest_windows(longest)) + WRITE_LATENCY
}

/// The same for this many scalars in Montgomery form. Those of all cores pass through the one port as they leave it.
pub fn converting_and_summing(terms: u64, longest: Share) -> f64 {
    tiles::scale(terms) + summing(longest)
}

/// The cycles that no scalars make the whole step exceed, with a memory that is half as fast as the model's.
pub fn worst_case(shares: &[Share]) -> u64 {
    let terms = shares.iter().map(|share| share.len).sum();
    let transfers = tiles::scale(terms) + 3.0 * fetch(CURVE_SLOTS) + WRITE_LATENCY;
    let slowest_core = shares.iter().map(|&share| worst_case_share(share)).fold(0.0, f64::max);
    (2.0 * transfers + slowest_core) as u64
}

/// The chance that at least one of `terms` hits what each hits with this chance.
fn any_of(terms: f64, chance: f64) -> f64 {
    1.0 - (1.0 - chance).powf(terms)
}

/// The cycles for which one pass of every core occupies the memory port.
fn reading(share: Share) -> f64 {
    let term_bytes = (SCALAR_BYTES + share.point_bytes()) * u64::from(share.cores);
    let terms = share.len.next_multiple_of(MSM_CHUNK.into());
    (terms * term_bytes / BEAT_BYTES) as f64
}

fn worst_case_share(share: Share) -> f64 {
    let windows = fastest_windows(share);
    windows.passes().map(|pass| worst_case_pass(share, windows.bits, pass)).sum()
}

fn worst_case_pass(share: Share, window_bits: u32, pass: Pass) -> f64 {
    let AdderTiming { turn, round_trip, .. } = AdderTiming::of(share);
    let windows_per_lane = f64::from(pass.windows.div_ceil(share.lanes()));
    let bits = f64::from(window_bits);
    // Each addition may also wait for its turn, and for whichever unit asks for it.
    let addition = round_trip + 2.0 * turn + 8.0;
    // A point waits only while two partial sums of a bucket merge, and there are no more of those than points.
    let adding = 2.0 * share.len as f64 * windows_per_lane * turn;
    // The sums that are still under way then merge in pairs.
    let last_sums = (round_trip.log2().ceil() + 1.0) * addition;

    let accumulate = 2.0 * READ_LATENCY + adding.max(2.0 * reading(share)) + last_sums;
    let reduce = windows_per_lane * f64::from(1 << window_bits) * turn + bits * addition;
    // At worst the running sum gains nothing from working behind the next pass.
    let aggregate = (2.0 * f64::from(pass.windows) * bits + 1.0) * addition;
    accumulate + reduce + aggregate + HANDSHAKES
}

fn all_passes(share: Share, windows: Windows) -> f64 {
    let AdderTiming { turn, round_trip, sum_step } = AdderTiming::of(share);
    // While a pass keeps the arbiter busy, each step of the running sum waits behind its moves.
    let waiting = QUEUED_MOVES * turn;
    let share_lost = waiting / (sum_step + waiting);
    // When the buckets are free for the next pass, and when the running sum has caught up.
    let mut buckets_free_at = 0.0;
    let mut summed_at: f64 = 0.0;
    for pass in windows.passes() {
        let pass = ExpectedPass { share, window_bits: windows.bits, pass };
        let behind = f64::max(summed_at - buckets_free_at, 0.0);
        summed_at += share_lost * behind.min(pass.adding());
        let first_point_at = buckets_free_at + HANDSHAKES + pass.accumulate() + pass.reduce() + round_trip;
        buckets_free_at = first_point_at + pass.sending();
        summed_at = summed_at.max(first_point_at) + pass.summing();
    }
    summed_at.max(buckets_free_at)
}

/// A pass over random scalars. Its methods give the cycles of its parts.
struct ExpectedPass {
    share: Share,
    window_bits: u32,
    pass: Pass,
}

impl ExpectedPass {
    /// The buckets of a full window.
    fn buckets(&self) -> f64 {
        f64::from(1 << (self.window_bits - 1))
    }

    /// The bits of this window of the pass.
    ///
    /// The top window has fewer, and so fewer buckets in use and more digits that are zero.
    fn used_bits(&self, window: u32) -> u32 {
        let bits_left = self.share.scalar_bits + 1 - self.pass.lowest_bit - window * self.window_bits;
        bits_left.min(self.window_bits)
    }

    /// The arbiter's turns that each point takes in this lane.
    fn turns_per_point(&self, lane: u32) -> f64 {
        let AdderTiming { turn, round_trip, .. } = AdderTiming::of(self.share);
        let own_windows = (lane..self.pass.windows).step_by(self.share.lanes() as usize);
        let window_count = own_windows.len() as f64;
        let turns_in = |window: u32| {
            let buckets_in_use = f64::from(1 << (self.used_bits(window) - 1));
            let nonzero_digits = 1.0 - 0.5 / buckets_in_use;
            // A point that finds its bucket's content in the adder costs a second addition.
            let collisions = round_trip / turn / window_count / buckets_in_use;
            nonzero_digits * (1.0 + collisions.min(MAX_COLLISIONS))
        };
        own_windows.map(turns_in).sum()
    }

    /// The turns that the busiest lane takes for all the terms.
    fn adding(&self) -> f64 {
        let busiest_lane = (0..self.share.lanes()).map(|lane| self.turns_per_point(lane)).fold(0.0, f64::max);
        self.share.len as f64 * AdderTiming::of(self.share).turn * busiest_lane
    }

    fn accumulate(&self) -> f64 {
        let round_trip = AdderTiming::of(self.share).round_trip;
        let len = self.share.len as f64;
        let windows = f64::from(self.pass.windows);
        let last_sums = round_trip * any_of(windows * len * (len - 1.0) / 2.0, 1.0 / self.buckets());
        READ_LATENCY + self.adding().max(reading(self.share)) + last_sums
    }

    fn reduce(&self) -> f64 {
        let AdderTiming { turn, round_trip, .. } = AdderTiming::of(self.share);
        let len = self.share.len as f64;
        let levels = f64::from(self.window_bits - 1);
        let folds_per_window = 2.0 * self.buckets() - levels - 2.0;
        // The lanes fold side by side.
        let folds = f64::from(self.pass.windows.div_ceil(self.share.lanes())) * folds_per_window;
        // Each round passes over bucket 0, so 2-bit windows have nothing to wait for.
        let additions = f64::from(self.pass.windows) * (folds_per_window - levels);
        folds * turn + levels * round_trip * any_of(len * additions, 0.5 / self.buckets())
    }

    /// Sending the point of each bit to the running sum's queue.
    fn sending(&self) -> f64 {
        let turns = f64::from(self.window_bits) * AdderTiming::of(self.share).turn;
        f64::from(self.pass.windows) * (turns + BETWEEN_WINDOWS)
    }

    /// The running sum's work on those points.
    fn summing(&self) -> f64 {
        let len = self.share.len as f64;
        let windows = f64::from(self.pass.windows);
        let bits = f64::from((0..self.pass.windows).map(|window| self.used_bits(window)).sum::<u32>());
        // Each bit is a doubling, and an addition unless no digit has it. The largest digit is rare.
        let additions = (bits - windows) * any_of(len, 0.5) + windows * any_of(len, 0.5 / self.buckets());
        let doublings = if self.share.len == 0 { 0.0 } else { bits };
        (additions + doublings) * AdderTiming::of(self.share).sum_step
    }
}

#[cfg(test)]
mod tests {
    use proverd_algebra::Curve;
    use proverd_engine::Kind;

    use super::*;

    fn window_bits(curve: Curve, in_g2: bool, len: u64) -> u32 {
        fastest_windows(Share { in_g2, ..Share::whole(curve, Kind::G1, len) }).bits
    }

    #[test]
    fn the_conformance_test_of_uneven_lanes_knows_its_windows() {
        let sums = [(false, 170), (false, 4_000), (true, 170)];
        assert_eq!(sums.map(|(in_g2, len)| window_bits(Curve::Bn254, in_g2, len)), [7, 10, 7]);
    }

    #[test]
    fn the_lengths_in_the_conformance_tests_reach_the_widest_windows() {
        assert_eq!(window_bits(Curve::Bls12_381, false, 9_000), 10);
        assert_eq!(window_bits(Curve::Bls12_377, false, 20_000), 11);
        assert_eq!(window_bits(Curve::Bls12_381, true, 20_000), 11);
        assert_eq!(window_bits(Curve::Bn254, false, 20_000), 10);
        assert_eq!(window_bits(Curve::Bn254, true, 20_000), 10);
    }
}
