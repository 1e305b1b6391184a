//! Points times public scalars of up to 128 bits, with a point and a scalar in each lane.
//!
//! A scalar is made odd and written in odd digits (Joye and Tunstall). No digit is then zero, so all lanes take the
//! same steps. The formulas leave out their special cases, which would differ from lane to lane. A lane that meets one
//! ends with z = 0, and the work is then done again the slow way.

use ark_ff::{BigInt, PrimeField};

use crate::{
    buckets::{LanesOf, Points},
    group::{Group, Point},
    jacobian::{Affine, Jacobian},
    lanes::{
        Backend, Isa, Kernel, Lanes, MAX_WIDTH, Mask, TunedField,
        single::{mul, on_lanes},
    },
    small_msm::mul_each_vartime,
};

const WINDOW_BITS: u32 = 4;
const WINDOWS: u32 = u128::BITS / WINDOW_BITS;
/// How many of P, 3P, 5P, … the digits can ask for.
const ODD_MULTIPLES: usize = 1 << (WINDOW_BITS - 1);
/// For fewer points than this, one lane is as fast as a vector of AVX2 on a Zen 5.
const MIN_POINTS_PER_VECTOR: usize = 6;

/// Each point times its scalar. It is faster than [`mul_each_vartime`] for scalars as short as a batch's weights.
pub fn mul_each_short_vartime<G: Group>(
    isa: Isa,
    points: &[Point<G>],
    scalars: &[G::ScalarField],
) -> Vec<Point<G>> {
    let as_short = |scalar: &G::ScalarField| match scalar.into_bigint() {
        BigInt([low, high, 0, 0]) => Some(u128::from(high) << 64 | u128::from(low)),
        _ => None,
    };
    let short: Option<Vec<_>> = scalars.iter().map(as_short).collect();
    let mut products = short.map_or_else(Vec::new, |scalars| isa.run(ShortProducts { points, scalars }));
    let done = products.len();
    products.extend(mul_each_vartime(isa, &points[done..], &scalars[done..]));
    products
}

/// The products from the first on, for as long as the lanes are of use.
struct ShortProducts<'a, G: Group> {
    points: &'a [Point<G>],
    scalars: Vec<u128>,
}

impl<G: Group> Kernel for ShortProducts<'_, G> {
    type Output = Vec<Point<G>>;

    fn run<B: Backend>(self) -> Self::Output {
        let width = LanesOf::<G, B>::WIDTH;
        let mut products = Vec::with_capacity(self.points.len());
        for (points, scalars) in self.points.chunks(width).zip(self.scalars.chunks(width)) {
            if width == 1 || points.len() < MIN_POINTS_PER_VECTOR {
                break;
            }
            let Some(multiples) = multiples_of::<G, LanesOf<G, B>>(points) else { break };
            let Some(lanes) = sum_of_products(&[(&multiples, scalars)]) else { break };
            products.extend_from_slice(&lanes[..points.len()]);
        }
        products
    }
}

/// The odd multiples of as many points as fit the lanes. Spare lanes repeat the last point.
pub(crate) fn multiples_of<G: Group, L: Lanes<Field = G::BaseField>>(
    points: &[Point<G>],
) -> Option<Vec<Affine<L>>> {
    on_lanes!(L, {
        let Points { x, y } = Points::<L>::gather(|lane| &points[lane.min(points.len() - 1)]);
        odd_multiples(&Affine { x, y })
    })
}

/// The odd multiples of a point in each lane, and a scalar for each lane that is in use.
pub(crate) type Term<'a, L> = (&'a [Affine<L>], &'a [u128]);

/// In each lane the sum of some products, which share their doublings; or nothing if a lane meets a special case.
pub(crate) fn sum_of_products<G: Group, L: Lanes<Field = G::BaseField>>(
    terms: &[Term<L>],
) -> Option<[Point<G>; MAX_WIDTH]> {
    on_lanes!(L, {
        let mut sum = Jacobian::of_finite(&look_up(terms[0], WINDOWS - 1));
        for &term in &terms[1..] {
            sum.add_distinct(&look_up(term, WINDOWS - 1));
        }
        for window in (0..WINDOWS - 1).rev() {
            for _ in 0..WINDOW_BITS {
                sum.double();
            }
            for &term in terms {
                sum.add_distinct(&look_up(term, window));
            }
        }
        // An even scalar was taken as the odd number above it.
        for (multiples, scalars) in terms {
            let is_even = scalars.iter().rfold(0, |mask, scalar| mask << 1 | Mask::from(scalar % 2 == 0));
            let mut lessened = sum;
            lessened.add_distinct(&multiples[0].negated());
            sum = Jacobian::select(is_even, &lessened, &sum);
        }

        if sum.z.is_zero() != 0 {
            return None;
        }
        let Affine { x, y } = Jacobian::to_affine(&[sum])[0];
        Some(Points { x, y }.to_array())
    })
}

/// P, 3P, 5P and so on, or nothing if a point is infinity or has a tiny order.
fn odd_multiples<L: Lanes<Field: TunedField>>(point: &Affine<L>) -> Option<Vec<Affine<L>>> {
    on_lanes!(L, {
        let mut twice = Jacobian::of_finite(point);
        twice.double();
        // The formulas hold on any curve y² = x³ + b, so they may run on the one where 2P is affine.
        let step = Affine { x: twice.x, y: twice.y };
        let mut multiple = Jacobian::of_finite(&point.scaled(&twice.z));
        let mut multiples = vec![Jacobian::of_finite(point)];
        while multiples.len() < ODD_MULTIPLES {
            multiple.add_distinct(&step);
            multiples.push(Jacobian { z: mul(&multiple.z, &twice.z), ..multiple });
        }
        if multiples[ODD_MULTIPLES - 1].z.is_zero() != 0 {
            return None;
        }
        Some(Jacobian::to_affine(&multiples))
    })
}

/// One digit of `scalar | 1`. It is odd, and the top one is positive.
fn odd_digit(scalar: u128, window: u32) -> i32 {
    let bits = (scalar >> (WINDOW_BITS * window)) as i32 & ((2 << WINDOW_BITS) - 1) | 1;
    if window == WINDOWS - 1 { bits } else { bits - (1 << WINDOW_BITS) }
}

/// In each lane, the multiple for one digit of that lane's scalar. A spare lane gets the point itself.
#[inline(never)]
fn look_up<L: Lanes>((multiples, scalars): Term<L>, window: u32) -> Affine<L> {
    let mut lanes_of_multiple: [Mask; ODD_MULTIPLES] = [0; ODD_MULTIPLES];
    let mut is_negative = 0;
    for (lane, &scalar) in scalars.iter().enumerate() {
        let digit = odd_digit(scalar, window);
        lanes_of_multiple[digit.unsigned_abs() as usize / 2] |= 1 << lane;
        is_negative |= Mask::from(digit < 0) << lane;
    }
    on_lanes!(L, {
        let Affine { mut x, mut y } = multiples[0];
        for (multiple, &lanes) in multiples.iter().zip(&lanes_of_multiple).skip(1) {
            if lanes != 0 {
                x = L::select(lanes, multiple.x, x);
                y = L::select(lanes, multiple.y, y);
            }
        }
        Affine { x, y: L::select(is_negative, -y, y) }
    })
}

#[cfg(test)]
mod tests {
    use ark_bls12_381::{Fq, Fr, G1Affine};
    use ark_ec::{AffineRepr, CurveGroup};
    use ark_ff::UniformRand;
    use rand::{Rng, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn products_are_those_of_arkworks_whatever_one_lane_holds() {
        let mut rng = StdRng::seed_from_u64(128);
        let ordinary = G1Affine::rand(&mut rng);
        let of_order_three = G1Affine::new_unchecked(Fq::from(0), Fq::from(2));
        let awkward_scalars =
            [0, 1, 2, 15, 16, u128::MAX - 1, u128::MAX].map(|scalar| (ordinary, Fr::from(scalar)));
        let others =
            [(ordinary, -Fr::from(1)), (G1Affine::zero(), Fr::from(5)), (of_order_three, Fr::from(7))];
        for awkward in awkward_scalars.into_iter().chain(others) {
            let random_term = |_| (G1Affine::rand(&mut rng), Fr::from(rng.r#gen::<u128>()));
            let mut terms = Vec::from_iter((0..MAX_WIDTH + MIN_POINTS_PER_VECTOR).map(random_term));
            terms[MAX_WIDTH + 1] = awkward;
            let product =
                |(point, scalar): &(G1Affine, Fr)| point.mul_bigint(scalar.into_bigint()).into_affine();
            let expected = Vec::from_iter(terms.iter().map(product));
            let (points, scalars): (Vec<_>, Vec<_>) = terms.into_iter().unzip();
            for isa in Isa::available() {
                assert_eq!(mul_each_short_vartime(isa, &points, &scalars), expected, "{isa}");
            }
        }
    }
}
