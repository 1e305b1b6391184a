//! Signs, in a verifying key itself, that the secrets of its setup are no secrets.
//!
//! An honest setup draws its secrets at random, and shows any of these signs with a probability below
//! 2^−200. No search can tell whether somebody kept a secret that was well chosen.

use std::{collections::HashSet, fmt, iter::successors};

use ark_ec::{AffineRepr, CurveGroup, scalar_mul::ScalarMul};
use ark_ff::Field;
use proverd_algebra::{Group, Point};

/// Why anyone can forge the proofs of a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weakness {
    /// Groth16's β is still the generator, as in a `.ptau` that nobody contributed to.
    NoPhase1,
    /// Groth16's δ is still γ or the generator, as straight after `snarkjs groth16 setup`.
    NoPhase2,
    /// Another small linear relation holds among Groth16's α, β, αβ, γ, δ and the generators.
    RelatedSecrets,
    /// Every IC point is at infinity, so (α, β, 0) proves any statement.
    NoStatement,
    /// The σ of one of gnark's commitments can be guessed, or serves two of them.
    KnownSigma,
    /// The τ of a PLONK key or a KZG setup can be guessed.
    KnownTau,
}

impl fmt::Display for Weakness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cause = match self {
            Self::NoPhase1 => "the key's powers of tau had no contribution",
            Self::NoPhase2 => "the key has no phase-2 contribution",
            Self::RelatedSecrets => "the key's alpha, beta, gamma and delta are not independent secrets",
            Self::NoStatement => "the key has all of its IC points at infinity",
            Self::KnownSigma => "the key's commitments had no contribution, or share their secret",
            Self::KnownTau => "the key's tau had no contribution, or is a number that can be guessed",
        };
        let remedy = match self {
            Self::NoPhase1 | Self::KnownTau => "make it from a ceremony's powers of tau",
            Self::NoPhase2 => "add one, as `snarkjs zkey contribute` does,",
            Self::RelatedSecrets | Self::NoStatement | Self::KnownSigma => "make it again with a real setup",
        };
        write!(f, "{cause}, so anyone can forge its proofs; {remedy} before real use")
    }
}

/// Whether two points are equal or opposite. Neither may be infinity.
pub(crate) fn is_same_up_to_sign<G: Group>(first: &Point<G>, second: &Point<G>) -> bool {
    first.x == second.x
}

/// The multiples of a point by secrets that anyone could guess: the numbers within 2^16 of zero, such as the
/// 42 and 1337 of examples, and the square roots of −1, which gnark's `NewSRS` takes for benchmarks.
pub(crate) struct Guessable<G: Group> {
    /// The x coordinates of the first [`Self::BABY_STEPS`] multiples.
    small: HashSet<G::BaseField>,
    giant_step: Point<G>,
    /// The base times a square root of −1.
    times_root: Point<G>,
}

impl<G: Group> Guessable<G> {
    const BABY_STEPS: usize = 256;
    /// The number of giant steps to each side of zero.
    const GIANT_STEPS: usize = 128;

    /// Prepares the search among the multiples of `base`, which must not be infinity.
    pub fn multiples_of(base: Point<G>) -> Self {
        let small = walk(base, base, Self::BABY_STEPS);
        let stride = G::ScalarField::from(2 * Self::BABY_STEPS as u64 + 1);
        let root = (-G::ScalarField::ONE).sqrt().expect("the scalar fields have roots of unity of order 4");
        Self {
            small: small.iter().map(|point| point.x).collect(),
            giant_step: (base * stride).into_affine(),
            times_root: (base * root).into_affine(),
        }
    }

    /// Whether `point` is one of the multiples.
    pub fn contains(&self, point: Point<G>) -> bool {
        let is_small = |point: &Point<G>| point.is_zero() || self.small.contains(&point.x);
        let reaches_small = |step| walk(point, step, Self::GIANT_STEPS + 1).iter().any(is_small);
        reaches_small(self.giant_step)
            || reaches_small(-self.giant_step)
            || is_same_up_to_sign(&point, &self.times_root)
    }
}

/// Finds a τ that anyone can guess, from H and τ·H. A ceremony starts with τ = 1, and only a contribution moves
/// it. A power of `omega`, which is a point of the key's own domain, is as public.
pub(crate) fn of_tau<G: Group>(h: Point<G>, tau_h: Point<G>, omega: G::ScalarField) -> Option<Weakness> {
    let is_known = Guessable::multiples_of(h).contains(tau_h) || is_near_power_of_root(h, tau_h, omega);
    is_known.then_some(Weakness::KnownTau)
}

/// Whether `point` is ±ωⁱ·`base` for an i within 512 of zero. That is every power of a root whose order is
/// 2,048 or less. Neither point may be infinity.
fn is_near_power_of_root<G: Group>(base: Point<G>, point: Point<G>, omega: G::ScalarField) -> bool {
    const BABY_STEPS: usize = 32;
    /// The number of giant steps to each side of zero.
    const GIANT_STEPS: usize = 16;

    let geometric = |first: G::ScalarField, ratio: G::ScalarField, count: usize| -> Vec<_> {
        successors(Some(first), |term| Some(*term * ratio)).take(count).collect()
    };
    let stride = omega.pow([BABY_STEPS as u64]);
    let lowest = stride.pow([GIANT_STEPS as u64]).inverse().expect("a root of unity is not zero");
    let giants = base.into_group().batch_mul(&geometric(lowest, stride, 2 * GIANT_STEPS + 1));
    let babies = point.into_group().batch_mul(&geometric(Field::ONE, omega, BABY_STEPS));
    babies.iter().any(|baby| giants.iter().any(|giant| is_same_up_to_sign(baby, giant)))
}

/// The first `count` of `start`, `start + step` and so on.
fn walk<G: Group>(start: Point<G>, step: Point<G>, count: usize) -> Vec<Point<G>> {
    let points = successors(Some(start.into_group()), |point| Some(*point + step));
    CurveGroup::normalize_batch(&points.take(count).collect::<Vec<_>>())
}
