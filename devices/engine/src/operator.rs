//! The families of steps that a device may or may not have.

use std::fmt;

use proverd_algebra::Curve;

/// The families of steps, by which devices state their support and results their origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operator {
    /// The number-theoretic transform and its inverse.
    Ntt,
    /// Element-wise arithmetic on scalars, padding, slicing and rotation.
    Vector,
    /// Multi-scalar multiplication in G1.
    MsmG1,
    /// Multi-scalar multiplication in G2.
    MsmG2,
    /// Element-wise scalar multiplication, in variable time.
    ScalarMul,
    /// Miller loops, their products and the final exponentiation.
    Pairing,
    /// Element-wise scalar multiplication, in constant time.
    SecretMul,
    /// A product of pairings, in constant time.
    SecretPairing,
    /// RFC 9380's map from field elements to G1.
    MapToG1,
}

impl Operator {
    /// Every operator.
    pub const ALL: [Self; 9] = [
        Self::Ntt,
        Self::Vector,
        Self::MsmG1,
        Self::MsmG2,
        Self::ScalarMul,
        Self::Pairing,
        Self::SecretMul,
        Self::SecretPairing,
        Self::MapToG1,
    ];

    /// Whether the operator is defined on this curve.
    pub fn exists_on(self, curve: Curve) -> bool {
        curve == Curve::Bls12_381 || !matches!(self, Self::SecretPairing | Self::MapToG1)
    }

    /// Whether the operator runs only on this host. Such operators serve the schemes that have secret keys.
    /// No message can spell them, so no key reaches another host.
    pub fn is_local(self) -> bool {
        matches!(self, Self::SecretMul | Self::SecretPairing | Self::MapToG1)
    }

    /// The operator's name in results and metrics.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ntt => "ntt",
            Self::Vector => "vector",
            Self::MsmG1 => "msm-g1",
            Self::MsmG2 => "msm-g2",
            Self::ScalarMul => "scalar-mul",
            Self::Pairing => "pairing",
            Self::SecretMul => "secret-mul",
            Self::SecretPairing => "secret-pairing",
            Self::MapToG1 => "map-to-g1",
        }
    }
}

impl fmt::Display for Operator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
