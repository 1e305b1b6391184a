//! KZG commitments to blobs, as EIP-4844, EIP-7594 and the consensus specs define them.
//!
//! A [`Setup`] is opened in milliseconds and verifies. A [`Committer`] has its Lagrange points too,
//! and commits and proves. A [`CellProver`] has the tables for the proofs of cells.

mod cells;
mod committer;
mod compressed;
mod consistency;
mod domain;
mod encoding;
mod known_points;
mod powers;
mod setup;
#[cfg(test)]
mod tests;

pub(crate) use self::compressed::{G1_POWER, G2_POWER, LAGRANGE};
pub use self::{
    cells::{CELL_BYTES, Cell, CellProver, ProvedCells},
    committer::{Committer, Opened, Recovered},
    compressed::CompressedSetup,
    encoding::versioned_hash,
    known_points::KnownPoints,
    setup::{Opening, Setup, SetupInfo, Statement},
};
pub use crate::points::SCALAR_BYTES;
