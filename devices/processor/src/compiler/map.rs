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
    entries::radix,
    graph::{Graph, Node},
    laws::{Form, Law, Projective, normalise},
    microcode::Microcode,
    script::{Machine, Script},
};
use crate::isa::{
    PAIR_ENTRIES,
    Space::{self, Constant, First, Result as State, Second},
};

type Fq = <Bls12_381 as PairingCurve>::Fq;
type Target = <Bls12_381 as PairingCurve>::G1;
/// y² = x³ + Ax + B, where the map lands before an isogeny of degree 11.
type Isogenous = <Target as WBConfig>::IsogenousCurve;

// Where the constants lie in the global bank.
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

/// The entries that each of the two elements has for its values. What they hold is in [`Routine`].
const LANE_ENTRIES: u32 = 6;
/// The first entry of each element's lane. Most calls have these as `first` and `second`.
const LANES: [u32; 2] = [CONSTANTS, CONSTANTS + LANE_ENTRIES];
/// The first entry of the isogeny's coefficients, which follow the lanes.
const COEFFICIENTS: u32 = CONSTANTS + 2 * LANE_ENTRIES;
/// The number of coefficients in the isogeny's longest polynomial.
const TERMS: u32 = 16;
/// The arguments of a call that works on both lanes.
const ON_LANES: [u32; 3] = [0, LANES[0], LANES[1]];

/// A routine of the map. Unless it says otherwise, it does the same in both lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    /// Takes u, and appends x, g(x), and the square and the power of a square root, which start at g(x) and 1.
    Candidate,
    /// Takes a bit 0 of the square root's exponent: squares the square.
    Square,
    /// Takes a bit 1 of that exponent: also multiplies the power by the old square.
    MultiplySquare,
    /// Leaves x and ±y of a point on the isogenous curve.
    Choose,
    /// Takes a step of Horner's rule. A lane holds x, y, a weight of 0 or 1, and three polynomials in x.
    ///
    /// The lanes are at `result`, and the next coefficients at `first`.
    Horner,
    /// Leaves the sum of the two elements' images in both lanes.
    Sum,
    /// Doubles the first lane's point.
    Double,
    /// Adds the second lane's point to the first's.
    Add,
    /// Leaves the affine coordinates of the first lane's point.
    Normalise,
}

fn trace_candidate(graph: &Graph, lane: Space) {
    let constant = |at| graph.read(Constant, at);
    let one = constant(ONE);
    let zuu = constant(Z) * graph.read(lane, 0).square();
    let divisor = zuu.square() + zuu;
    let inverse = constant(RADIX).divide_plain(divisor);
    let x = constant(USUAL_X) * (one + inverse) + constant(RARE_X) * (one - divisor * inverse);
    let g = (x.square() + constant(A)) * x + constant(B);
    graph.write_from(lane, 1, [x, g, g, one]);
}

fn trace_exponent_bit(graph: &Graph, lane: Space, bit: bool) {
    let [square, power] = graph.read_from(lane, 3);
    graph.write(lane, 3, square.square());
    if bit {
        graph.write(lane, 4, power * square);
    }
}

fn trace_choose(graph: &Graph, lane: Space) {
    let constant = |at| graph.read(Constant, at);
    let [u, x, g, _, power] = graph.read_all(lane);
    let y = power * g;
    // The curve's order is odd, so g is not 0, and its character is ±1.
    let character = power.square() * g;
    let other_x = constant(Z) * u.square() * x;
    let other_y = constant(ROOT) * u * u.square() * y;
    let choose =
        |if_square, otherwise| constant(HALF) * (if_square + otherwise + character * (if_square - otherwise));
    graph.write_all(lane, [choose(x, other_x), choose(y, other_y)]);
}

/// Traces a step of Horner's rule for the lane at this offset from `result`.
fn trace_horner(graph: &Graph, lane: u32) {
    let x = graph.read(State, lane);
    for polynomial in 0..3 {
        let entry = lane + 3 + polynomial;
        let coefficient = graph.read(First, polynomial);
        graph.write(State, entry, graph.read(State, entry) * x + coefficient);
    }
}

/// The isogeny's image of a lane's point, or infinity if its weight is 0.
fn image(graph: &Graph, lane: Space) -> Projective<'_> {
    let [_, y, weight, for_x, for_y, h] = graph.read_all(lane);
    // The denominators are h² and h³. So the kernel, where h is 0, goes to infinity.
    [for_x * (weight * h), for_y * y, h.square() * (weight * h)]
}

fn trace(routine: Routine) -> Vec<Node> {
    let graph = Graph::default();
    let law = Law { form: Form::Weierstrass, constant: graph.read(Constant, THREE_B) };
    match routine {
        Routine::Candidate => {
            trace_candidate(&graph, First);
            trace_candidate(&graph, Second);
        }
        Routine::Square | Routine::MultiplySquare => {
            let bit = routine == Routine::MultiplySquare;
            trace_exponent_bit(&graph, First, bit);
            trace_exponent_bit(&graph, Second, bit);
        }
        Routine::Choose => {
            trace_choose(&graph, First);
            trace_choose(&graph, Second);
        }
        Routine::Horner => {
            trace_horner(&graph, 0);
            trace_horner(&graph, LANE_ENTRIES);
        }
        Routine::Sum => {
            let sum = law.add(image(&graph, First), image(&graph, Second));
            graph.write_all(First, sum);
            graph.write_all(Second, sum);
        }
        Routine::Double => graph.write_all(First, law.double(graph.read_all(First))),
        Routine::Add => graph.write_all(First, law.add(graph.read_all(First), graph.read_all(Second))),
        Routine::Normalise => {
            let affine = normalise(graph.read_all(First), graph.read(Constant, RADIX));
            graph.write_all(First, affine);
        }
    }
    graph.finish()
}

/// The map's routines. They are compiled on first use.
pub fn microcode() -> &'static Microcode<Routine> {
    use Routine::*;
    static COMPILED: OnceLock<Microcode<Routine>> = OnceLock::new();
    let all = [Candidate, Square, MultiplySquare, Choose, Horner, Sum, Double, Add, Normalise];
    COMPILED.get_or_init(|| Microcode::for_rtl(all, trace))
}

/// The values of the constants, in the order of their entries.
static CONSTANT_VALUES: LazyLock<[Fq; CONSTANTS as usize]> = LazyLock::new(|| {
    let a = Isogenous::COEFF_A;
    let b = Isogenous::COEFF_B;
    let z = Isogenous::ZETA;
    let half = Fq::ONE / Fq::from(2u8);
    let three_b = Target::COEFF_B.double() + Target::COEFF_B;
    let usual_x = -b / a;
    let rare_x = b / (z * a) + b / a;
    let root = (-z.pow([3])).sqrt().expect("neither Z nor −1 is a square");
    [Fq::ONE, half, radix(), three_b, a, b, z, usual_x, rare_x, root]
});

/// The isogeny's coefficients. For each power of x from the top: those of the two numerators and of h, and a gap.
static ISOGENY: LazyLock<Vec<Fq>> = LazyLock::new(|| {
    let map = Target::ISOGENY_MAP;
    let h_cubed = DensePolynomial::from_coefficients_slice(map.y_map_denominator);
    let h_squared = DensePolynomial::from_coefficients_slice(map.x_map_denominator);
    let h = &h_cubed / &h_squared;
    let polynomials = [map.x_map_numerator, map.y_map_numerator, &h.coeffs, &[]];
    let mut coefficients = Vec::new();
    for power in (0..TERMS as usize).rev() {
        for polynomial in polynomials {
            coefficients.push(polynomial.get(power).copied().unwrap_or_default());
        }
    }
    coefficients
});

/// The script that maps both elements to the isogenous curve, up to the sign of y.
fn to_isogenous_curve() -> Script<Routine> {
    let mut script = Script::new(microcode());
    script.load(0, COEFFICIENTS);
    script.call(Routine::Candidate, ON_LANES);
    // p is 3 mod 4, so this is (p − 3)/4.
    for bit in BitIteratorLE::without_trailing_zeros(Fq::MODULUS >> 2) {
        let routine = if bit { Routine::MultiplySquare } else { Routine::Square };
        script.call(routine, ON_LANES);
    }
    script.call(Routine::Choose, ON_LANES);
    for lane in LANES {
        script.store(lane, 2);
    }
    script
}

/// The script that applies the isogeny to both points, adds their images, and clears the cofactor.
fn into_g1() -> Script<Routine> {
    let mut script = Script::new(microcode());
    script.load(0, COEFFICIENTS + TERMS * PAIR_ENTRIES);
    script.call_advancing(Routine::Horner, [LANES[0], COEFFICIENTS, 0], TERMS);
    script.call(Routine::Sum, ON_LANES);
    // The seed u is negative, and 1 − u clears the cofactor.
    for bit in BitIteratorBE::without_leading_zeros([Bls12_381::PARAMETERS.seed + 1]).skip(1) {
        script.call(Routine::Double, ON_LANES);
        if bit {
            script.call(Routine::Add, ON_LANES);
        }
    }
    script.call(Routine::Normalise, ON_LANES);
    script.store(LANES[0], 2);
    script
}

/// The two scripts that [`map_to_g1`] runs.
pub fn scripts() -> [Script<Routine>; 2] {
    [to_isogenous_curve(), into_g1()]
}

/// Appends a lane that starts with these values, and has zeros after them.
fn push_lane(inputs: &mut Vec<Fq>, values: &[Fq]) {
    let end = inputs.len() + LANE_ENTRIES as usize;
    inputs.extend(values);
    inputs.resize(end, Fq::ZERO);
}

fn is_odd(value: Fq) -> bool {
    value.into_bigint().is_odd()
}

/// Maps one element, or two, to a point of G1.
pub fn map_to_g1<M: Machine>(
    machine: &mut M,
    first: Fq,
    second: Option<Fq>,
) -> Result<G1<Bls12_381>, M::Error> {
    // A single element fills both lanes, and the second then has no weight.
    let elements = [first, second.unwrap_or(first)];
    let weights = [Fq::ONE, Fq::from(second.is_some())];

    let mut inputs = CONSTANT_VALUES.to_vec();
    for element in elements {
        push_lane(&mut inputs, &[element]);
    }
    let points = machine.run(&to_isogenous_curve(), &inputs)?;

    let mut inputs = CONSTANT_VALUES.to_vec();
    for (lane, point) in points.chunks(2).enumerate() {
        // y gets the parity of its element.
        let y = if is_odd(point[1]) == is_odd(elements[lane]) { point[1] } else { -point[1] };
        push_lane(&mut inputs, &[point[0], y, weights[lane]]);
    }
    inputs.extend(ISOGENY.iter());
    let point = machine.run(&into_g1(), &inputs)?;
    Ok(G1::<Bls12_381>::new_unchecked(point[0], point[1]))
}
