//! The cases of the operators that serve secret keys.

use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::{AdditiveGroup, Field, MontFp, UniformRand};
use proverd_algebra::{Bls12_381, PairingCurve, Point, jubjub};
use rand::rngs::StdRng;

use super::suite::Suite;
use crate::{
    builder::ProgramBuilder,
    data::{InFq, PointElement},
    random::{random_points, random_scalars},
};

type Fq = <Bls12_381 as PairingCurve>::Fq;

/// RFC 9380's Z for G1.
const Z: Fq = MontFp!("11");
/// An element that the map takes into the kernel of the isogeny, and so to infinity.
const TO_KERNEL: Fq = MontFp!(
    "0x146850b3bdc2495ed73bb803dfaa951a88abff0acb5c7aeac52b48f3c808e87ce3885b98ce916e17caef21a6cbc6b598"
);

/// Awkward scalars, `edge` among them, each with a random point. The last has the neutral point.
fn terms<P: AffineRepr>(edge: P::ScalarField, rng: &mut StdRng) -> (Vec<P>, Vec<P::ScalarField>) {
    let one = P::ScalarField::ONE;
    let [of_point, first, second] = [(); 3].map(|()| P::ScalarField::rand(rng));
    let scalars = vec![AdditiveGroup::ZERO, one, -one, edge, first, second];
    let mut points = vec![(P::generator() * of_point).into_affine(); scalars.len() - 1];
    points.push(P::zero());
    (points, scalars)
}

impl Suite<'_> {
    pub(super) fn secret_products<E: PairingCurve, K: PointElement<E>>(&mut self) {
        // An endomorphism's split turns at the square of the seed.
        let (points, scalars) =
            terms::<Point<K::Group>>(E::Fr::from(E::PARAMETERS.seed).square(), &mut self.rng);
        let mut program = ProgramBuilder::<E>::default();
        for (points, scalars) in [(points, scalars), Default::default()] {
            let points = program.input::<K>(points);
            let scalars = program.input(scalars);
            let products = program.secret_mul(points, scalars);
            program.output(products);
        }
        self.case(format!("secret products in {:?}", K::KIND), program);
    }

    pub(super) fn jubjub_products(&mut self) {
        let (points, scalars) = terms::<jubjub::Point>(2u8.into(), &mut self.rng);
        let mut program = ProgramBuilder::default();
        let points = program.input(points);
        let scalars = program.input(scalars);
        let products = program.jubjub_mul(points, scalars);
        program.output(products);
        self.case("secret products in Jubjub".into(), program);
    }

    pub(super) fn secret_pairings(&mut self) {
        for len in [0, 1, 19] {
            let mut g1 = random_points(len, &mut self.rng);
            let mut g2 = random_points(len, &mut self.rng);
            if len > 1 {
                // A point at infinity on either side.
                g1[3] = Default::default();
                g2[5] = Default::default();
            }
            let mut program = ProgramBuilder::default();
            let g1 = program.input(g1);
            let g2 = program.input(g2);
            let value = program.secret_pairing(g1, g2);
            program.output(value);
            self.case(format!("secret pairing of {len}"), program);
        }
    }

    pub(super) fn maps(&mut self) {
        // At this and at zero, the map's usual formula divides by zero.
        let singular = (-Fq::ONE / Z).sqrt().expect("neither −1 nor Z is a square");
        let u = Fq::rand(&mut self.rng);
        let others = random_scalars::<Fq>(3, &mut self.rng);
        let alone = vec![[&[Fq::ZERO, singular, TO_KERNEL], &others[..]].concat()];
        let summed = vec![vec![u, u, u, u], vec![u, -u, TO_KERNEL, others[0]]];
        for elements in [alone, summed] {
            let mut program = ProgramBuilder::default();
            let buffers = Vec::from_iter(elements.into_iter().map(|each| program.input::<InFq>(each)));
            let points = program.map_to_g1(&buffers);
            program.output(points);
            self.case(format!("sums of {} maps to G1", buffers.len()), program);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_kernel_is_reached() {
        assert!(ark_ec::AffineRepr::is_zero(&proverd_algebra::bls12_381::map_to_g1(&super::TO_KERNEL, None)));
    }
}
