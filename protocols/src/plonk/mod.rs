//! PLONK (Gabizon, Williamson and Ciobotaru, "PlonK: Permutations over Lagrange-bases for Oecumenical
//! Noninteractive arguments of Knowledge", 2019), in the dialects of snarkjs and gnark. The symbols
//! are the paper's, with ξ for its point of evaluation. docs/plonk.md gives the method.
//! It takes checked values, and reads no file.

mod diagnose;
mod gnark;
mod grid;
mod key;
mod layout;
mod polynomial;
mod proof;
mod prove;
mod quotient;
mod snarkjs;
mod system;
mod table;
mod verify;
mod wiring;

pub use self::proof::Proof;
pub(crate) use self::{
    gnark::{GnarkKey, GnarkProof},
    key::ProvingKey,
    layout::{EXTRA_COEFFICIENTS, FIRST_SIGMA, KEY_POLYNOMIALS},
    proof::{EVALUATION_NAMES, POINT_NAMES},
    snarkjs::{SnarkjsKey, Transcript},
    system::Plonk,
    table::{check_table, interpolate},
    verify::{KeyParts, VerifyingKey},
    wiring::{Addition, Wiring},
};
