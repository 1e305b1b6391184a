//! A setup as its file lists it.

use crate::points::{COMPRESSED_G1_BYTES, COMPRESSED_G2_BYTES};

/// What a refusal calls a point of the first list.
pub(crate) const LAGRANGE: &str = "Lagrange point";
/// What a refusal calls a power of τ in G2.
pub(crate) const G2_POWER: &str = "G2 point";
/// What a refusal calls a power of τ in G1.
pub(crate) const G1_POWER: &str = "monomial point";

/// The compressed points of a setup, which are yet to be checked.
///
/// Their counts are within the limits, and that of the Lagrange points is a power of two.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompressedSetup {
    /// The G1 points in Lagrange form, in the natural order of the domain, which is not a blob's.
    pub(crate) lagrange: Vec<[u8; COMPRESSED_G1_BYTES]>,
    /// The powers of τ in G2.
    pub(crate) g2_powers: Vec<[u8; COMPRESSED_G2_BYTES]>,
    /// The powers of τ in G1: as many as the Lagrange points, or none.
    pub(crate) g1_powers: Vec<[u8; COMPRESSED_G1_BYTES]>,
}
