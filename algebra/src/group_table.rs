//! The table of which subgroup check, square root and secret multiplication each group uses.

use ark_ff::Field;

use crate::{
    bls12_381,
    group::{Group, Point},
    lanes::Isa,
    secret_mul::mul_one_secret,
    subgroup::{InBls12_377G1, InBls12_377G2, InBn254G2},
};

/// Implements [`Group`] from rows of a subgroup check, a square root and a secret multiplication.
macro_rules! groups {
    ($($group:ty: |$isa:pat_param, $point:pat_param| $test:expr, $sqrt:path, $mul:path;)*) => {$(
        impl Group for $group {
            fn in_subgroup_on($isa: Isa, $point: &Point<Self>) -> bool {
                $test
            }

            fn sqrt(value: &Self::BaseField) -> Option<Self::BaseField> {
                $sqrt(value)
            }

            fn mul_secret(point: &Point<Self>, scalar: &Self::ScalarField) -> Point<Self> {
                $mul(point, scalar)
            }
        }
    )*};
}

groups! {
    // The whole curve has order r.
    ark_bn254::g1::Config: |_, _| true, Field::sqrt, mul_one_secret;
    ark_bn254::g2::Config: |isa, point| isa.run_single(InBn254G2(point)), Field::sqrt, mul_one_secret;
    ark_bls12_381::g1::Config: |_, point| bls12_381::in_g1(point), bls12_381::sqrt_fp, bls12_381::mul_g1;
    ark_bls12_381::g2::Config: |_, point| bls12_381::in_g2(point), bls12_381::sqrt_fp2, bls12_381::mul_g2;
    ark_bls12_377::g1::Config: |isa, point| isa.run_single(InBls12_377G1(point)), Field::sqrt, mul_one_secret;
    ark_bls12_377::g2::Config: |isa, point| isa.run_single(InBls12_377G2(point)), Field::sqrt, mul_one_secret;
}
