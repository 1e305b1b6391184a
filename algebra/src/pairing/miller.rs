//! The Miller loop over many pairs, whose G2 points are fresh or prepared.

use ark_ec::AffineRepr;
use ark_ff::{AdditiveGroup, Field};

use super::{
    lines::{self, Line, Move, Walk},
    tower::Fq12,
    twist::{Base, Twist},
};
use crate::{
    curve::{G1, G2, PairingCurve},
    lanes::{
        Backend, Isa, Kernel, Lanes, QuadraticLanes,
        single::{Single, invert_all_vartime, mul, on_lanes},
    },
};

/// With this many fresh pairs, a shared inversion for each step costs less than Jacobian coordinates.
const MIN_PAIRS_FOR_AFFINE: usize = 5;
/// With this many fresh pairs, vector lanes repay the squarings that each has to do for itself.
const MIN_PAIRS_FOR_LANES: usize = 24;

/// The lines of a G2 point that is paired again and again: 11 to 13 KiB, or none for infinity.
pub struct Prepared<E: PairingCurve>(Vec<[E::Fq2; 2]>);

impl<E: PairingCurve> Prepared<E> {
    /// Computes the lines of a point.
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
    // A few fresh points are prepared one by one, in Jacobian coordinates.
    let to_prepare = if g2.len() < MIN_PAIRS_FOR_AFFINE { std::mem::take(&mut g2) } else { Vec::new() };
    let newly_prepared: Vec<_> = to_prepare.iter().map(|q| Prepared::<E>::new(isa, q)).collect();
    let mut tables: Vec<_> = newly_prepared.iter().collect();
    for &(p, table) in prepared.iter().filter(|(p, table)| !p.is_zero() && !table.0.is_empty()) {
        g1.push(p);
        tables.push(table);
    }
    isa.run_up_to_eight_lanes(MillerLoop { g1: &g1, g2: &g2, tables: &tables })
}

/// The Miller loop over finite points. `g1` has a partner for each of `g2`, and then for each of `tables`.
struct MillerLoop<'a, E: PairingCurve> {
    g1: &'a [G1<E>],
    g2: &'a [G2<E>],
    tables: &'a [&'a Prepared<E>],
}

impl<E: PairingCurve> Kernel for MillerLoop<'_, E> {
    type Output = E::Fq12;

    fn run<B: Backend>(self) -> E::Fq12 {
        let mut y_inverses: Vec<Single<E::Fq, B>> = self.g1.iter().map(|p| Lanes::splat(&p.y)).collect();
        invert_all_vartime(&mut y_inverses);
        let factors = self
            .g1
            .iter()
            .zip(&y_inverses)
            .map(|(p, y_inverse)| [-mul(&Lanes::splat(&p.x), y_inverse), *y_inverse].map(Lanes::first));
        let factors: Vec<_> = factors.collect();
        if Twist::<E, B>::WIDTH == 1 || self.g2.len() < MIN_PAIRS_FOR_LANES {
            return product::<E, B::Single>(&factors, self.g2, self.tables);
        }
        let (fresh, prepared) = factors.split_at(self.g2.len());
        product::<E, B>(fresh, self.g2, &[]) * product::<E, B::Single>(prepared, &[], self.tables)
    }
}

/// The product of the pairs' Miller values, on the lanes of `B`. `factors` has −x/y and 1/y of each G1 point. There
/// may be `tables` only on a backend of one lane.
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
        let mut lanes = Vec::<[Base<E, B>; 2]>::new();
        let zeros = [E::Fq::ZERO; 2];
        for factors in factors.chunks(Twist::<E, B>::WIDTH) {
            let in_lane = |lane: usize| factors.get(lane).unwrap_or(&zeros);
            lanes.push([Lanes::gather(|lane| &in_lane(lane)[0]), Lanes::gather(|lane| &in_lane(lane)[1])]);
        }
        let mut product = Fq12::<E, B>::one();
        let mut walk = Walk::<E, B>::new(g2);
        let mut lines = Vec::with_capacity(lanes.len());
        for (index, step) in lines::moves::<E>().into_iter().enumerate() {
            if step == Move::Double && index > 0 {
                product = product.square();
            }
            lines.clear();
            walk.advance(step, &mut lines);
            for table in tables {
                let slope = Lanes::splat(&table.0[index][0]);
                let offset = Lanes::splat(&table.0[index][1]);
                lines.push(Line { slope, offset });
            }
            for (line, [for_slope, for_offset]) in lines.iter().zip(&lanes) {
                product = product.times_line(&line.slope.scale(for_slope), &line.offset.scale(for_offset));
            }
        }
        if E::PARAMETERS.seed_is_negative { product.conjugate() } else { product }.lower()
    })
}
