//! Multiplication of up to a few hundred points by public scalars, with signed sliding windows.

use ark_ec::{AffineRepr, short_weierstrass::Projective};
use ark_ff::{BigInteger, One, PrimeField, Zero};

use crate::{
    Group, Point,
    jacobian::{Affine, Jacobian},
    lanes::{Backend, Isa, Kernel, single::Single},
};

const WINDOW_BITS: usize = 4;
const ODD_MULTIPLES: usize = 1 << (WINDOW_BITS - 2);

/// Σ scalar·base by Straus's method: the doublings are shared.
pub fn msm_small_vartime<G: Group>(isa: Isa, bases: &[Point<G>], scalars: &[G::ScalarField]) -> Point<G> {
    let sums = isa.run_single(Sums { bases, scalars, terms_in_each: bases.len().max(1) });
    sums.first().copied().unwrap_or_default()
}

/// Each point times its scalar.
pub fn mul_each_vartime<G: Group>(
    isa: Isa,
    points: &[Point<G>],
    scalars: &[G::ScalarField],
) -> Vec<Point<G>> {
    isa.run_single(Sums { bases: points, scalars, terms_in_each: 1 })
}

/// As arkworks' own conversion, with a faster inversion.
pub fn to_affine_vartime<G: Group>(point: &Projective<G>) -> Point<G> {
    use crate::lanes::TunedField;
    let inverse = point.z.invert_vartime();
    let squared = inverse * inverse;
    Point::<G>::new_unchecked(point.x * squared, point.y * squared * inverse)
}

struct Sums<'a, G: Group> {
    bases: &'a [Point<G>],
    scalars: &'a [G::ScalarField],
    terms_in_each: usize,
}

impl<G: Group> Kernel for Sums<'_, G> {
    type Output = Vec<Point<G>>;

    fn run<B: Backend>(self) -> Vec<Point<G>> {
        // For each term: its digits, lowest first, and where its odd multiples start.
        let (mut terms, mut multiples) = (Vec::new(), Vec::<Jacobian<Single<G::BaseField, B>>>::new());
        for (base, scalar) in self.bases.iter().zip(self.scalars) {
            let (first, base_lanes) = (multiples.len(), Affine::lift(base));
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
        let sums = terms.chunks(self.terms_in_each).map(|terms| {
            let mut sum = Jacobian::infinity();
            for position in (0..terms.iter().map(|(digits, _)| digits.len()).max().unwrap_or(0)).rev() {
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
        Jacobian::to_affine(&sums.collect::<Vec<_>>()).iter().map(Affine::lower).collect()
    }
}
