//! Arithmetic modulo a curve's order r, on integers below r. R is 2^256.

use std::marker::PhantomData;

use ark_ff::{BigInt, Fp256, MontBackend, MontConfig};
use proverd_algebra::{
    PairingCurve,
    lanes::{Backend, Lanes, TunedField},
};
use ruint::aliases::U256;

/// A curve's order, and the arithmetic modulo it.
pub(super) trait Modulus: 'static {
    const ORDER: U256;
    const BITS: usize = Self::ORDER.bit_len();
    /// Half of the order. Values above it count as negative.
    const HALF: U256 = Self::ORDER.wrapping_shr(1);
    /// R, R² and R³, modulo r.
    const RADIX_POWERS: [U256; 3];

    fn sum(a: U256, b: U256) -> U256;

    fn difference(a: U256, b: U256) -> U256;

    /// a·b/R.
    fn montgomery_product(a: U256, b: U256) -> U256;

    /// R²/a, or zero for zero.
    fn montgomery_inverse(a: U256) -> U256;
}

/// The field of `P`, with the instructions of `B`.
pub(super) struct Tuned<P, B>(PhantomData<(P, B)>);

type Element<P> = Fp256<MontBackend<P, 4>>;

/// Names the parameters of one of arkworks' fields.
pub(super) trait Configured {
    type Config;
}

impl<P: MontConfig<4>> Configured for Element<P> {
    type Config = P;
}

/// The [`Modulus`] of the curve `E`, which computes one element at a time.
pub(super) type ModulusOf<E, B> =
    Tuned<<<E as PairingCurve>::Fr as Configured>::Config, <B as Backend>::Single>;

impl<P: MontConfig<4>, B: Backend> Tuned<P, B> {
    #[inline(always)]
    fn element(limbs: U256) -> Element<P> {
        Element::new_unchecked(BigInt(limbs.into_limbs()))
    }

    #[inline(always)]
    fn lanes(limbs: U256) -> B::Fp256<P> {
        Lanes::splat(&Self::element(limbs))
    }

    #[inline(always)]
    const fn limbs(element: Element<P>) -> U256 {
        U256::from_limbs(element.0.0)
    }
}

impl<P: MontConfig<4>, B: Backend> Modulus for Tuned<P, B>
where
    Element<P>: TunedField,
{
    const ORDER: U256 = U256::from_limbs(P::MODULUS.0);
    const RADIX_POWERS: [U256; 3] =
        [U256::from_limbs(P::R.0), U256::from_limbs(P::R2.0), Self::limbs(Element::new(P::R2))];

    #[inline(always)]
    fn sum(a: U256, b: U256) -> U256 {
        Self::limbs((Self::lanes(a) + Self::lanes(b)).first())
    }

    #[inline(always)]
    fn difference(a: U256, b: U256) -> U256 {
        Self::limbs((Self::lanes(a) - Self::lanes(b)).first())
    }

    #[inline]
    fn montgomery_product(a: U256, b: U256) -> U256 {
        Self::limbs((Self::lanes(a) * Self::lanes(b)).first())
    }

    fn montgomery_inverse(a: U256) -> U256 {
        Self::limbs(Self::element(a).invert_vartime())
    }
}
