//! The backend that any width of vector makes.

use std::marker::PhantomData;

use ark_ff::MontConfig;

use super::{element::Limbs, vector::Vector};
use crate::lanes::{adx::Adx, backend::Backend};

/// The backend whose limbs are vectors of type `V`.
#[derive(Clone, Copy)]
pub struct OnVectors<V>(PhantomData<V>);

impl<V: Vector> Backend for OnVectors<V> {
    type Fp256<P: MontConfig<4>> = Limbs<V, P, 4, 9, 29>;
    type Fp384<P: MontConfig<6>> = Limbs<V, P, 6, 13, 30>;
    type Bls12_381Fq = Self::Fp384<ark_bls12_381::FqConfig>;
    type Single = Adx;

    #[inline(always)]
    fn enter<R>(work: impl FnOnce() -> R) -> R {
        V::enter(work)
    }
}
