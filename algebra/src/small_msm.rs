//! Multiplication of up to a few hundred points by public scalars, with signed sliding windows.

use ark_ec::{AffineRepr, short_weierstrass::Projective};
use ark_ff::{BigInteger, One, PrimeField, Zero};

use crate::{
    group::{Group, Point},
    jacobian::{Affine, Jacobian},
    lanes::{Backend, Isa, Kernel, TunedField, single::Single},
};

const WINDOW_BITS: usize = 4;
/// How many of P, 3P, 5P, … the signed digits can ask for.
const ODD_MULTIPLES: usize = 1 << (WINDOW_BITS - 2);

/// Σ scalar·base by Straus's method: the doublings are shared.
pub fn msm_small_vartime<G: Group>(isa: Isa, bases: &[Point<G>], scalars: &[G::ScalarField]) -> Point<G> {
    let sums = isa.run_single(Sums { bases, scalars, terms_per_sum: bases.len().max(1) });
    sums.first().copied().unwrap_or_default()
}

/// Each point times its scalar.
pub fn mul_each_vartime<G: Group>(
    isa: Isa,
    points: &[Point<G>],
    scalars: &[G::ScalarField],
) -> Vec<Point<G>> {
    isa.run_single(Sums { bases: points, scalars, terms_per_sum: 1 })
}

/// Converts a point to affine coordinates, as arkworks does but with a faster inversion.
pub fn to_affine_vartime<G: Group>(point: &Projective<G>) -> Point<G> {
    let inverse = point.z.invert_vartime();
    let squared = inverse * inverse;
    Point::<G>::new_unchecked(point.x * squared, point.y * squared * inverse)
}

/// Several sums of scalar·base, each over `terms_per_sum` consecutive terms.
struct Sums<'a, G: Group> {
    bases: &'a [Point<G>],
    scalars: &'a [G::ScalarField],
    terms_per_sum: usize,
}

impl<G: Group> Kernel for Sums<'_, G> {
    type Output = Vec<Point<G>>;

    fn run<B: Backend>(self) -> Vec<Point<G>> {
        // For each term: its digits, lowest first, and where its odd multiples start.
        let mut terms = Vec::new();
        let mut multiples = Vec::<Jacobian<Single<G::BaseField, B>>>::new();
        for (base, scalar) in self.bases.iter().zip(self.scalars) {
            let first = multiples.len();
            let base_lanes = Affine::lift(base);
            if base.is_zero() || scalar.is_zero() {
                terms.push((Vec::new(), first));
                continue;
            }
            terms.push((scalar.into_bigint().find_wnaf(WINDOW_BITS).unwrap_or_default(), first));
            let mut multiple = Jacobian::of(&base_lanes);
            multiples.push(multiple);
            if !scalar.is_one() {
                let mut twice = multiple;
                twice.double();
                for _ in 1..ODD_MULTIPLES {
                    multiple.add(&twice);
                    multiples.push(multiple);
                }
            }
        }
        let multiples = Jacobian::to_affine(&multiples);
        let sums = terms.chunks(self.terms_per_sum).map(|terms| {
            let mut sum = Jacobian::infinity();
            let max_digits = terms.iter().map(|(digits, _)| digits.len()).max().unwrap_or(0);
            for position in (0..max_digits).rev() {
                sum.double();
                for (digits, first) in terms {
                    match digits.get(position).copied().unwrap_or(0) {
                        0 => continue,
                        digit @ 1.. => sum.add_affine(&multiples[first + digit as usize / 2]),
                        digit => sum.add_affine(&multiples[first + -digit as usize / 2].negated()),
                    };
                }
            }
            sum
        });
        let sums: Vec<_> = sums.collect();
        Jacobian::to_affine(&sums).iter().map(Affine::lower).collect()
    }
}
