//! The pairing's mathematics, over Fp12 = Fp2[w] / (w⁶ − ξ) and the twist y²z = x³ + bz³.
//!
//! Products in Fp12 are schoolbook. A multiplication takes one issue slot, as an addition does, so Karatsuba's
//! method would add more instructions than it saves.

use std::array::from_fn;

use ark_ec::short_weierstrass::SWCurveConfig;
use ark_ff::{AdditiveGroup, Field};
use proverd_algebra::{PairingCurve, pairing::Family};

use super::{
    entries::{from_parts, radix},
    graph::{Fp2, Graph, Node},
};
use crate::isa::Space::{Constant, First, Result, Second};

/// A routine of the pairing.
///
/// One on Fp12 has its operands at `first` and `second`. A step of the Miller loop works on f at `result`, with the
/// pair P, Q at `first` and the running multiple T of Q at `second`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    /// Sets T to Q.
    Start,
    /// Doubles T, and multiplies f by the tangent at P.
    LineDouble,
    /// Squares f while the doubling waits for its products, and then does as `LineDouble` does.
    SquareLineDouble,
    /// Adds Q to T, and multiplies f by the line through them at P.
    LineAdd,
    /// Subtracts Q from T, and multiplies f by the line through T and −Q at P.
    LineSubtract,
    /// Applies the Frobenius map to Q.
    TwistFrobenius,
    /// Gives 1.
    One,
    /// Gives the conjugate over Fp6.
    Conjugate,
    /// Gives the p-th power.
    Frobenius,
    /// Gives the product.
    Multiply,
    /// Multiplies `first` by the conjugate of `second`. In the cyclotomic subgroup, this divides.
    MultiplyByConjugate,
    /// Gives the square of an element of the cyclotomic subgroup.
    CyclotomicSquare,
    /// Gives the inverse, or zero for zero.
    Invert,
}

impl Routine {
    /// The routines that this curve's pairing needs.
    pub fn all<E: PairingCurve>() -> Vec<Self> {
        use Routine::*;
        let mut all = vec![Start, LineDouble, SquareLineDouble, LineAdd];
        if let Family::Bn(_) = E::PARAMETERS.family {
            all.extend([LineSubtract, TwistFrobenius]);
        }
        all.extend([One, Conjugate, Frobenius, Multiply, MultiplyByConjugate, CyclotomicSquare, Invert]);
        all
    }

    /// The routine's name in snake case, as listings show it.
    pub fn name(self) -> String {
        heck::AsSnakeCase(format!("{self:?}")).to_string()
    }
}

// Where the constants lie in the global bank.
const ZERO: u32 = 0;
const ONE: u32 = 1;
const XI: u32 = 2;
const THREE_B: u32 = 3;
/// Montgomery's R, which makes a plain quotient an inverse.
const RADIX: u32 = 4;
/// The first of six factors: what the Frobenius map multiplies each power of w by.
const FROBENIUS: u32 = 5;

/// The constants of a curve's routines, which are the first entries of the global bank.
pub fn constants<E: PairingCurve>() -> Vec<E::Fq2> {
    let xi = from_parts::<E::Fq2>(E::PARAMETERS.nonresidue.map(E::Fq::from));
    let [for_w2, for_w3] = (E::PARAMETERS.frobenius)();
    let for_w = for_w3 / for_w2;
    let three_b = E::G2::COEFF_B * E::Fq2::from(3u8);
    let mut constants = vec![E::Fq2::ZERO, E::Fq2::ONE, xi, three_b, radix()];
    constants.extend((0..6).map(|power| for_w.pow([power])));
    constants
}

/// An element of Fp12, as its coefficient of each power of w.
type Fp12<'g> = [Fp2<'g>; 6];
type Projective<'g> = [Fp2<'g>; 3];

/// A line through T is `for_y`·y + `for_x`·x + `constant` = 0 on the twist.
struct Line<'g> {
    for_y: Fp2<'g>,
    for_x: Fp2<'g>,
    constant: Fp2<'g>,
}

/// The product a·b·w^`power`, where `power` is below 12.
#[derive(Clone, Copy)]
struct Term<'g> {
    a: Fp2<'g>,
    b: Fp2<'g>,
    power: usize,
}

/// The formulas for one curve, which trace into a graph.
struct Tower<'g> {
    graph: &'g Graph,
    /// Whether ξ is 1 + √−1, so that it needs no multiplier.
    has_plain_xi: bool,
    is_m_twist: bool,
}

fn conjugate(f: Fp12) -> Fp12 {
    from_fn(|power| if power % 2 == 1 { -f[power] } else { f[power] })
}

impl<'g> Tower<'g> {
    fn constant(&self, index: u32) -> Fp2<'g> {
        self.graph.read(Constant, index)
    }

    fn times_xi(&self, a: Fp2<'g>) -> Fp2<'g> {
        if self.has_plain_xi { a + a.rotate() } else { a * self.constant(XI) }
    }

    /// Sums terms into an element. Where w⁶ turns into ξ, that goes onto a, whose terms share it.
    fn sum_terms(&self, mut terms: Vec<Term<'g>>) -> Fp12<'g> {
        terms.sort_by_key(|term| term.power);
        let product = |&Term { a, b, power }: &Term<'g>| if power < 6 { a * b } else { self.times_xi(a) * b };
        from_fn(|power| {
            let products = terms.iter().filter(|term| term.power % 6 == power).map(product);
            products.reduce(|sum, product| sum + product).unwrap_or(self.constant(ZERO))
        })
    }

    /// Multiplies by `g`, which lists the powers of w that it has, with their coefficients.
    fn multiply_sparse(&self, f: Fp12<'g>, g: &[(usize, Fp2<'g>)]) -> Fp12<'g> {
        let mut terms = Vec::new();
        for (i, a) in f.into_iter().enumerate() {
            for &(j, b) in g {
                terms.push(Term { a, b, power: i + j });
            }
        }
        self.sum_terms(terms)
    }

    fn multiply(&self, f: Fp12<'g>, g: Fp12<'g>) -> Fp12<'g> {
        self.multiply_sparse(f, &from_fn::<_, 6, _>(|power| (power, g[power])))
    }

    fn square(&self, f: Fp12<'g>) -> Fp12<'g> {
        let mut terms = Vec::new();
        for (i, a) in f.into_iter().enumerate() {
            for (j, earlier) in f[..i].iter().enumerate() {
                terms.push(Term { a, b: earlier.double(), power: i + j });
            }
            terms.push(Term { a, b: a, power: 2 * i });
        }
        self.sum_terms(terms)
    }

    /// Squares in the cyclotomic subgroup, by Granger and Scott's formula.
    ///
    /// With f = A + Bw + Cw² over `Fp2[w³]`, it is 3A² − 2Ā + (3w³C² + 2B̄)w + (3B² − 2C̄)w². The small factors go
    /// onto the operands, whose additions overlap the multiplications.
    fn cyclotomic_square(&self, f: Fp12<'g>) -> Fp12<'g> {
        let [a, b, c] = from_fn(|i| {
            let low = f[i];
            let high = f[i + 3];
            let three_low = low.triple();
            let xi_high = self.times_xi(high);
            let cross = three_low.double() * if i == 2 { xi_high } else { high };
            [three_low * low, high.triple() * xi_high, cross]
        });
        let even = |[low, high, _]: [Fp2<'g>; 3], old: Fp2<'g>| low - old.double() + high;
        let odd = |[_, _, cross]: [Fp2<'g>; 3], old: Fp2<'g>| cross + old.double();
        [even(a, f[0]), odd(c, f[1]), even(b, f[2]), odd(a, f[3]), even(c, f[4]), odd(b, f[5])]
    }

    /// Inverts by norms, down to Fp6, Fp2 and Fp.
    fn invert(&self, f: Fp12<'g>) -> Fp12<'g> {
        let [a, _, b, _, c, _] = self.multiply(f, conjugate(f));
        let cofactor = [a.square() - self.times_xi(c) * b, self.times_xi(c) * c - a * b, b.square() - a * c];
        let norm = a * cofactor[0] + self.times_xi(c) * cofactor[1] + self.times_xi(b) * cofactor[2];
        let inverse = self.constant(RADIX).divide_plain(norm * norm.conjugate());
        let even_powers: [_; 3] = from_fn(|i| (2 * i, cofactor[i] * norm.conjugate()));
        let numerator = self.multiply_sparse(conjugate(f), &even_powers);
        numerator.map(|coefficient| coefficient * inverse)
    }

    /// Applies the Frobenius map to the coefficient of this power of w.
    fn frobenius(&self, coefficient: Fp2<'g>, power: usize) -> Fp2<'g> {
        match power {
            0 => coefficient.conjugate(),
            _ => coefficient.conjugate() * self.constant(FROBENIUS + power as u32),
        }
    }

    /// Gives 2T and the tangent at T.
    fn double(&self, [x, y, z]: Projective<'g>) -> (Projective<'g>, Line<'g>) {
        let yy = y.square();
        let two_yz = y.double() * z;
        let two_xy = y.double() * x;
        let three_bzz = z.square() * self.constant(THREE_B);
        let six_bzz = three_bzz.double();
        let nine_bzz = three_bzz.triple();
        let doubled = [
            two_xy * (yy - nine_bzz),
            (yy + nine_bzz).square() - six_bzz * nine_bzz.double(),
            yy.double() * two_yz.double(),
        ];
        (doubled, Line { for_y: two_yz, for_x: -x.triple() * x, constant: yy - three_bzz })
    }

    /// Gives T + Q and the line through them.
    ///
    /// T and Q must differ and not be opposite, which holds in the loop for a Q of order r.
    fn add(&self, [x, y, z]: Projective<'g>, [qx, qy]: [Fp2<'g>; 2]) -> (Projective<'g>, Line<'g>) {
        let rise = y - qy * z;
        let run = x - qx * z;
        let run_cubed = run.square() * run;
        let x_scaled = run.square() * x;
        let h = run_cubed + rise.square() * z - x_scaled.double();
        let sum = [run * h, rise * (x_scaled - h) - run_cubed * y, run_cubed * z];
        (sum, Line { for_y: run, for_x: -rise, constant: rise * qx - run * qy })
    }

    /// Moves T, and multiplies f by the line at P, up to a factor in a subfield.
    fn step(&self, f: Fp12<'g>, [px, py]: [Fp2<'g>; 2], (t, line): (Projective<'g>, Line<'g>)) {
        let [y_at, x_at, constant_at] = if self.is_m_twist { [3, 2, 0] } else { [0, 1, 3] };
        let value = [(y_at, line.for_y * py), (x_at, line.for_x * px), (constant_at, line.constant)];
        self.graph.write_all(Result, self.multiply_sparse(f, &value));
        self.graph.write_all(Second, t);
    }

    fn trace(&self, routine: Routine) {
        let graph = self.graph;
        // The arguments as a step of the Miller loop sees them.
        let f = graph.read_all(Result);
        let [px, py, qx, qy] = graph.read_all(First);
        let t = graph.read_all(Second);
        // The arguments as a routine on Fp12 sees them.
        let first = graph.read_all(First);
        let second = graph.read_all(Second);
        let write_result = |value| graph.write_all::<6>(Result, value);
        match routine {
            Routine::Start => graph.write_all(Second, [qx, qy, self.constant(ONE)]),
            Routine::LineDouble => self.step(f, [px, py], self.double(t)),
            Routine::SquareLineDouble => self.step(self.square(f), [px, py], self.double(t)),
            Routine::LineAdd => self.step(f, [px, py], self.add(t, [qx, qy])),
            Routine::LineSubtract => self.step(f, [px, py], self.add(t, [qx, -qy])),
            Routine::TwistFrobenius => {
                graph.write(First, 2, self.frobenius(qx, 2));
                graph.write(First, 3, self.frobenius(qy, 3));
            }
            Routine::One => write_result(from_fn(|power| self.constant(if power == 0 { ONE } else { ZERO }))),
            Routine::Conjugate => write_result(conjugate(first)),
            Routine::Frobenius => write_result(from_fn(|power| self.frobenius(first[power], power))),
            Routine::Multiply => write_result(self.multiply(first, second)),
            Routine::MultiplyByConjugate => write_result(self.multiply(first, conjugate(second))),
            Routine::CyclotomicSquare => write_result(self.cyclotomic_square(first)),
            Routine::Invert => write_result(self.invert(first)),
        }
    }
}

/// The graph of one routine of a curve's pairing.
pub fn trace<E: PairingCurve>(routine: Routine) -> Vec<Node> {
    let graph = Graph::default();
    let u = from_parts::<E::Fq2>([E::Fq::ZERO, E::Fq::ONE]);
    let has_plain_xi = E::PARAMETERS.nonresidue == [1, 1] && u.square() == -E::Fq2::ONE;
    let tower = Tower { graph: &graph, has_plain_xi, is_m_twist: E::PARAMETERS.is_m_twist };
    tower.trace(routine);
    graph.finish()
}
