//! Each point times a scalar of its own, which is split in two halves that share their doublings (Gallant, Lambert
//! and Vanstone).

use ark_bls12_381::{Fq, Fr, G1Affine};

use super::endomorphism::{split, times_seed_squared};
use crate::{
    lane_mul::{multiples_of, sum_of_products},
    lanes::{Backend, Isa, Kernel, Lanes, MAX_WIDTH, single::on_lanes},
    small_msm::mul_each_vartime,
};

/// Multiplies each point of G1 by its scalar.
pub fn multiply_each(isa: Isa, terms: &[(G1Affine, Fr)]) -> Vec<G1Affine> {
    isa.run(Products { isa, terms })
}

struct Products<'a> {
    isa: Isa,
    terms: &'a [(G1Affine, Fr)],
}

impl Kernel for Products<'_> {
    type Output = Vec<G1Affine>;

    fn run<B: Backend>(self) -> Vec<G1Affine> {
        let mut products = Vec::with_capacity(self.terms.len());
        for terms in self.terms.chunks(B::Bls12_381Fq::WIDTH) {
            let (points, scalars): (Vec<_>, Vec<_>) = terms.iter().copied().unzip();
            match multiply_in_lanes::<B::Bls12_381Fq>(&points, &scalars) {
                Some(lanes) => products.extend_from_slice(&lanes[..terms.len()]),
                None => products.extend(mul_each_vartime(self.isa, &points, &scalars)),
            }
        }
        products
    }
}

/// The products of as many terms as fit the lanes, or nothing if one of them meets a special case.
fn multiply_in_lanes<L: Lanes<Field = Fq>>(
    points: &[G1Affine],
    scalars: &[Fr],
) -> Option<[G1Affine; MAX_WIDTH]> {
    let (low, high): (Vec<_>, Vec<_>) = scalars.iter().map(split).unzip();
    let multiples = multiples_of::<_, L>(points)?;
    let mut images = multiples.clone();
    on_lanes!(L, {
        for image in &mut images {
            *image = times_seed_squared(image);
        }
    });
    sum_of_products(&[(&multiples, &low), (&images, &high)])
}
