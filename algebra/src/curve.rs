//! The supported curves, as run-time values and as type parameters.

use std::{fmt, str::FromStr, sync::LazyLock};

use ark_ec::{
    bls12::Bls12Config,
    bn::BnConfig,
    pairing::Pairing,
    short_weierstrass::{Affine, Projective, SWCurveConfig},
};
use ark_ff::{BigInt, CyclotomicMultSubgroup, Field, Fp12Config, PrimeField};

use crate::{
    BaseField, PrimeLimbs, bls12_381,
    lanes::{Isa, QuadraticField},
    mul_secret,
    pairing::{Family, Parameters},
    subgroup::{InBls12_377G1, InBls12_377G2, InBn254G2},
};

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
    /// Whether a point of the curve has order r, or is infinity. Like blst, this picks its own
    /// instructions.
    fn in_subgroup(point: &Point<Self>) -> bool {
        Self::in_subgroup_on(Isa::best(), point)
    }

    fn in_subgroup_on(isa: Isa, point: &Point<Self>) -> bool;

    fn sqrt(value: &Self::BaseField) -> Option<Self::BaseField>;

    /// In constant time, for a point of the subgroup.
    fn mul_secret(point: &Point<Self>, scalar: &Self::ScalarField) -> Point<Self> {
        mul_secret(&[(*point, &[*scalar])])
    }
}

macro_rules! groups {
    ($($group:ty: |$isa:pat_param, $point:pat_param| $test:expr, $sqrt:path $(, $mul:path)?;)*) => {$(
        impl Group for $group {
            fn in_subgroup_on($isa: Isa, $point: &Point<Self>) -> bool {
                $test
            }

            fn sqrt(value: &Self::BaseField) -> Option<Self::BaseField> {
                $sqrt(value)
            }

            $(fn mul_secret(point: &Point<Self>, scalar: &Self::ScalarField) -> Point<Self> {
                $mul(point, scalar)
            })?
        }
    )*};
}

groups! {
    // The whole curve has order r.
    ark_bn254::g1::Config: |_, _| true, Field::sqrt;
    ark_bn254::g2::Config: |isa, point| isa.run_single(InBn254G2(point)), Field::sqrt;
    ark_bls12_381::g1::Config: |_, point| bls12_381::in_g1(point), bls12_381::sqrt_fp, bls12_381::mul_g1;
    ark_bls12_381::g2::Config: |_, point| bls12_381::in_g2(point), bls12_381::sqrt_fp2, bls12_381::mul_g2;
    ark_bls12_377::g1::Config: |isa, point| isa.run_single(InBls12_377G1(point)), Field::sqrt;
    ark_bls12_377::g2::Config: |isa, point| isa.run_single(InBls12_377G2(point)), Field::sqrt;
}

pub trait PairingCurve: Copy + fmt::Debug + Eq + Send + Sync + 'static {
    const CURVE: Curve;
    const PARAMETERS: Parameters<Self::Fq2>;
    type Fr: PrimeLimbs + PrimeField<BigInt = BigInt<4>>;
    type Fq: PrimeLimbs + BaseField;
    type Fq2: BaseField<BasePrimeField = Self::Fq> + QuadraticField;
    type Fq12: Field<BasePrimeField = Self::Fq> + CyclotomicMultSubgroup;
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

    /// The final exponentiation, where a library has a faster one than [`crate::pairing`].
    fn library_final_exponentiation(_: &Self::Fq12) -> Option<Self::Fq12> {
        None
    }
}

macro_rules! pairing_curve {
    ($name:ident, $ark:ident, $family:expr, $nonresidue:expr $(, $method:item)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name;

        impl PairingCurve for $name {
            const CURVE: Curve = Curve::$name;
            const PARAMETERS: Parameters<$ark::Fq2> = Parameters {
                family: $family,
                seed: $ark::Config::X[0],
                seed_is_negative: $ark::Config::X_IS_NEGATIVE,
                nonresidue: $nonresidue,
                is_m_twist: matches!(Self::CURVE, Curve::Bls12_381),
                frobenius: || {
                    static FACTORS: LazyLock<[$ark::Fq2; 2]> =
                        LazyLock::new(|| [2, 3].map(|power| $ark::Fq12Config::FROBENIUS_COEFF_FP12_C1[1].pow([power])));
                    *FACTORS
                },
            };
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

pairing_curve!(Bn254, ark_bn254, Family::Bn(ark_bn254::Config::ATE_LOOP_COUNT), [9, 1]);
pairing_curve!(Bls12_377, ark_bls12_377, Family::Bls12, [0, 1]);
pairing_curve!(
    Bls12_381,
    ark_bls12_381,
    Family::Bls12,
    [1, 1],
    fn library_final_exponentiation(value: &Self::Fq12) -> Option<Self::Fq12> {
        Some(bls12_381::final_exponentiation(value))
    }
);
