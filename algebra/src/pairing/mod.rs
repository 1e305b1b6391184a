//! The optimal ate pairing, with the same values in GT as arkworks, blst and gnark.
//!
//! A batch of proofs is one long product of pairings, so what counts is the cost of one more pair.
//! For each of its lines (88 on BN254, about 68 on the BLS curves) that is, in base-field products:
//!
//! - 20 to find the line, in affine coordinates with one inversion for all pairs ([`lines`]); 42 if
//!   there are too few pairs to share one; none if the point was prepared.
//! - 4 to evaluate it. Dividing by the G1 point's y leaves one of its three coefficients at 1.
//! - 30 to multiply it in, as twelve sums of four products with one reduction each ([`tower`]).
//!
//! A long product is spread over vector lanes, each with a product of its own.
//!
//! Time depends on the points, which must be in their subgroups.

mod exponent;
mod lines;
mod tower;

use ark_ec::AffineRepr;
use ark_ff::{AdditiveGroup, Field};

pub use self::exponent::final_exponentiation;
use self::{
    lines::{Line, Move, Walk},
    tower::Fq12,
};
use crate::{
    G1, G2, PairingCurve,
    jacobian::Affine,
    lanes::{
        Backend, Isa, Kernel, Lanes, QuadraticField, QuadraticLanes,
        single::{Single, invert_all_vartime, mul, on_lanes},
    },
};

/// Lanes of Fq2, over which the twist is defined.
pub(crate) type Twist<E, B> = <<E as PairingCurve>::Fq2 as QuadraticField>::Pairs<B>;
type Base<E, B> = <Twist<E, B> as QuadraticLanes>::Prime;

/// From here on, a shared inversion for each step costs less than Jacobian coordinates.
const AFFINE_FROM: usize = 5;
/// From here on, vector lanes repay the squarings that each has to do for itself.
const LANES_FROM: usize = 24;

pub enum Family {
    /// With the signed digits of 6x + 2, lowest first.
    Bn(&'static [i8]),
    Bls12,
}

pub struct Parameters<Fq2> {
    pub family: Family,
    /// The magnitude of x.
    pub seed: u64,
    pub seed_is_negative: bool,
    /// ξ = w⁶, as small coefficients.
    pub nonresidue: [u8; 2],
    /// Whether the twist's b is the curve's times ξ, and not over ξ.
    pub is_m_twist: bool,
    /// ξ^((p − 1)/3) and ξ^((p − 1)/2).
    pub frobenius: fn() -> [Fq2; 2],
}

/// ψ, the Frobenius map as seen on a D-type twist.
pub(crate) fn untwist_frobenius<E: PairingCurve, B: Backend>(
    point: &Affine<Twist<E, B>>,
) -> Affine<Twist<E, B>> {
    debug_assert!(!E::PARAMETERS.is_m_twist);
    let [for_x, for_y] = (E::PARAMETERS.frobenius)();
    on_lanes!(Twist<E, B>, Affine { x: mul(&point.x.conjugate(), &Lanes::splat(&for_x)), y: mul(&point.y.conjugate(), &Lanes::splat(&for_y)) })
}

/// The lines of a G2 point that is paired again and again: 11 to 13 KiB, or none for infinity.
pub struct Prepared<E: PairingCurve>(Vec<[E::Fq2; 2]>);

impl<E: PairingCurve> Prepared<E> {
    pub fn new(isa: Isa, point: &G2<E>) -> Self {
        isa.run_single(Prepare::<E>(point))
    }
}

struct Prepare<'a, E: PairingCurve>(&'a G2<E>);

impl<E: PairingCurve> Kernel for Prepare<'_, E> {
    type Output = Prepared<E>;

    fn run<B: Backend>(self) -> Prepared<E> {
        if self.0.is_zero() {
            return Prepared(Vec::new());
        }
        let lines = lines::of_one::<E, B>(self.0, &lines::moves::<E>());
        Prepared(lines.iter().map(|line| [line.slope.first(), line.offset.first()]).collect())
    }
}

/// The product of the Miller values of all pairs, up to a factor that the final exponentiation
/// removes. A pair with a point at infinity counts as 1.
pub fn miller_loop<E: PairingCurve>(
    isa: Isa,
    fresh: &[(G1<E>, G2<E>)],
    prepared: &[(G1<E>, &Prepared<E>)],
) -> E::Fq12 {
    let (mut g1, mut g2): (Vec<_>, Vec<_>) =
        fresh.iter().copied().filter(|(p, q)| !p.is_zero() && !q.is_zero()).unzip();
    let few = if g2.len() < AFFINE_FROM { std::mem::take(&mut g2) } else { Vec::new() };
    let few: Vec<_> = few.iter().map(|q| Prepared::<E>::new(isa, q)).collect();
    let mut tables: Vec<_> = few.iter().collect();
    for &(p, table) in prepared.iter().filter(|(p, table)| !p.is_zero() && !table.0.is_empty()) {
        g1.push(p);
        tables.push(table);
    }
    isa.run_up_to_avx2(MillerLoop { g1: &g1, g2: &g2, tables: &tables })
}

/// `g1` has a partner for each of `g2`, and then for each of `tables`.
struct MillerLoop<'a, E: PairingCurve> {
    g1: &'a [G1<E>],
    g2: &'a [G2<E>],
    tables: &'a [&'a Prepared<E>],
}

impl<E: PairingCurve> Kernel for MillerLoop<'_, E> {
    type Output = E::Fq12;

    fn run<B: Backend>(self) -> E::Fq12 {
        let mut over_y: Vec<Single<E::Fq, B>> = self.g1.iter().map(|p| Lanes::splat(&p.y)).collect();
        invert_all_vartime(&mut over_y);
        let factors = self
            .g1
            .iter()
            .zip(&over_y)
            .map(|(p, over_y)| [-mul(&Lanes::splat(&p.x), over_y), *over_y].map(Lanes::first));
        let factors: Vec<_> = factors.collect();
        if Twist::<E, B>::WIDTH == 1 || self.g2.len() < LANES_FROM {
            return product::<E, B::Single>(&factors, self.g2, self.tables);
        }
        let (fresh, prepared) = factors.split_at(self.g2.len());
        product::<E, B>(fresh, self.g2, &[]) * product::<E, B::Single>(prepared, &[], self.tables)
    }
}

/// `factors` has −x/y and 1/y of each G1 point. There may be `tables` only on a backend of one lane.
fn product<E: PairingCurve, B: Backend>(
    factors: &[[E::Fq; 2]],
    g2: &[G2<E>],
    tables: &[&Prepared<E>],
) -> E::Fq12 {
    if factors.is_empty() {
        return Field::ONE;
    }
    on_lanes!(Twist<E, B>, {
        // In a spare lane zeros leave a line that the final exponentiation removes.
        let (mut lanes, zeros) = (Vec::<[Base<E, B>; 2]>::new(), [E::Fq::ZERO; 2]);
        for factors in factors.chunks(Twist::<E, B>::WIDTH) {
            let in_lane = |lane: usize| factors.get(lane).unwrap_or(&zeros);
            lanes.push([Lanes::gather(|lane| &in_lane(lane)[0]), Lanes::gather(|lane| &in_lane(lane)[1])]);
        }
        let (mut product, mut walk, mut lines) = (Fq12::<E, B>::one(), Walk::<E, B>::new(g2), Vec::with_capacity(lanes.len()));
        for (index, step) in lines::moves::<E>().into_iter().enumerate() {
            if step == Move::Double && index > 0 {
                product = product.square();
            }
            lines.clear();
            walk.advance(step, &mut lines);
            for table in tables {
                lines.push(Line { slope: Lanes::splat(&table.0[index][0]), offset: Lanes::splat(&table.0[index][1]) });
            }
            for (line, [for_slope, for_offset]) in lines.iter().zip(&lanes) {
                product = product.times_line(&line.slope.scale(for_slope), &line.offset.scale(for_offset));
            }
        }
        if E::PARAMETERS.seed_is_negative { product.conjugate() } else { product }.lower()
    })
}
