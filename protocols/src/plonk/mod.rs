//! PLONK (Gabizon, Williamson and Ciobotaru, "PlonK: Permutations over Lagrange-bases for Oecumenical
//! Noninteractive arguments of Knowledge", 2019), in the dialects of snarkjs and gnark. The symbols
//! are the paper's, with ξ for its point of evaluation. docs/plonk.md gives the method.

mod diagnose;
mod gnark;
mod key;
mod polynomial;
mod prove;
mod quotient;
mod snarkjs;
mod verify;
mod wiring;

use proverd_algebra::{G1, PairingCurve};

pub(crate) use self::{
    gnark::{GnarkKey, GnarkProof},
    key::ProvingKey,
    snarkjs::SnarkjsKey,
    verify::{KeyParts, VerifyingKey},
    wiring::{Addition, Wiring},
};

/// The key's polynomials, in the order of every array of them.
pub(crate) const KEY_POLYNOMIALS: [&str; 8] = ["Qm", "Ql", "Qr", "Qo", "Qc", "S1", "S2", "S3"];
const CONSTANTS: usize = 4;
const FIRST_SIGMA: usize = 5;

/// Blinding lengthens a polynomial of n rows by up to this many coefficients.
pub(crate) const EXTRA_COEFFICIENTS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Proof<E: PairingCurve> {
    /// The commitments to a, b, c and z, to the three parts of t, and to the openings at ξ and ξω.
    pub points: [G1<E>; 9],
    /// a, b, c, σ₁ and σ₂ at ξ, and z at ξω.
    pub evaluations: [E::Fr; 6],
}
