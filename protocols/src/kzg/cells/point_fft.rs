//! The Fourier transform of points of G1, whose time is all in the products with its twiddle factors.

use ark_ec::{AffineRepr, CurveGroup};
use proverd_algebra::{Bls12_381, G1, lanes::MAX_WIDTH, many_g1::multiply_each};
use proverd_engine::Cancelled;

use crate::{Host, kzg::encoding::Fr, proving::powers};

type Point = G1<Bls12_381>;

/// Transforms each row of `size` points, where `root` has that order. Each result is in bit-reversed order.
pub(super) fn transform_rows(
    host: &Host,
    mut points: Vec<Point>,
    size: usize,
    root: Fr,
) -> Result<Vec<Point>, Cancelled> {
    let roots: Vec<_> = powers(root).take(size / 2).collect();
    for half in (0..size.ilog2()).rev().map(|level| 1 << level) {
        points = sums_and_differences(&points, half);
        // The first difference of each block has the factor 1.
        let has_factor = |&place: &usize| place % (2 * half) > half && !points[place].is_zero();
        let places: Vec<_> = (0..points.len()).filter(has_factor).collect();
        let term = |&place: &usize| (points[place], roots[place % half * (size / (2 * half))]);
        let terms: Vec<_> = places.iter().map(term).collect();
        let products =
            host.cores.map(&host.cancel, terms.chunks(MAX_WIDTH), |terms| multiply_each(host.isa, terms))?;
        for (place, product) in places.into_iter().zip(products.concat()) {
            points[place] = product;
        }
    }
    Ok(points)
}

/// For each block of two halves, their sum and then their difference.
fn sums_and_differences(points: &[Point], half: usize) -> Vec<Point> {
    let mut results = Vec::with_capacity(points.len());
    for block in points.chunks(2 * half) {
        let pairs = block[..half].iter().zip(&block[half..]);
        results.extend(pairs.clone().map(|(&low, &high)| low + high));
        results.extend(pairs.map(|(&low, &high)| low - high));
    }
    CurveGroup::normalize_batch(&results)
}
