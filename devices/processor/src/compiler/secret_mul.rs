//! The host's part of a multiplication by a secret: it recodes the scalar, and makes the [`super::ladder`]'s inputs.
//!
//! Nothing here branches on the scalar, or uses it as an index.

use std::{array::from_fn, hint::black_box};

use ark_ec::{AffineRepr, CurveGroup, twisted_edwards::TECurveConfig};
use ark_ff::{AdditiveGroup, BigInt, Field, UniformRand};
use proverd_algebra::{BaseField, Group, PairingCurve, Point, PrimeLimbs, Secret, jubjub};
use rand::thread_rng;
use zeroize::Zeroizing;

use super::{
    entries::{self, radix},
    ladder::Ladder,
    script::Machine,
};
use crate::countermeasures::Countermeasures;

/// A 256-bit integer, lowest limb first.
type Limbs = [u64; 4];
/// A scalar as the ladder's B₁ and B₂, whose bits are the digits of P and of Q.
type Recoded = [Limbs; 2];

fn bit(limbs: &Limbs, index: u32) -> bool {
    limbs[index as usize / 64] >> (index % 64) & 1 == 1
}

fn to_limbs(value: u128) -> Limbs {
    [value as u64, (value >> 64) as u64, 0, 0]
}

/// The quotient and the remainder, by long division in constant time. The quotient must fit.
fn divide(dividend: &Limbs, divisor: u128) -> (u128, u128) {
    let mut quotient = 0u128;
    let mut remainder = 0u128;
    for index in (0..256).rev() {
        let overflows = remainder >> 127 == 1;
        remainder = remainder << 1 | u128::from(bit(dividend, index));
        let fits = black_box(u128::from(overflows | (remainder >= divisor)));
        quotient = quotient << 1 | fits;
        remainder = remainder.wrapping_sub(divisor & fits.wrapping_neg());
    }
    (quotient, remainder)
}

fn recode<S: PrimeLimbs<BigInt = BigInt<4>>>(ladder: Ladder, scalar: Secret<S>) -> Recoded {
    let two = S::from(2u8);
    let all_ones = two.pow([ladder.steps.into()]) - S::ONE;
    let offset = all_ones * (S::ONE + S::from(ladder.eigenvalue.unwrap_or(0)));
    let half = Secret(S::ONE / two);
    let whole = ((scalar + Secret(offset)) * half).integer().0;
    let Some(eigenvalue) = ladder.eigenvalue else { return [whole, [0; 4]] };
    let (quotient, remainder) = divide(&whole, eigenvalue);
    [to_limbs(remainder), to_limbs(quotient)]
}

/// The value or its negative, chosen in constant time.
fn with_sign<F: BaseField>(is_positive: bool, value: F) -> F {
    let signed = |part| Secret::select(is_positive, Secret(part), -Secret(part)).0;
    entries::from_parts(entries::parts(value).map(signed))
}

/// What the ladder needs to know of a group whose coordinates are in `F`.
struct GroupConstants<F> {
    ladder: Ladder,
    /// The constant of the group's law: 3b or d.
    law: F,
    /// What the endomorphism multiplies x by, or 0 if there is none.
    beta: F,
    neutral: [F; 3],
}

/// Multiplies points by secret scalars, by running the ladder's script on a machine.
pub struct SecretMultiplier<'a, M> {
    /// The device, or the interpreter.
    pub machine: &'a mut M,
    pub countermeasures: Countermeasures,
}

impl<M: Machine> SecretMultiplier<'_, M> {
    /// Multiplies a point of `G`, which is G1 or G2 of `E`.
    pub fn mul<E: PairingCurve, G: Group>(
        &mut self,
        point: &Point<G>,
        scalar: &G::ScalarField,
    ) -> Result<Point<G>, M::Error> {
        let ladder = Ladder::of::<E>();
        let beta = match ladder.eigenvalue {
            Some(eigenvalue) => {
                let generator = Point::<G>::generator();
                let image = (generator * G::ScalarField::from(eigenvalue)).into_affine();
                image.x / generator.x
            }
            None => AdditiveGroup::ZERO,
        };
        let neutral = [0u8, 1, 0].map(G::BaseField::from);
        let group = GroupConstants { ladder, law: G::COEFF_B.double() + G::COEFF_B, beta, neutral };
        let base = if point.is_zero() { neutral } else { [point.x, point.y, Field::ONE] };
        let [x, y] = self.run_ladder(&group, base, Secret(*scalar))?;
        Ok(Point::<G>::new_unchecked(x, y))
    }

    /// Multiplies a point of Jubjub.
    pub fn mul_jubjub(
        &mut self,
        point: &jubjub::Point,
        scalar: &jubjub::Scalar,
    ) -> Result<jubjub::Point, M::Error> {
        // The Edwards law takes its coordinates as (y, x, z).
        let group = GroupConstants {
            ladder: Ladder::JUBJUB,
            law: <jubjub::Config as TECurveConfig>::COEFF_D,
            beta: AdditiveGroup::ZERO,
            neutral: [1u8, 0, 1].map(Into::into),
        };
        let [y, x] = self.run_ladder(&group, [point.y, point.x, Field::ONE], Secret(*scalar))?;
        Ok(jubjub::Point::new_unchecked(x, y))
    }

    /// A fresh factor for projective coordinates, or 1 if they are not randomised.
    fn random_factor<F: Field>(&self) -> F {
        if self.countermeasures.randomises_coordinates { F::rand(&mut thread_rng()) } else { F::ONE }
    }

    /// The recoded scalar, or two random shares of it.
    fn shares<S: PrimeLimbs<BigInt = BigInt<4>>>(
        &self,
        ladder: Ladder,
        scalar: Secret<S>,
    ) -> Zeroizing<Vec<Recoded>> {
        let mask = Secret(<S as UniformRand>::rand(&mut thread_rng()));
        if self.countermeasures.splits_scalars {
            Zeroizing::new(vec![recode(ladder, mask), recode(ladder, scalar - mask)])
        } else {
            Zeroizing::new(vec![recode(ladder, scalar)])
        }
    }

    /// The inputs of the ladder's script, in the order in which it loads them.
    fn inputs<F: BaseField>(
        &self,
        group: &GroupConstants<F>,
        base: [F; 3],
        shares: &[Recoded],
    ) -> Zeroizing<Vec<F>> {
        // A vector that grew would leave copies behind, which nothing wipes.
        let mut inputs = Zeroizing::new(Vec::with_capacity(group.ladder.max_inputs()));
        let scale = self.random_factor();
        inputs.extend([group.law, radix(), group.beta, scale]);

        // Each of a step's four values has a factor, and its weight in the table is the product of the other three.
        let factors: [F; 4] = from_fn(|_| self.random_factor());
        for own in 0..4 {
            let weight: F = (1..4).map(|other| factors[(own + other) % 4]).product();
            inputs.push(weight);
        }
        // P, Q and the sum of each share.
        inputs.extend([base, group.neutral, group.neutral, group.neutral].as_flattened());

        let mut bits_left = group.ladder.steps;
        for steps in group.ladder.rounds() {
            for share in shares {
                for index in (bits_left - steps..bits_left).rev() {
                    inputs.extend(self.step_inputs(share, index, factors));
                }
            }
            bits_left -= steps;
        }
        inputs
    }

    /// The values ρ, stρ, sρ and tρ for the digits s and t at this index, each times its factor.
    fn step_inputs<F: BaseField>(&self, share: &Recoded, index: u32, factors: [F; 4]) -> [F; 4] {
        let rho: F = self.random_factor();
        let [s, t] = share.each_ref().map(|part| bit(part, index));
        let is_positive = [true, s == t, s, t];
        from_fn(|i| with_sign(is_positive[i], rho * factors[i]))
    }

    /// Multiplies a projective point, and gives the product's affine coordinates.
    fn run_ladder<F: BaseField, S: PrimeLimbs<BigInt = BigInt<4>>>(
        &mut self,
        group: &GroupConstants<F>,
        base: [F; 3],
        scalar: Secret<S>,
    ) -> Result<[F; 2], M::Error> {
        let shares = self.shares(group.ladder, scalar);
        let inputs = self.inputs(group, base, &shares);
        let script = group.ladder.script(self.countermeasures);
        let outputs = Zeroizing::new(self.machine.run(&script, &inputs)?);
        Ok([outputs[0], outputs[1]])
    }
}
