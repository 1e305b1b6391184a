//! The table of which lanes each supported field has.

use ark_ff::Fp2;

use super::{
    backend::Backend,
    field::TunedField,
    fraction,
    quadratic::{self, QuadraticField},
};
use crate::invert::invert_vartime;

/// Gives each prime field its lanes.
macro_rules! prime_fields {
    ($($field:ty => $lanes:ty),* $(,)?) => {$(
        impl TunedField for $field {
            type On<B: Backend> = $lanes;
            type Fraction<B: Backend> = fraction::OfPrimes<$lanes>;

            fn invert_vartime(&self) -> Self {
                invert_vartime(self)
            }
        }
    )*};
}

prime_fields! {
    ark_bn254::Fr => B::Fp256<ark_bn254::FrConfig>,
    ark_bn254::Fq => B::Fp256<ark_bn254::FqConfig>,
    ark_bls12_381::Fr => B::Fp256<ark_bls12_381::FrConfig>,
    ark_bls12_381::Fq => B::Bls12_381Fq,
    ark_bls12_377::Fr => B::Fp256<ark_bls12_377::FrConfig>,
    ark_bls12_377::Fq => B::Fp384<ark_bls12_377::FqConfig>,
    ark_ed_on_bls12_381::Fr => B::Fp256<ark_ed_on_bls12_381::FrConfig>,
}

/// Gives lanes to each curve's Fq2, which is Fq[u]/(u² + β).
macro_rules! quadratic_fields {
    ($($ark:ident => $beta:literal),* $(,)?) => {$(
        impl TunedField for $ark::Fq2 {
            type On<B: Backend> = quadratic::Quadratic<<$ark::Fq as TunedField>::On<B>, $ark::Fq2Config, $beta>;
            type Fraction<B: Backend> = fraction::OfQuadratics<<$ark::Fq as TunedField>::On<B>, $ark::Fq2Config, $beta>;

            fn invert_vartime(&self) -> Self {
                let scale = invert_vartime(&self.norm());
                Fp2::new(self.c0 * scale, -self.c1 * scale)
            }
        }

        impl QuadraticField for $ark::Fq2 {
            type Pairs<B: Backend> = Self::On<B>;
        }
    )*};
}

quadratic_fields!(ark_bn254 => 1, ark_bls12_381 => 1, ark_bls12_377 => 5);
