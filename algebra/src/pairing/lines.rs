//! The tangents and chords that the Miller loop meets as it multiplies a point of G2.
//!
//! For a finite point of order r none of them is vertical, so there are no special cases.

use super::{Base, Family, Twist, untwist_frobenius};
use crate::{
    G2, PairingCurve,
    jacobian::{Affine, Jacobian},
    lanes::{
        Backend, Lanes, QuadraticLanes,
        single::{invert_all_vartime, mul, on_lanes, square},
    },
};

/// y = slope·x − offset, on the twist.
pub(super) struct Line<L> {
    pub slope: L,
    pub offset: L,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Move {
    Double,
    Add,
    Subtract,
    /// The last two on a BN curve: + ψ(Q), and − ψ²(Q).
    AddImage,
    SubtractSecondImage,
}

pub(super) fn moves<E: PairingCurve>() -> Vec<Move> {
    let seed = E::PARAMETERS.seed;
    let (digits, last): (Vec<i8>, &[Move]) = match E::PARAMETERS.family {
        Family::Bn(digits) => (digits.to_vec(), &[Move::AddImage, Move::SubtractSecondImage]),
        Family::Bls12 => ((0..=seed.ilog2()).map(|bit| (seed >> bit & 1) as i8).collect(), &[]),
    };
    let for_digit = |digit: &i8| -> &[Move] {
        match digit {
            0 => &[Move::Double],
            1.. => &[Move::Double, Move::Add],
            _ => &[Move::Double, Move::Subtract],
        }
    };
    digits.iter().rev().skip(1).flat_map(for_digit).chain(last).copied().collect()
}

#[inline(always)]
fn addend<E: PairingCurve, B: Backend>(step: Move, start: &Affine<Twist<E, B>>) -> Affine<Twist<E, B>> {
    match step {
        Move::Double | Move::Add => *start,
        Move::Subtract => start.negated(),
        Move::AddImage => untwist_frobenius::<E, B>(start),
        Move::SubtractSecondImage => untwist_frobenius::<E, B>(&untwist_frobenius::<E, B>(start)).negated(),
    }
}

/// Inverts through the norms, which takes seven base-field products each in place of nine.
fn invert_all<E: PairingCurve, B: Backend>(values: &mut [Twist<E, B>]) {
    on_lanes!(Twist<E, B>, {
        let mut norms = Vec::<Base<E, B>>::with_capacity(values.len());
        for value in &*values {
            norms.push(value.norm());
        }
        invert_all_vartime(&mut norms);
        for (value, norm) in values.iter_mut().zip(&norms) {
            *value = value.conjugate().scale(norm);
        }
    });
}

/// All lines of one point, with one inversion for all of its steps.
pub(super) fn of_one<E: PairingCurve, B: Backend>(point: &G2<E>, moves: &[Move]) -> Vec<Line<Twist<E, B>>> {
    let start = Affine::lift(point);
    let mut walker = Jacobian::of(&start);
    let take = |&step: &Move| match step {
        Move::Double => (walker.double(), walker),
        _ => (walker.add_affine(&addend::<E, B>(step, &start)), walker),
    };
    let steps: Vec<_> = moves.iter().map(take).collect();
    let mut inverses: Vec<_> = steps.iter().map(|(_, reached)| reached.z).collect();
    invert_all::<E, B>(&mut inverses);
    let lines = steps.iter().zip(&inverses).map(|((rise, reached), inverse)| {
        // A line meets the curve a third time at the negative of the sum.
        let (slope, reached) = (mul(rise, inverse), reached.affine_with(inverse));
        Line { slope, offset: mul(&slope, &reached.x) + reached.y }
    });
    lines.collect()
}

/// Many points that take each step together, with one inversion for all of them.
pub(super) struct Walk<E: PairingCurve, B: Backend> {
    starts: Vec<Affine<Twist<E, B>>>,
    walkers: Vec<Affine<Twist<E, B>>>,
}

impl<E: PairingCurve, B: Backend> Walk<E, B> {
    /// Spare lanes repeat the last point.
    #[inline(always)]
    pub fn new(points: &[G2<E>]) -> Self {
        let mut starts = Vec::new();
        for points in points.chunks(Twist::<E, B>::WIDTH) {
            let in_lane = |lane: usize| &points[lane.min(points.len() - 1)];
            starts.push(Affine {
                x: Lanes::gather(|lane| &in_lane(lane).x),
                y: Lanes::gather(|lane| &in_lane(lane).y),
            });
        }
        Self { walkers: starts.clone(), starts }
    }

    /// Appends each point's line.
    #[inline(always)]
    pub fn advance(&mut self, step: Move, lines: &mut Vec<Line<Twist<E, B>>>) {
        let (mut runs, mut rest) =
            (Vec::with_capacity(self.starts.len()), Vec::with_capacity(self.starts.len()));
        for (walker, start) in self.walkers.iter().zip(&self.starts) {
            if step == Move::Double {
                let xx = square(&walker.x);
                runs.push(walker.y.double());
                rest.push((xx.double() + xx, walker.x.double()));
            } else {
                let other = addend::<E, B>(step, start);
                runs.push(other.x - walker.x);
                rest.push((other.y - walker.y, other.x + walker.x));
            }
        }
        invert_all::<E, B>(&mut runs);
        for (walker, (over_run, (rise, x_sum))) in self.walkers.iter_mut().zip(runs.iter().zip(&rest)) {
            let slope = mul(rise, over_run);
            let offset = mul(&slope, &walker.x) - walker.y;
            walker.x = square(&slope) - *x_sum;
            walker.y = offset - mul(&slope, &walker.x);
            lines.push(Line { slope, offset });
        }
    }
}
