//! The supported curves as types, and the way from a run-time [`Curve`] to its type.

use std::sync::LazyLock;

use ark_ec::{bls12::Bls12Config, bn::BnConfig};
use ark_ff::{Field, Fp12Config};

use crate::{
    bls12_381,
    curve::{Curve, Family, PairingCurve, Parameters},
    field::PrimeLimbs,
};

/// Defines a curve's type from its arkworks crate, its family and its nonresidue ξ.
macro_rules! pairing_curve {
    ($name:ident, $ark:ident, $family:expr, $nonresidue:expr $(, $method:item)*) => {
        #[doc = concat!("[`Curve::", stringify!($name), "`] as a type.")]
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

impl Curve {
    /// The size of one element of the base field.
    pub fn coordinate_bytes(self) -> usize {
        with_curve!(self, E => <E as PairingCurve>::Fq::BYTES)
    }
}
