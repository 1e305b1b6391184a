//! Membership of the subgroup of order r, by an endomorphism that acts as a short scalar there and
//! on no other point of the curve. El Housni, Guillevic and Piellard prove these tests in "Co-factor
//! clearing and subgroup membership testing on pairing-friendly curves" (2022), and Dai, Lin, Zhao
//! and Zhou that of BN254 in "Fast subgroup membership testings for G1, G2 and GT" (2023).
//!
//! The points are hostile and may have any order, so every addition handles every case.

use ark_ec::scalar_mul::glv::GLVConfig;
use ark_ff::{BigInt, BigInteger};

use crate::{
    curve::{G1, G2, PairingCurve},
    curve_table::{Bls12_377, Bn254},
    jacobian::{Affine, Jacobian},
    lanes::{
        Backend, Kernel, Lanes, QuadraticLanes, TunedField,
        single::{Single, mul},
    },
    pairing::twist::{Twist, untwist_frobenius},
};

/// Multiplies a point by the curve's seed. The seed x of these curves is positive.
fn times_seed<E: PairingCurve, L: Lanes<Field: TunedField>>(point: &Affine<L>) -> Jacobian<L> {
    let mut product = Jacobian::infinity();
    let negated = point.negated();
    let digits = BigInt([E::PARAMETERS.seed, 0]).find_wnaf(2).unwrap_or_default();
    for digit in digits.into_iter().rev() {
        product.double();
        if digit != 0 {
            product.add_affine(if digit > 0 { point } else { &negated });
        }
    }
    product
}

/// ψ of a point in Jacobian coordinates.
fn psi<E: PairingCurve, B: Backend>(point: &Jacobian<Twist<E, B>>) -> Jacobian<Twist<E, B>> {
    let Affine { x, y } = untwist_frobenius::<E, B>(&Affine { x: point.x, y: point.y });
    Jacobian { x, y, z: point.z.conjugate() }
}

/// The test for G2 of BN254: [x + 1]Q + ψ([x]Q) + ψ²([x]Q) = ψ³([2x]Q).
pub(crate) struct InBn254G2<'a>(pub &'a G2<Bn254>);

impl Kernel for InBn254G2<'_> {
    type Output = bool;

    fn run<B: Backend>(self) -> bool {
        let point = Affine::lift(self.0);
        let mut image = times_seed::<Bn254, Twist<Bn254, B>>(&point);
        let mut sum = Jacobian::of(&point);
        for _ in 0..3 {
            sum.add(&image);
            image = psi::<Bn254, B>(&image);
        }
        image.double();
        sum.add(&image.negated());
        sum.is_infinity()
    }
}

/// The test for G2 of BLS12-377: ψ(Q) = [x]Q.
pub(crate) struct InBls12_377G2<'a>(pub &'a G2<Bls12_377>);

impl Kernel for InBls12_377G2<'_> {
    type Output = bool;

    fn run<B: Backend>(self) -> bool {
        let point = Affine::lift(self.0);
        let mut sum = times_seed::<Bls12_377, Twist<Bls12_377, B>>(&point);
        sum.add_affine(&untwist_frobenius::<Bls12_377, B>(&point).negated());
        sum.is_infinity()
    }
}

/// The test for G1 of BLS12-377: φ(P) = −[x²]P, where φ multiplies the first coordinate by a cube root of unity.
pub(crate) struct InBls12_377G1<'a>(pub &'a G1<Bls12_377>);

impl Kernel for InBls12_377G1<'_> {
    type Output = bool;

    fn run<B: Backend>(self) -> bool {
        let point = Affine::<Single<ark_bls12_377::Fq, B>>::lift(self.0);
        let once = Jacobian::to_affine(&[times_seed::<Bls12_377, _>(&point)])[0];
        let mut sum = times_seed::<Bls12_377, _>(&once);
        let root = Lanes::splat(&ark_bls12_377::g1::Config::ENDO_COEFFS[0]);
        sum.add_affine(&Affine { x: mul(&point.x, &root), y: point.y });
        sum.is_infinity()
    }
}
