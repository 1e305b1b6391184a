//! The cycles of the polynomial engine: a pipeline of three units with three tiles between them.

use proverd_engine::Direction;

use super::latency::{PE_LATENCY, READ_LATENCY, WRITE_LATENCY, fetch};
use crate::{
    isa::{TABLE_SLOTS, TILE_COLUMNS, Twiddle},
    partition::{
        ntt::{self, Pass},
        vector::{HALF_TILE, TILE},
    },
};

/// The cycles from reading a row until its new value can be read.
const ROUND_TRIP: f64 = PE_LATENCY + 6.0;
/// After this many tiles the slowest unit sets the pace of all.
const TILES_TO_FILL: u64 = 3;

/// A number of cycles for each unit: the loader, the butterflies and the storer.
type PerUnit = [f64; 3];

#[derive(Default)]
struct Pipeline {
    /// When each unit is next free.
    free_at: PerUnit,
}

impl Pipeline {
    /// Passes tiles through that each take these times.
    fn run(&mut self, tiles: u64, times: PerUnit) {
        let filling = tiles.min(TILES_TO_FILL);
        for _ in 0..filling {
            let mut ready = 0.0;
            for (free_at, time) in self.free_at.iter_mut().zip(times) {
                *free_at = free_at.max(ready) + time;
                ready = *free_at;
            }
        }
        let pace = times.into_iter().fold(0.0, f64::max);
        self.free_at = self.free_at.map(|free_at| free_at + (tiles - filling) as f64 * pace);
    }

    /// Passes `len` scalars through, `tile_len` at a time. `times` is for a tile of a given length.
    fn sweep(&mut self, len: u64, tile_len: u32, times: impl Fn(u32) -> PerUnit) {
        self.run(len / u64::from(tile_len), times(tile_len));
        let rest = (len % u64::from(tile_len)) as u32;
        if rest > 0 {
            self.run(1, times(rest));
        }
    }

    /// The cycle in which the last write is acknowledged.
    fn end(self) -> f64 {
        let [.., storer] = self.free_at;
        if storer == 0.0 { 0.0 } else { storer + WRITE_LATENCY }
    }
}

/// The beats that hold this many scalars.
fn beats(count: u32) -> f64 {
    count.div_ceil(2).into()
}

fn load(count: u32) -> f64 {
    READ_LATENCY + beats(count)
}

fn store(count: u32) -> f64 {
    beats(count) + 6.0
}

fn lanewise(len: u64, operands: f64) -> f64 {
    let mut pipeline = Pipeline::default();
    pipeline.sweep(len, HALF_TILE, |count| {
        let rows = f64::from(count.div_ceil(TILE_COLUMNS));
        [operands * load(count), rows + ROUND_TRIP + 1.0, store(count)]
    });
    pipeline.end()
}

/// The cycles to add, subtract or multiply two vectors of this length.
pub fn combine(len: u64) -> f64 {
    lanewise(len, 2.0)
}

/// The cycles to fetch a factor and multiply a vector of this length by it.
pub fn scale(len: u64) -> f64 {
    fetch(1) + lanewise(len, 1.0)
}

/// The cycles to copy runs of these lengths, and then to write some zeros.
pub fn copy(lens: &[u64], zeros: u64) -> f64 {
    let mut pipeline = Pipeline::default();
    for &len in lens {
        pipeline.sweep(len, TILE, |count| [load(count), 2.0, store(count)]);
    }
    pipeline.sweep(zeros, TILE, |count| [0.0, 0.0, store(count)]);
    pipeline.end()
}

fn ntt_pass(pass: Pass) -> f64 {
    let stages = f64::from(pass.log_rows);
    let row_pairs = f64::from(1 << (pass.log_rows - 1));
    let one_table = 2.0 * row_pairs + stages * (PE_LATENCY + 2.0) + 1.0;
    let early_stage = row_pairs.max(row_pairs / 2.0 + ROUND_TRIP);
    let butterflies = (stages - 1.0) * early_stage + row_pairs + ROUND_TRIP + 1.0;
    let twiddling = if pass.twiddle == Twiddle::None { 0.0 } else { PE_LATENCY };

    // The butterflies wait for the tables, while the loader goes ahead.
    let tables = pass.tables().len() as f64 * one_table;
    let mut pipeline = Pipeline { free_at: [0.0, tables, 0.0] };
    pipeline.run(pass.tiles(), [load(pass.tile_len()), butterflies, store(pass.tile_len()) + twiddling]);
    fetch(TABLE_SLOTS) + pipeline.end()
}

/// The cycles of a transform of 2^`log_len` values.
pub fn ntt(log_len: u32, direction: Direction, on_coset: bool) -> f64 {
    if log_len == 0 {
        return copy(&[1], 0);
    }
    ntt::passes(log_len, direction, on_coset).into_iter().map(ntt_pass).sum()
}
