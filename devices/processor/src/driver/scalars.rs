//! Sorting the scalars of lone MSMs on the host, whatever points they will meet.
//!
//! The engine skips a zero digit, but each pass still reads every term, and takes a doubling for each of its bits. Real
//! witnesses are mostly bits with a few long values. So the passes end at the longest scalar, and if few scalars are
//! long, they form a second list, which alone gets the upper passes.

use std::mem;

use ark_ff::{BigInteger, PrimeField};
use proverd_algebra::{PairingCurve, with_curve};
use proverd_engine::{Curve, Data, Kind};

use crate::{model, partition::msm::Share};

/// The widths that are tried as the limit of a short scalar.
const SHORT_WIDTHS: [u8; 6] = [1, 8, 16, 32, 64, 128];
/// About what PCIe moves in a cycle of the card. The points of long scalars have to be sent with each MSM.
const LINK_BYTES_PER_CYCLE: f64 = 32.0;

/// A scalar as a plain integer.
pub type Integer = [u64; 4];

/// Scalars as they lie side by side on the device.
#[derive(Default)]
pub struct ScalarList {
    pub values: Vec<Integer>,
    /// The bits that each value takes.
    pub widths: Vec<u8>,
    /// The index of each value's point, or `None` if there is a value for every point.
    indices: Option<Vec<u32>>,
}

impl ScalarList {
    fn of<F: PrimeField>(scalars: &[F]) -> Self {
        let (values, widths) = scalars.iter().map(integer_and_width).unzip();
        Self { values, widths, indices: None }
    }

    /// The index of the point that belongs to the value at this position.
    pub fn point_index(&self, position: usize) -> usize {
        self.indices.as_ref().map_or(position, |indices| indices[position] as usize)
    }

    /// Moves the values that are wider than `limit` to a list of their own, and leaves zeros in their places.
    fn take_wider_than(&mut self, limit: u8) -> Self {
        let mut wide = Self::default();
        let mut indices = Vec::new();
        for (index, width) in self.widths.iter_mut().enumerate().filter(|(_, width)| **width > limit) {
            wide.values.push(mem::take(&mut self.values[index]));
            wide.widths.push(mem::take(width));
            indices.push(index as u32);
        }
        Self { indices: Some(indices), ..wide }
    }
}

fn integer_and_width<F: PrimeField>(scalar: &F) -> (Integer, u8) {
    // Leaving the Montgomery form takes a product, which most values of many witnesses can do without.
    let integer = match scalar {
        zero if zero.is_zero() => F::BigInt::from(0u8),
        one if one.is_one() => F::BigInt::from(1u8),
        other => other.into_bigint(),
    };
    let words = integer.as_ref().try_into().expect("a scalar has four words on every curve");
    (words, integer.num_bits() as u8)
}

/// A vector of scalars as two lists, whose sums over any points add up to its own.
pub struct SortedScalars {
    /// A value for every point, which is zero where the scalar is long.
    pub short: ScalarList,
    pub long: ScalarList,
}

impl SortedScalars {
    /// Sorts a vector of scalars. `cores` is the number that will share each list.
    pub fn of(scalars: &Data, curve: Curve, cores: u32) -> Self {
        let mut short = with_curve!(curve, E => ScalarList::of(scalars.values::<<E as PairingCurve>::Fr>()));
        let limit = best_limit(&short.widths, curve, cores);
        let long = short.take_wider_than(limit);
        Self { short, long }
    }
}

/// The width of the longest short scalar with which the model expects the fewest cycles, in G1.
fn best_limit(widths: &[u8], curve: Curve, cores: u32) -> u8 {
    let longest = widths.iter().copied().max().unwrap_or(0);
    let shape = |len: usize, width: u8| Share::whole(curve, Kind::G1, len as u64).narrowed_to(width.into());
    let cycles = |shape: Share| model::msm::summing(shape.among(cores)[0]);
    let cycles_with = |limit: u8| {
        let long = shape(widths.iter().filter(|&&width| width > limit).count(), longest);
        let sending = (long.len * long.point_bytes()) as f64 / LINK_BYTES_PER_CYCLE;
        let for_long = if long.len == 0 { 0.0 } else { cycles(long) + sending };
        (cycles(shape(widths.len(), limit)) + for_long) as u64
    };
    let limits = SHORT_WIDTHS.into_iter().filter(|&width| width < longest).chain([longest]);
    limits.min_by_key(|&limit| cycles_with(limit)).unwrap_or(longest)
}
