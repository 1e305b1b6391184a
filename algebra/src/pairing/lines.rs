//! The tangents and chords that the Miller loop meets as it multiplies a point of G2.
//!
//! For a finite point of order r none of them is vertical, so there are no special cases.

use super::twist::{Base, Twist, untwist_frobenius};
use crate::{
    curve::{Family, G2, PairingCurve},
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

/// What one step of the loop does to the running multiple of Q.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Move {
    Double,
    Add,
    Subtract,
    /// Adds ψ(Q). It is the last step but one on a BN curve.
    AddImage,
    /// Subtracts ψ²(Q). It is the last step on a BN curve.
    SubtractSecondImage,
}

/// The steps of a curve's Miller loop, in order.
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

/// The point that a step adds, when the loop started from `start`.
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
    let mut position = Jacobian::of(&start);
    let take = |&step: &Move| match step {
        Move::Double => (position.double(), position),
        _ => (position.add_affine(&addend::<E, B>(step, &start)), position),
    };
    let steps: Vec<_> = moves.iter().map(take).collect();
    let mut inverses: Vec<_> = steps.iter().map(|(_, reached)| reached.z).collect();
    invert_all::<E, B>(&mut inverses);
    let lines = steps.iter().zip(&inverses).map(|((rise, reached), inverse)| {
        // A line meets the curve a third time at the negative of the sum.
        let slope = mul(rise, inverse);
        let reached = reached.affine_with(inverse);
        Line { slope, offset: mul(&slope, &reached.x) + reached.y }
    });
    lines.collect()
}

/// Many points that take each step together, with one inversion for all of them.
pub(super) struct Walk<E: PairingCurve, B: Backend> {
    starts: Vec<Affine<Twist<E, B>>>,
    positions: Vec<Affine<Twist<E, B>>>,
}

impl<E: PairingCurve, B: Backend> Walk<E, B> {
    /// Starts a walk from each point. Spare lanes repeat the last point.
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
        Self { positions: starts.clone(), starts }
    }

    /// Takes one step, and appends each point's line.
    #[inline(always)]
    pub fn advance(&mut self, step: Move, lines: &mut Vec<Line<Twist<E, B>>>) {
        let mut runs = Vec::with_capacity(self.starts.len());
        let mut rises_and_x_sums = Vec::with_capacity(self.starts.len());
        for (position, start) in self.positions.iter().zip(&self.starts) {
            if step == Move::Double {
                let xx = square(&position.x);
                runs.push(position.y.double());
                rises_and_x_sums.push((xx.double() + xx, position.x.double()));
            } else {
                let other = addend::<E, B>(step, start);
                runs.push(other.x - position.x);
                rises_and_x_sums.push((other.y - position.y, other.x + position.x));
            }
        }
        invert_all::<E, B>(&mut runs);
        for (position, (run_inverse, (rise, x_sum))) in
            self.positions.iter_mut().zip(runs.iter().zip(&rises_and_x_sums))
        {
            let slope = mul(rise, run_inverse);
            let offset = mul(&slope, &position.x) - position.y;
            position.x = square(&slope) - *x_sum;
            position.y = offset - mul(&slope, &position.x);
            lines.push(Line { slope, offset });
        }
    }
}
