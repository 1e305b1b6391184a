//! The order and the lengths of a key's polynomials.

/// The names of the key's polynomials, in the order of every array of them.
pub(crate) const KEY_POLYNOMIALS: [&str; 8] = ["Qm", "Ql", "Qr", "Qo", "Qc", "S1", "S2", "S3"];
/// The index of Qc, which has the gates' constants. The selectors before it multiply wires.
pub(super) const CONSTANTS: usize = 4;
/// The index of σ₁. All before it are selectors.
pub(crate) const FIRST_SIGMA: usize = 5;

/// Blinding lengthens a polynomial of n rows by up to this many coefficients.
pub(crate) const EXTRA_COEFFICIENTS: usize = 6;
