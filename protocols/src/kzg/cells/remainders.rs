//! From the values of cells to the coefficients of their remainders.
//!
//! A cell is one branch of the NTT of its extended blob. That NTT splits a remainder by X²ᵐ − r² into those by Xᵐ − r
//! and Xᵐ + r, so six steps back join a cell's 64 values. arkworks' NTT is no use here: it hands each call to a pool
//! of threads, which takes longer than the cell does.

use ark_ff::AdditiveGroup;
use proverd_algebra::lanes::{Backend, Isa, Kernel, Lanes, TunedField};

use crate::kzg::{domain::bit_reversed_powers, encoding::Fr};

/// The number of values in a cell.
pub(super) const CELL_LEN: usize = 64;

/// A cell's index and values, and the factor of its remainder in a sum.
pub(super) struct WeightedCell<'a> {
    pub index: usize,
    pub values: &'a [Fr],
    pub weight: Fr,
}

/// The constants that join the values of cells.
pub(super) struct Remainders {
    /// 1/r for each block of a step, counted through the whole extended blob. All steps share the list.
    inverse_roots: Vec<Fr>,
    /// Each step doubles the coefficients, which this undoes.
    inverse_len: Fr,
}

impl Remainders {
    /// `root` is the root of unity of the extended blob, whose order is twice `blob_len`.
    pub fn new(root: Fr, blob_len: usize) -> Self {
        Self {
            inverse_roots: bit_reversed_powers(root.invert_vartime(), blob_len),
            inverse_len: Fr::from(CELL_LEN as u64).invert_vartime(),
        }
    }

    /// The coefficients of the weighted sum of these cells' remainders.
    pub fn sum(&self, isa: Isa, cells: &[WeightedCell]) -> Vec<Fr> {
        isa.run(Sum { constants: self, cells })
    }
}

struct Sum<'a> {
    constants: &'a Remainders,
    cells: &'a [WeightedCell<'a>],
}

impl Kernel for Sum<'_> {
    type Output = Vec<Fr>;

    fn run<B: Backend>(self) -> Vec<Fr> {
        let lift = <Fr as TunedField>::On::<B::Single>::splat;
        let mut totals = [lift(&Fr::ZERO); CELL_LEN];
        for cell in self.cells {
            let mut coefficients: [_; CELL_LEN] = std::array::from_fn(|place| lift(&cell.values[place]));
            for step in 1..=CELL_LEN.ilog2() {
                let block_len = 1 << step;
                let inverse_roots = &self.constants.inverse_roots[cell.index * CELL_LEN / block_len..];
                for (block, inverse_root) in coefficients.chunks_mut(block_len).zip(inverse_roots) {
                    let (lows, highs) = block.split_at_mut(block_len / 2);
                    for (low, high) in lows.iter_mut().zip(highs) {
                        let difference = *low - *high;
                        *low = *low + *high;
                        *high = difference * lift(inverse_root);
                    }
                }
            }
            let factor = lift(&cell.weight) * lift(&self.constants.inverse_len);
            for (total, coefficient) in totals.iter_mut().zip(coefficients) {
                *total = *total + coefficient * factor;
            }
        }
        totals.map(Lanes::first).to_vec()
    }
}
