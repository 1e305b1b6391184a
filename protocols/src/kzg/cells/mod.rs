//! The cells of EIP-7594.
//!
//! A blob's polynomial p is evaluated on twice as many roots of unity, in bit-reversed order, and cut into cells of 64
//! values. The first half of the cells are the blob itself. The roots of cell k are those of X⁶⁴ − zₖ, so its values
//! give the remainder of p by that, and its proof commits to the quotient.

mod geometry;
mod key;
mod point_fft;
mod prover;
mod recovery;
mod remainders;
#[cfg(test)]
mod tests;

pub(super) use self::{geometry::Geometry, key::CellKey, recovery::recover};
pub use self::{
    geometry::{CELL_BYTES, Cell},
    prover::{CellProver, ProvedCells},
};
