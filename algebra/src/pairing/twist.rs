//! The twisted curve on which G2 lies.

use crate::{
    curve::PairingCurve,
    jacobian::Affine,
    lanes::{
        Backend, Lanes, QuadraticField, QuadraticLanes,
        single::{mul, on_lanes},
    },
};

/// Lanes of Fq2, over which the twist is defined.
pub(crate) type Twist<E, B> = <<E as PairingCurve>::Fq2 as QuadraticField>::Pairs<B>;

/// Lanes of Fq, as many as [`Twist`] has.
pub(super) type Base<E, B> = <Twist<E, B> as QuadraticLanes>::Prime;

/// ψ, the Frobenius map as seen on a D-type twist.
pub(crate) fn untwist_frobenius<E: PairingCurve, B: Backend>(
    point: &Affine<Twist<E, B>>,
) -> Affine<Twist<E, B>> {
    debug_assert!(!E::PARAMETERS.is_m_twist);
    let [for_x, for_y] = (E::PARAMETERS.frobenius)();
    on_lanes!(Twist<E, B>, Affine {
        x: mul(&point.x.conjugate(), &Lanes::splat(&for_x)),
        y: mul(&point.y.conjugate(), &Lanes::splat(&for_y)),
    })
}
