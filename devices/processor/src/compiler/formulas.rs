//! The pairing's mathematics, over Fp12 = Fp2[w] / (w⁶ − ξ) and the twist y²z = x³ + bz³.
//!
//! Products in Fp12 are schoolbook. A multiplication takes one issue slot, as an addition does, so Karatsuba's
//! method would add more instructions than it saves.

use std::array::from_fn;

use ark_ec::short_weierstrass::SWCurveConfig;
use ark_ff::{AdditiveGroup, Field};
use proverd_algebra::{PairingCurve, pairing::Family};

use super::{
    entries::from_parts,
    graph::{Fp2, Graph, Node},
    script::radix,
};
use crate::isa::Space::{Constant, First, Result, Second};

/// A routine on Fp12 has its operands at `first` and `second`. A step of the Miller loop works on f at `result`, with
/// the pair P, Q at `first` and the running multiple T of Q at `second`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    /// T = Q.
    Start,
    /// Doubles T, and multiplies f by the tangent at P.
    LineDouble,
    /// Squares f first, while the doubling waits for its products.
    SquareLineDouble,
    LineAdd,
    LineSubtract,
    /// Applies the Frobenius map to Q.
    TwistFrobenius,
    One,
    Conjugate,
    Frobenius,
    Multiply,
    /// In the cyclotomic subgroup, this divides.
    MultiplyByConjugate,
    CyclotomicSquare,
    /// Zero gives zero.
    Invert,
}

impl Routine {
    pub fn all<E: PairingCurve>() -> Vec<Self> {
        use Routine::*;
        let mut all = vec![Start, LineDouble, SquareLineDouble, LineAdd];
        if let Family::Bn(_) = E::PARAMETERS.family {
            all.extend([LineSubtract, TwistFrobenius]);
        }
        all.extend([One, Conjugate, Frobenius, Multiply, MultiplyByConjugate, CyclotomicSquare, Invert]);
        all
    }

    pub fn name(self) -> String {
        heck::AsSnakeCase(format!("{self:?}")).to_string()
    }
}

const ZERO: u32 = 0;
const ONE: u32 = 1;
const XI: u32 = 2;
const THREE_B: u32 = 3;
/// Montgomery's R, which makes a plain quotient an inverse.
const RADIX: u32 = 4;
/// Six of them: what the Frobenius map multiplies each power of w by.
const FROBENIUS: u32 = 5;

/// The first entries of the global bank.
pub fn constants<E: PairingCurve>() -> Vec<E::Fq2> {
    let xi = from_parts::<E::Fq2>(E::PARAMETERS.nonresidue.map(E::Fq::from));
    let [for_w2, for_w3] = (E::PARAMETERS.frobenius)();
    let factors = (0..6).map(|power| (for_w3 / for_w2).pow([power]));
    [E::Fq2::ZERO, E::Fq2::ONE, xi, E::G2::COEFF_B * E::Fq2::from(3u8), radix()]
        .into_iter()
        .chain(factors)
        .collect()
}

/// The coefficient of each power of w.
type Fp12<'g> = [Fp2<'g>; 6];
type Projective<'g> = [Fp2<'g>; 3];

/// A line through T is `for_y`·y + `for_x`·x + `constant` = 0 on the twist.
struct Line<'g> {
    for_y: Fp2<'g>,
    for_x: Fp2<'g>,
    constant: Fp2<'g>,
}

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

    /// Sums terms a·b·wᵏ, for k below 12. Where w⁶ turns into ξ, that goes onto a, whose terms share it.
    fn collect(&self, terms: impl Iterator<Item = (Fp2<'g>, Fp2<'g>, usize)>) -> Fp12<'g> {
        let mut terms: Vec<_> = terms.collect();
        terms.sort_by_key(|&(.., power)| power);
        let product =
            |&(a, b, power): &(Fp2<'g>, Fp2<'g>, usize)| if power < 6 { a * b } else { self.times_xi(a) * b };
        from_fn(|power| {
            let products = terms.iter().filter(|term| term.2 % 6 == power).map(product);
            products.reduce(|sum, product| sum + product).unwrap_or(self.constant(ZERO))
        })
    }

    /// `g` is the powers of w that it has, with their coefficients.
    fn multiply_sparse(&self, f: Fp12<'g>, g: &[(usize, Fp2<'g>)]) -> Fp12<'g> {
        self.collect((0..6).flat_map(|i| g.iter().map(move |&(j, b)| (f[i], b, i + j))))
    }

    fn multiply(&self, f: Fp12<'g>, g: Fp12<'g>) -> Fp12<'g> {
        self.multiply_sparse(f, &from_fn::<_, 6, _>(|power| (power, g[power])))
    }

    fn square(&self, f: Fp12<'g>) -> Fp12<'g> {
        let term = move |i: usize, j: usize| (f[i], if j < i { f[j].double() } else { f[j] }, i + j);
        self.collect((0..6).flat_map(|i| (0..=i).map(move |j| term(i, j))))
    }

    /// Granger and Scott's: with f = A + Bw + Cw² over Fp2[w³], it is 3A² − 2Ā + (3w³C² + 2B̄)w + (3B² − 2C̄)w².
    /// The small factors go onto the operands, whose additions overlap the multiplications.
    fn cyclotomic_square(&self, f: Fp12<'g>) -> Fp12<'g> {
        let [a, b, c] = from_fn(|i| {
            let (low, high) = (f[i], f[i + 3]);
            let (three_low, xi_high) = (low.triple(), self.times_xi(high));
            let cross = three_low.double() * if i == 2 { xi_high } else { high };
            (three_low * low, high.triple() * xi_high, cross)
        });
        let even = |(low, high, _), old: Fp2<'g>| low - old.double() + high;
        let odd = |(.., cross): (_, _, Fp2<'g>), old: Fp2<'g>| cross + old.double();
        [even(a, f[0]), odd(c, f[1]), even(b, f[2]), odd(a, f[3]), even(c, f[4]), odd(b, f[5])]
    }

    /// By norms, down to Fp6, Fp2 and Fp.
    fn invert(&self, f: Fp12<'g>) -> Fp12<'g> {
        let [a, _, b, _, c, _] = self.multiply(f, conjugate(f));
        let cofactor = [a.square() - self.times_xi(c) * b, self.times_xi(c) * c - a * b, b.square() - a * c];
        let norm = a * cofactor[0] + self.times_xi(c) * cofactor[1] + self.times_xi(b) * cofactor[2];
        let inverse = self.constant(RADIX).divide_plain(norm * norm.conjugate());
        let numerator = self
            .multiply_sparse(conjugate(f), &from_fn::<_, 3, _>(|i| (2 * i, cofactor[i] * norm.conjugate())));
        numerator.map(|coefficient| coefficient * inverse)
    }

    fn frobenius(&self, coefficient: Fp2<'g>, power: usize) -> Fp2<'g> {
        match power {
            0 => coefficient.conjugate(),
            _ => coefficient.conjugate() * self.constant(FROBENIUS + power as u32),
        }
    }

    fn double(&self, [x, y, z]: Projective<'g>) -> (Projective<'g>, Line<'g>) {
        let (yy, two_yz, two_xy) = (y.square(), y.double() * z, y.double() * x);
        let three_bzz = z.square() * self.constant(THREE_B);
        let (two_e, nine_bzz) = (three_bzz.double(), three_bzz.triple());
        let doubled = [
            two_xy * (yy - nine_bzz),
            (yy + nine_bzz).square() - two_e * nine_bzz.double(),
            yy.double() * two_yz.double(),
        ];
        (doubled, Line { for_y: two_yz, for_x: -x.triple() * x, constant: yy - three_bzz })
    }

    /// T and Q differ and are not opposite, as they are in the loop for a Q of order r.
    fn add(&self, [x, y, z]: Projective<'g>, [qx, qy]: [Fp2<'g>; 2]) -> (Projective<'g>, Line<'g>) {
        let (rise, run) = (y - qy * z, x - qx * z);
        let (run_cubed, x_scaled) = (run.square() * run, run.square() * x);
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
        let (f, first, second) = (graph.read_all(Result), graph.read_all(First), graph.read_all(Second));
        let ([px, py, qx, qy], t) = (graph.read_all(First), graph.read_all(Second));
        let give = |value| graph.write_all::<6>(Result, value);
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
            Routine::One => give(from_fn(|power| self.constant(if power == 0 { ONE } else { ZERO }))),
            Routine::Conjugate => give(conjugate(first)),
            Routine::Frobenius => give(from_fn(|power| self.frobenius(first[power], power))),
            Routine::Multiply => give(self.multiply(first, second)),
            Routine::MultiplyByConjugate => give(self.multiply(first, conjugate(second))),
            Routine::CyclotomicSquare => give(self.cyclotomic_square(first)),
            Routine::Invert => give(self.invert(first)),
        }
    }
}

pub fn trace<E: PairingCurve>(routine: Routine) -> Vec<Node> {
    let (graph, u) = (Graph::default(), from_parts::<E::Fq2>([E::Fq::ZERO, E::Fq::ONE]));
    let has_plain_xi = E::PARAMETERS.nonresidue == [1, 1] && u.square() == -E::Fq2::ONE;
    Tower { graph: &graph, has_plain_xi, is_m_twist: E::PARAMETERS.is_m_twist }.trace(routine);
    graph.finish()
}
