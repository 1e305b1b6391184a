//! What must be known of a key to read the proofs that do not say what they are.

use proverd_algebra::Curve;

use crate::{Format, KeyInfo, System};

/// The facts about a key that decide how a binary proof or calldata is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    /// The toolchain of the proofs, which is mostly the key's.
    pub format: Format,
    pub system: System,
    pub curve: Curve,
    /// The number of public signals in each proof.
    pub public_signals: u32,
}

impl Dialect {
    /// The dialect of a key in this format.
    pub fn of(format: Format, key: &KeyInfo) -> Self {
        Self { format, system: key.system, curve: key.curve, public_signals: key.public_signals }
    }
}
