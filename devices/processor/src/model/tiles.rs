//! The polynomial engine: a pipeline of three units with three tiles between them.

use proverd_engine::Direction;

use super::{PE_LATENCY, READ_LATENCY, WRITE_LATENCY, fetch};
use crate::{
    isa::{TILE_COLUMNS, Twiddle},
    lower::{
        ntt::{self, Pass},
        vector::{HALF_TILE, TILE},
    },
};

/// From reading a row until its new value can be read.
const ROUND_TRIP: f64 = PE_LATENCY + 3.0;

/// When the loader, the butterflies and the storer are next free.
#[derive(Default)]
struct Pipeline([f64; 3]);

impl Pipeline {
    /// Passes tiles through that each take these times.
    fn run(&mut self, tiles: u64, times: [f64; 3]) {
        // After a few tiles the slowest unit sets the pace of all.
        let (followed, pace) = (tiles.min(3), times.into_iter().fold(0.0, f64::max));
        for _ in 0..followed {
            let mut ready = 0.0;
            for (free, time) in self.0.iter_mut().zip(times) {
                *free = free.max(ready) + time;
                ready = *free;
            }
        }
        self.0 = self.0.map(|free| free + (tiles - followed) as f64 * pace);
    }

    fn sweep(&mut self, len: u64, step: u32, times: impl Fn(u32) -> [f64; 3]) {
        let rest = (len % u64::from(step)) as u32;
        self.run(len / u64::from(step), times(step));
        self.run((rest > 0).into(), times(rest));
    }

    fn end(self) -> f64 {
        if self.0[2] == 0.0 { 0.0 } else { self.0[2] + WRITE_LATENCY }
    }
}

fn beats(count: u32) -> f64 {
    count.div_ceil(2).into()
}

fn lanewise(len: u64, operands: f64) -> f64 {
    let mut pipeline = Pipeline::default();
    pipeline.sweep(len, HALF_TILE, |count| {
        let rows = f64::from(count.div_ceil(TILE_COLUMNS));
        [operands * (READ_LATENCY + beats(count)), rows + ROUND_TRIP + 1.0, beats(count) + 3.0]
    });
    pipeline.end()
}

pub fn combine(len: u64) -> f64 {
    lanewise(len, 2.0)
}

pub fn scale(len: u64) -> f64 {
    fetch(1) + lanewise(len, 1.0)
}

pub fn copy(lens: &[u64], zeros: u64) -> f64 {
    let mut pipeline = Pipeline::default();
    for &len in lens {
        pipeline.sweep(len, TILE, |count| [READ_LATENCY + beats(count), 2.0, beats(count) + 3.0]);
    }
    pipeline.sweep(zeros, TILE, |count| [0.0, 0.0, beats(count) + 3.0]);
    pipeline.end()
}

fn ntt_pass(pass: Pass) -> f64 {
    let (stages, pairs) = (f64::from(pass.log_rows), f64::from(1 << (pass.log_rows - 1)));
    let table = 2.0 * pairs + stages * (PE_LATENCY + 2.0) + 1.0;
    let butterflies = (stages - 1.0) * pairs.max(pairs / 2.0 + ROUND_TRIP) + pairs + ROUND_TRIP + 1.0;
    let store = beats(pass.tile_len()) + 3.0 + if pass.twiddle == Twiddle::None { 0.0 } else { PE_LATENCY };
    let mut pipeline = Pipeline([0.0, pass.tables().len() as f64 * table, 0.0]);
    pipeline.run(pass.tiles(), [READ_LATENCY + beats(pass.tile_len()), butterflies, store]);
    fetch(6) + pipeline.end()
}

pub fn ntt(log_len: u32, direction: Direction, on_coset: bool) -> f64 {
    match log_len {
        0 => copy(&[1], 0),
        _ => ntt::passes(log_len, direction, on_coset).into_iter().map(ntt_pass).sum(),
    }
}
