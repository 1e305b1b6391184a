//! The supported curves, as run-time values and as type parameters.

use std::{fmt, str::FromStr};

use ark_ec::{
    pairing::{MillerLoopOutput, Pairing},
    short_weierstrass::{Affine, Projective, SWCurveConfig},
};
use ark_ff::{BigInt, Field, PrimeField};

use crate::{BaseField, PrimeLimbs, bls12_381};

/// An affine point. Infinity is (0, 0), which lies on none of these curves.
pub type Point<G> = Affine<G>;
pub type G1<E> = Point<<E as PairingCurve>::G1>;
pub type G2<E> = Point<<E as PairingCurve>::G2>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Curve {
    Bn254,
    Bls12_381,
    Bls12_377,
}

impl Curve {
    pub const ALL: [Self; 3] = [Self::Bn254, Self::Bls12_381, Self::Bls12_377];

    pub fn name(self) -> &'static str {
        match self {
            Self::Bn254 => "bn254",
            Self::Bls12_381 => "bls12-381",
            Self::Bls12_377 => "bls12-377",
        }
    }

    /// The size of one element of the base field.
    pub fn coordinate_bytes(self) -> usize {
        crate::with_curve!(self, E => <E as PairingCurve>::Fq::BYTES)
    }
}

impl fmt::Display for Curve {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("unknown curve; the curves are bn254, bls12-381 and bls12-377")]
pub struct UnknownCurve;

impl FromStr for Curve {
    type Err = UnknownCurve;

    /// Takes the spellings of snarkjs, circom and the EIPs too.
    fn from_str(text: &str) -> Result<Self, UnknownCurve> {
        match text.to_ascii_lowercase().replace(['-', '_'], "").as_str() {
            "bn254" | "bn128" | "altbn128" => Ok(Self::Bn254),
            "bls12381" => Ok(Self::Bls12_381),
            "bls12377" => Ok(Self::Bls12_377),
            _ => Err(UnknownCurve),
        }
    }
}

/// Evaluates `$body` with `$E` bound to the type of a run-time [`Curve`].
#[macro_export]
macro_rules! with_curve {
    ($curve:expr, $E:ident => $body:expr) => {
        match $curve {
            $crate::Curve::Bn254 => {
                type $E = $crate::Bn254;
                $body
            }
            $crate::Curve::Bls12_381 => {
                type $E = $crate::Bls12_381;
                $body
            }
            $crate::Curve::Bls12_377 => {
                type $E = $crate::Bls12_377;
                $body
            }
        }
    };
}

/// G1 or G2 of a curve y² = x³ + b.
pub trait Group:
    SWCurveConfig<ZeroFlag = (), BaseField: BaseField, ScalarField: PrimeLimbs<BigInt = BigInt<4>>>
{
    /// Whether a point of the curve has order r, or is infinity.
    fn in_subgroup(point: &Point<Self>) -> bool {
        point.is_in_correct_subgroup_assuming_on_curve()
    }
}

impl Group for ark_bn254::g1::Config {}
impl Group for ark_bn254::g2::Config {}
impl Group for ark_bls12_377::g1::Config {}
impl Group for ark_bls12_377::g2::Config {}

impl Group for ark_bls12_381::g1::Config {
    fn in_subgroup(point: &Point<Self>) -> bool {
        bls12_381::in_g1(point)
    }
}

impl Group for ark_bls12_381::g2::Config {
    fn in_subgroup(point: &Point<Self>) -> bool {
        bls12_381::in_g2(point)
    }
}

pub trait PairingCurve: Copy + fmt::Debug + Eq + Send + Sync + 'static {
    const CURVE: Curve;
    type Fr: PrimeLimbs + PrimeField<BigInt = BigInt<4>>;
    type Fq: PrimeLimbs + BaseField;
    type Fq2: BaseField<BasePrimeField = Self::Fq>;
    type Fq12: Field<BasePrimeField = Self::Fq>;
    type G1: Group<ScalarField = Self::Fr, BaseField = Self::Fq>;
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

    /// The product of the Miller values of the pairs. Pairs with a point at infinity count as 1.
    fn miller_loop(g1: &[G1<Self>], g2: &[G2<Self>]) -> Self::Fq12 {
        Self::Ark::multi_miller_loop(g1.iter().copied(), g2.iter().copied()).0
    }

    /// Zero, which points outside the subgroups can give as a Miller value, maps to zero.
    fn final_exponentiation(value: &Self::Fq12) -> Self::Fq12 {
        Self::Ark::final_exponentiation(MillerLoopOutput(*value)).map_or(*value, |output| output.0)
    }
}

macro_rules! pairing_curve {
    ($name:ident, $ark:ident $(, $method:item)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name;

        impl PairingCurve for $name {
            const CURVE: Curve = Curve::$name;
            type Fr = $ark::Fr;
            type Fq = $ark::Fq;
            type Fq2 = $ark::Fq2;
            type Fq12 = $ark::Fq12;
            type G1 = $ark::g1::Config;
            type G2 = $ark::g2::Config;
            type Ark = $ark::$name;
            $($method)*
        }
    };
}

pairing_curve!(Bn254, ark_bn254);
pairing_curve!(Bls12_377, ark_bls12_377);
pairing_curve!(
    Bls12_381,
    ark_bls12_381,
    fn miller_loop(g1: &[G1<Self>], g2: &[G2<Self>]) -> Self::Fq12 {
        bls12_381::miller_loop(g1, g2)
    },
    fn final_exponentiation(value: &Self::Fq12) -> Self::Fq12 {
        bls12_381::final_exponentiation(value)
    }
);
