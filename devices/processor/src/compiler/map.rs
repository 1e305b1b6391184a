//! RFC 9380's map to G1 of BLS12-381, for two elements side by side.
//!
//! The engine has no branch, so each of the map's choices is a product with 0 or ±1. No arithmetic gives the parity that
//! picks the sign of y, so there are two scripts, and the host compares two bits between them.

use std::sync::{LazyLock, OnceLock};

use ark_ec::{
    hashing::curve_maps::{swu::SWUConfig, wb::WBConfig},
    short_weierstrass::SWCurveConfig,
};
use ark_ff::{AdditiveGroup, BigInteger, BitIteratorBE, BitIteratorLE, Field, PrimeField};
use ark_poly::{DenseUVPolynomial, univariate::DensePolynomial};
use proverd_algebra::{Bls12_381, G1, PairingCurve};

use super::{
    Microcode,
    graph::{Graph, Node},
    laws::{Form, Law, normalise},
    script::{Machine, Script, radix},
};
use crate::isa::{
    PAIR_ENTRIES,
    Space::{Constant, First, Result as State, Second},
};

type Fq = <Bls12_381 as PairingCurve>::Fq;
type Target = <Bls12_381 as PairingCurve>::G1;
/// y² = x³ + Ax + B, where the map lands before an isogeny of degree 11.
type Isogenous = <Target as WBConfig>::IsogenousCurve;

// The constants.
const ONE: u32 = 0;
const HALF: u32 = 1;
const RADIX: u32 = 2;
const THREE_B: u32 = 3;
const A: u32 = 4;
const B: u32 = 5;
const Z: u32 = 6;
/// −B/A.
const USUAL_X: u32 = 7;
/// B/(ZA) + B/A, which moves x where the usual one would divide by zero.
const RARE_X: u32 = 8;
/// A root of −Z³.
const ROOT: u32 = 9;
const CONSTANTS: u32 = 10;

/// Each element has six entries, at the call's `first` or `second`. What they hold is in [`Routine`].
const LANES: [u32; 2] = [CONSTANTS, CONSTANTS + LANE];
const LANE: u32 = 6;
const COEFFICIENTS: u32 = CONSTANTS + 2 * LANE;
const TERMS: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    /// From u, to u, x, g(x), and the square and the power of a square root that starts at g(x) and 1.
    Candidate,
    Square,
    MultiplySquare,
    /// To x and ±y on the isogenous curve.
    Choose,
    /// On x, y, a weight of 0 or 1, and three polynomials in x, whose next coefficients are at `first`. Here the lanes
    /// are at `result`.
    Horner,
    /// To the sum of the two images, in both lanes.
    Sum,
    /// These two leave the first lane's point in the first.
    Double,
    Add,
    Normalise,
}

fn trace(routine: Routine) -> Vec<Node> {
    let graph = Graph::default();
    let constant = |at| graph.read(Constant, at);
    let (law, one) = (Law { form: Form::Weierstrass, constant: constant(THREE_B) }, constant(ONE));
    let lanes = [First, Second];
    match routine {
        Routine::Candidate => lanes.into_iter().for_each(|lane| {
            let zuu = constant(Z) * graph.read(lane, 0).square();
            let divisor = zuu.square() + zuu;
            let inverse = constant(RADIX).divide_plain(divisor);
            let x = constant(USUAL_X) * (one + inverse) + constant(RARE_X) * (one - divisor * inverse);
            let g = (x.square() + constant(A)) * x + constant(B);
            graph.write_from(lane, 1, [x, g, g, one]);
        }),
        Routine::Square | Routine::MultiplySquare => lanes.into_iter().for_each(|lane| {
            let [square, power] = graph.read_from(lane, 3);
            graph.write(lane, 3, square.square());
            if routine == Routine::MultiplySquare {
                graph.write(lane, 4, power * square);
            }
        }),
        Routine::Choose => lanes.into_iter().for_each(|lane| {
            // The curve's order is odd, so g is not 0, and its character is ±1.
            let [u, x, g, _, power] = graph.read_all(lane);
            let (y, character) = (power * g, power.square() * g);
            let choose = |square, other| constant(HALF) * (square + other + character * (square - other));
            let (other_x, other_y) = (constant(Z) * u.square() * x, constant(ROOT) * u * u.square() * y);
            graph.write_all(lane, [choose(x, other_x), choose(y, other_y)]);
        }),
        Routine::Horner => [0, LANE].into_iter().for_each(|lane| {
            let (x, values) = (graph.read(State, lane), graph.read_from::<3>(State, lane + 3));
            (0..)
                .zip(values)
                .for_each(|(i, value)| graph.write(State, lane + 3 + i, value * x + graph.read(First, i)));
        }),
        Routine::Sum => {
            // The denominators are h² and h³. So the kernel, where h is 0, goes to infinity.
            let [first, second] = lanes.map(|lane| {
                let [_, y, weight, for_x, for_y, h] = graph.read_all(lane);
                [for_x * (weight * h), for_y * y, h.square() * (weight * h)]
            });
            lanes.into_iter().for_each(|lane| graph.write_all(lane, law.add(first, second)));
        }
        Routine::Double => graph.write_all(First, law.double(graph.read_all(First))),
        Routine::Add => graph.write_all(First, law.add(graph.read_all(First), graph.read_all(Second))),
        Routine::Normalise => graph.write_all(First, normalise(graph.read_all(First), constant(RADIX))),
    }
    graph.finish()
}

pub fn microcode() -> &'static Microcode<Routine> {
    use Routine::*;
    static COMPILED: OnceLock<Microcode<Routine>> = OnceLock::new();
    let all = [Candidate, Square, MultiplySquare, Choose, Horner, Sum, Double, Add, Normalise];
    COMPILED.get_or_init(|| Microcode::for_rtl(all, trace))
}

static VALUES: LazyLock<[Fq; CONSTANTS as usize]> = LazyLock::new(|| {
    let (a, b, z) = (Isogenous::COEFF_A, Isogenous::COEFF_B, Isogenous::ZETA);
    let root = (-z.pow([3])).sqrt().expect("neither Z nor −1 is a square");
    let three_b = Target::COEFF_B.double() + Target::COEFF_B;
    [Fq::ONE, Fq::ONE / Fq::from(2u8), radix(), three_b, a, b, z, -b / a, b / (z * a) + b / a, root]
});

/// For each power of x from the top: the coefficients of the two numerators and of h, and a gap.
static ISOGENY: LazyLock<Vec<Fq>> = LazyLock::new(|| {
    let (map, polynomial) = (Target::ISOGENY_MAP, DensePolynomial::from_coefficients_slice);
    let h = &polynomial(map.y_map_denominator) / &polynomial(map.x_map_denominator);
    let all = [map.x_map_numerator, map.y_map_numerator, &h.coeffs, &[]];
    (0..TERMS as usize)
        .rev()
        .flat_map(|power| all.map(|each| each.get(power).copied().unwrap_or_default()))
        .collect()
});

/// To the isogenous curve, and from there into G1.
pub fn scripts() -> [Script<Routine>; 2] {
    let (on_lanes, [mut there, mut back]) =
        ([0, LANES[0], LANES[1]], [(); 2].map(|()| Script::new(microcode())));
    there.load(0, COEFFICIENTS);
    there.call(Routine::Candidate, on_lanes);
    // p is 3 mod 4, so this is (p − 3)/4.
    for bit in BitIteratorLE::without_trailing_zeros(Fq::MODULUS >> 2) {
        there.call(if bit { Routine::MultiplySquare } else { Routine::Square }, on_lanes);
    }
    there.call(Routine::Choose, on_lanes);
    LANES.into_iter().for_each(|lane| there.store(lane, 2));

    back.load(0, COEFFICIENTS + TERMS * PAIR_ENTRIES);
    back.call_advancing(Routine::Horner, [LANES[0], COEFFICIENTS, 0], TERMS);
    back.call(Routine::Sum, on_lanes);
    // The seed u is negative, and 1 − u clears the cofactor.
    for bit in BitIteratorBE::without_leading_zeros([Bls12_381::PARAMETERS.seed + 1]).skip(1) {
        back.call(Routine::Double, on_lanes);
        if bit {
            back.call(Routine::Add, on_lanes);
        }
    }
    back.call(Routine::Normalise, on_lanes);
    back.store(LANES[0], 2);
    [there, back]
}

fn lane<const N: usize>(first: [Fq; N]) -> impl Iterator<Item = Fq> {
    first.into_iter().chain([Fq::ZERO; LANE as usize]).take(LANE as usize)
}

pub fn map_to_g1<M: Machine>(
    machine: &mut M,
    first: Fq,
    second: Option<Fq>,
) -> Result<G1<Bls12_381>, M::Error> {
    let ([there, back], elements) = (scripts(), [first, second.unwrap_or(first)]);
    let lanes = elements.into_iter().flat_map(|u| lane([u]));
    let points = machine.run(&there, &Vec::from_iter(VALUES.iter().copied().chain(lanes)))?;

    let (weights, is_odd) =
        ([true, second.is_some()].map(Fq::from), |value: Fq| value.into_bigint().is_odd());
    let lanes = points.chunks(2).zip(elements).zip(weights).flat_map(|((point, u), weight)| {
        lane([point[0], if is_odd(point[1]) == is_odd(u) { point[1] } else { -point[1] }, weight])
    });
    let inputs = VALUES.iter().copied().chain(lanes).chain(ISOGENY.iter().copied());
    machine
        .run(&back, &Vec::from_iter(inputs))
        .map(|point| G1::<Bls12_381>::new_unchecked(point[0], point[1]))
}
