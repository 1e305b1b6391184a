//! A pairing-friendly curve, as a run-time value and as a type parameter.

use std::{fmt, str::FromStr};

use ark_ec::{pairing::Pairing, short_weierstrass::Projective};
use ark_ff::{BigInt, CyclotomicMultSubgroup, Field, PrimeField};

use crate::{
    field::{BaseField, PrimeLimbs},
    group::{Group, Point},
    lanes::QuadraticField,
};

/// An affine point of the curve `E`, over its base field.
pub type G1<E> = Point<<E as PairingCurve>::G1>;
/// An affine point of the twist of `E`, over Fq2.
pub type G2<E> = Point<<E as PairingCurve>::G2>;

/// A supported curve. `with_curve!` turns it into a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Curve {
    /// BN254, also known as BN128 and alt_bn128.
    Bn254,
    /// BLS12-381.
    Bls12_381,
    /// BLS12-377.
    Bls12_377,
}

impl Curve {
    /// Every supported curve.
    pub const ALL: [Self; 3] = [Self::Bn254, Self::Bls12_381, Self::Bls12_377];

    /// The name that users see.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bn254 => "bn254",
            Self::Bls12_381 => "bls12-381",
            Self::Bls12_377 => "bls12-377",
        }
    }
}

impl fmt::Display for Curve {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A name of no supported curve.
#[derive(Debug, thiserror::Error)]
#[error("unknown curve; the curves are bn254, bls12-381 and bls12-377")]
pub struct UnknownCurve;

impl FromStr for Curve {
    type Err = UnknownCurve;

    /// Parses a curve's name, in the spellings of snarkjs, circom and the EIPs too.
    fn from_str(text: &str) -> Result<Self, UnknownCurve> {
        match text.to_ascii_lowercase().replace(['-', '_'], "").as_str() {
            "bn254" | "bn128" | "altbn128" => Ok(Self::Bn254),
            "bls12381" => Ok(Self::Bls12_381),
            "bls12377" => Ok(Self::Bls12_377),
            _ => Err(UnknownCurve),
        }
    }
}

/// A curve as a type parameter: its fields, its groups and the constants of its pairing.
pub trait PairingCurve: Copy + fmt::Debug + Eq + Send + Sync + 'static {
    /// The same curve as a run-time value.
    const CURVE: Curve;
    /// The constants of the pairing.
    const PARAMETERS: Parameters<Self::Fq2>;
    /// The scalar field, whose size r is the order of both groups.
    type Fr: PrimeLimbs + PrimeField<BigInt = BigInt<4>>;
    /// The base field, of size p.
    type Fq: PrimeLimbs + BaseField;
    /// The quadratic extension, in which G2 has its coordinates.
    type Fq2: BaseField<BasePrimeField = Self::Fq> + QuadraticField;
    /// The extension of degree 12, which holds GT.
    type Fq12: Field<BasePrimeField = Self::Fq> + CyclotomicMultSubgroup;
    /// The group of a pairing's first argument.
    type G1: Group<ScalarField = Self::Fr, BaseField = Self::Fq>;
    /// The group of a pairing's second argument.
    type G2: Group<ScalarField = Self::Fr, BaseField = Self::Fq2>;
    /// The same curve in plain arkworks.
    type Ark: Pairing<
            ScalarField = Self::Fr,
            TargetField = Self::Fq12,
            G1 = Projective<Self::G1>,
            G2 = Projective<Self::G2>,
            G1Affine = G1<Self>,
            G2Affine = G2<Self>,
        >;

    /// The final exponentiation, where a library has a faster one than [`crate::pairing`].
    fn library_final_exponentiation(_: &Self::Fq12) -> Option<Self::Fq12> {
        None
    }
}

/// The family of a curve, which decides the shape of its Miller loop and its final exponentiation.
pub enum Family {
    /// Barreto–Naehrig, with the signed digits of 6x + 2, lowest first.
    Bn(&'static [i8]),
    /// Barreto–Lynn–Scott, of embedding degree 12.
    Bls12,
}

/// The constants that define a curve's pairing.
pub struct Parameters<Fq2> {
    pub family: Family,
    /// The magnitude of the seed x, from which the family derives p and r.
    pub seed: u64,
    pub seed_is_negative: bool,
    /// ξ = w⁶, as small coefficients.
    pub nonresidue: [u8; 2],
    /// Whether the twist's b is the curve's times ξ, and not over ξ.
    pub is_m_twist: bool,
    /// ξ^((p − 1)/3) and ξ^((p − 1)/2).
    pub frobenius: fn() -> [Fq2; 2],
}
