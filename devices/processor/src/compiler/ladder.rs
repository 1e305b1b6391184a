//! Multiplication by a secret scalar, with one doubling and one addition for each bit.
//!
//! The engine has no branch and no selection, so the scalar reaches it as data. With B = (k + 2ⁿ − 1)/2 mod r,
//! k = Σ (2bᵢ − 1)·2ⁱ over the n bits of B. So every digit is 1 or −1, no addition is a dummy, and the sum is never at
//! infinity on its way. On the BLS curves Q = (βx, −y) is u²·P, where u is the curve's seed. There B is cut into
//! B₁ + B₂·u², and a step adds ±P ± Q. Elsewhere Q is the neutral point.
//!
//! The table holds the sums and differences of the coordinates of P + Q and P − Q. A step gets its two digits s and t
//! as ρ, stρ, sρ and tρ, and six products make of them the point sP + tQ, scaled by 2ρ.
//!
//! Randomising draws ρ anew for each step. Equal values in a row would still show the digits in a single trace, so
//! each of the four has a random factor of its own too, and the table's entries have the product of the other three.

use std::{array::from_fn, hint::black_box, sync::OnceLock};

use ark_ec::{AffineRepr, CurveGroup, twisted_edwards::TECurveConfig};
use ark_ff::{AdditiveGroup, BigInt, Field, PrimeField, UniformRand};
use proverd_algebra::{BaseField, Group, PairingCurve, Point, PrimeLimbs, Secret, jubjub, pairing::Family};
use rand::thread_rng;
use zeroize::Zeroizing;

use super::{
    Microcode, entries,
    graph::{Graph, Node},
    laws::{Form, Law, Projective, normalise},
    script::{Machine, Script, radix},
};
use crate::{
    Countermeasures,
    isa::{
        GLOBAL_ENTRIES, PAIR_ENTRIES,
        Space::{Constant, First, Result as State, Second},
    },
};

// The entries that are loaded first.
const LAW: u32 = 0;
const RADIX: u32 = 1;
const BETA: u32 = 2;
/// What the coordinates of P are scaled by.
const SCALE: u32 = 3;
/// What the table's entries are scaled by, one for each of a step's four values.
const WEIGHTS: u32 = 4;
const P: u32 = 8;
const Q: u32 = 11;
/// One for each share of the scalar.
const SUMS: [u32; 2] = [14, 17];
const TABLE: [u32; 2] = [20, 23];
/// Each share has room for this many steps at once.
const STEPS_AT_ONCE: u32 = 28;
const DIGITS: [u32; 2] = [26, 26 + STEPS_AT_ONCE * PAIR_ENTRIES];
const _: () = assert!(DIGITS[1] + STEPS_AT_ONCE * PAIR_ENTRIES <= GLOBAL_ENTRIES);

/// All work on the entries above, with `result` at 0. The steps have each share's digits at `first` and `second`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    Randomise,
    Endomorphism,
    Table,
    Step,
    /// A step of both shares. Each fills the cycles in which the other waits for its products.
    SplitStep,
    Join,
    Normalise,
}

fn trace(form: Form, routine: Routine) -> Vec<Node> {
    let graph = Graph::default();
    let (constant, point) = (|at| graph.read(Constant, at), |at| graph.read_from::<3>(State, at));
    let law = Law { form, constant: constant(LAW) };
    let step = |sum: u32, digits| {
        let ([rho, both, first, second], [sums, differences]) = (graph.read_all(digits), TABLE.map(point));
        let addend: Projective = from_fn(|i| match i {
            1 => first * sums[i] + second * differences[i],
            _ => rho * sums[i] + both * differences[i],
        });
        graph.write_from(State, sum, law.add(law.double(point(sum)), addend));
    };
    let ([x, y, z], [qx, qy, qz]) = (point(P), point(Q));
    match routine {
        Routine::Randomise => graph.write_from(State, P, point(P).map(|each| each * constant(SCALE))),
        Routine::Endomorphism => graph.write_from(State, Q, [x * constant(BETA), -y, z]),
        Routine::Table => {
            let [plus, minus] = [qy, -qy].map(|qy| law.add(point(P), [qx, qy, qz]));
            let weight = |i: usize, half: u32| constant(WEIGHTS + half + if i == 1 { 2 } else { 0 });
            graph.write_from::<3>(State, TABLE[0], from_fn(|i| (plus[i] + minus[i]) * weight(i, 0)));
            graph.write_from::<3>(State, TABLE[1], from_fn(|i| (plus[i] - minus[i]) * weight(i, 1)));
        }
        Routine::Step => step(SUMS[0], First),
        Routine::SplitStep => {
            step(SUMS[0], First);
            step(SUMS[1], Second);
        }
        Routine::Join => graph.write_from(State, SUMS[0], law.add(point(SUMS[0]), point(SUMS[1]))),
        Routine::Normalise => graph.write_from(State, P, normalise(point(SUMS[0]), constant(RADIX))),
    }
    graph.finish()
}

pub fn microcode(form: Form) -> &'static Microcode<Routine> {
    use Routine::*;
    static COMPILED: [OnceLock<Microcode<Routine>>; 2] = [const { OnceLock::new() }; _];
    let all = [Randomise, Endomorphism, Table, Step, SplitStep, Join, Normalise];
    COMPILED[form as usize].get_or_init(|| Microcode::for_rtl(all, |routine| trace(form, routine)))
}

/// All that the instructions depend on.
#[derive(Clone, Copy)]
pub struct Shape {
    form: Form,
    /// That of Q, if it is not the neutral point.
    eigenvalue: Option<u128>,
    steps: u32,
}

impl Shape {
    pub const JUBJUB: Self =
        Self { form: Form::Edwards, eigenvalue: None, steps: jubjub::Scalar::MODULUS_BIT_SIZE };

    /// Of G1 and G2 alike.
    pub fn of<E: PairingCurve>() -> Self {
        let eigenvalue =
            matches!(E::PARAMETERS.family, Family::Bls12).then(|| u128::from(E::PARAMETERS.seed).pow(2));
        // r is below u⁴, so neither part of B reaches u².
        let steps = eigenvalue.map_or(E::Fr::MODULUS_BIT_SIZE, |square| square.ilog2() + 1);
        Self { form: Form::Weierstrass, eigenvalue, steps }
    }

    /// How many steps each round of loading digits serves.
    fn rounds(self) -> impl Iterator<Item = u32> {
        (0..self.steps).step_by(STEPS_AT_ONCE as usize).map(move |done| STEPS_AT_ONCE.min(self.steps - done))
    }

    pub fn script(self, countermeasures: Countermeasures) -> Script<Routine> {
        let (mut script, splits) = (Script::new(microcode(self.form)), countermeasures.splits_scalars);
        script.load(0, TABLE[0]);
        if countermeasures.randomises_coordinates {
            script.call(Routine::Randomise, [0; 3]);
        }
        if self.eigenvalue.is_some() {
            script.call(Routine::Endomorphism, [0; 3]);
        }
        script.call(Routine::Table, [0; 3]);
        for steps in self.rounds() {
            DIGITS[..1 + usize::from(splits)].iter().for_each(|&at| script.load(at, steps * PAIR_ENTRIES));
            let routine = if splits { Routine::SplitStep } else { Routine::Step };
            script.call_advancing(routine, [0, DIGITS[0], DIGITS[1]], steps);
        }
        if splits {
            script.call(Routine::Join, [0; 3]);
        }
        script.call(Routine::Normalise, [0; 3]);
        script.store(P, 2);
        script
    }

    /// B₁ and B₂.
    fn recode<S: PrimeLimbs<BigInt = BigInt<4>>>(self, scalar: Secret<S>) -> [[u64; 4]; 2] {
        let two = S::from(2u8);
        let offset =
            (two.pow([self.steps.into()]) - S::ONE) * (S::ONE + S::from(self.eigenvalue.unwrap_or(0)));
        let whole = ((scalar + Secret(offset)) * Secret(S::ONE / two)).integer().0;
        let Some(divisor) = self.eigenvalue else { return [whole, [0; 4]] };
        let (mut quotient, mut remainder) = (0u128, 0u128);
        for index in (0..256).rev() {
            let overflows = remainder >> 127 == 1;
            remainder = remainder << 1 | u128::from(bit(&whole, index));
            let fits = black_box(u128::from(overflows | (remainder >= divisor)));
            (quotient, remainder) =
                (quotient << 1 | fits, remainder.wrapping_sub(divisor & fits.wrapping_neg()));
        }
        [remainder, quotient].map(|part| [part as u64, (part >> 64) as u64, 0, 0])
    }
}

fn bit(limbs: &[u64; 4], index: u32) -> bool {
    limbs[index as usize / 64] >> (index % 64) & 1 == 1
}

fn with_sign<F: BaseField>(is_positive: bool, value: F) -> F {
    entries::from_parts(
        entries::parts(value).map(|part| Secret::select(is_positive, Secret(part), -Secret(part)).0),
    )
}

/// A group, with its coordinates in `F`.
struct Constants<F> {
    shape: Shape,
    law: F,
    beta: F,
    neutral: [F; 3],
}

pub struct Multiplier<'a, M> {
    pub machine: &'a mut M,
    pub countermeasures: Countermeasures,
}

impl<M: Machine> Multiplier<'_, M> {
    /// In G1 or G2 of `E`.
    pub fn mul<E: PairingCurve, G: Group>(
        &mut self,
        point: &Point<G>,
        scalar: &G::ScalarField,
    ) -> Result<Point<G>, M::Error> {
        let (shape, generator) = (Shape::of::<E>(), Point::<G>::generator());
        let image = |eigenvalue| (generator * G::ScalarField::from(eigenvalue)).into_affine();
        let beta =
            shape.eigenvalue.map_or(AdditiveGroup::ZERO, |eigenvalue| image(eigenvalue).x / generator.x);
        let neutral = [0u8, 1, 0].map(G::BaseField::from);
        let group = Constants { shape, law: G::COEFF_B.double() + G::COEFF_B, beta, neutral };
        let base = if point.is_zero() { neutral } else { [point.x, point.y, Field::ONE] };
        self.ladder(&group, base, Secret(*scalar)).map(|[x, y]| Point::<G>::new_unchecked(x, y))
    }

    pub fn mul_jubjub(
        &mut self,
        point: &jubjub::Point,
        scalar: &jubjub::Scalar,
    ) -> Result<jubjub::Point, M::Error> {
        let (law, neutral) = (<jubjub::Config as TECurveConfig>::COEFF_D, [1u8, 0, 1].map(Into::into));
        let group = Constants { shape: Shape::JUBJUB, law, beta: AdditiveGroup::ZERO, neutral };
        let product = self.ladder(&group, [point.y, point.x, Field::ONE], Secret(*scalar));
        product.map(|[y, x]| jubjub::Point::new_unchecked(x, y))
    }

    fn factor<F: Field>(&self) -> F {
        if self.countermeasures.randomises_coordinates { F::rand(&mut thread_rng()) } else { F::ONE }
    }

    fn ladder<F: BaseField, S: PrimeLimbs<BigInt = BigInt<4>>>(
        &mut self,
        group: &Constants<F>,
        base: [F; 3],
        scalar: Secret<S>,
    ) -> Result<[F; 2], M::Error> {
        let (shape, mask) = (group.shape, Secret(<S as UniformRand>::rand(&mut thread_rng())));
        let shares = Zeroizing::new(match self.countermeasures.splits_scalars {
            true => vec![shape.recode(mask), shape.recode(scalar - mask)],
            false => vec![shape.recode(scalar)],
        });
        let mut inputs =
            Zeroizing::new(Vec::with_capacity((TABLE[0] + 2 * PAIR_ENTRIES * shape.steps) as usize));
        inputs.extend([group.law, radix(), group.beta, self.factor()]);
        let factors: [F; 4] = from_fn(|_| self.factor());
        inputs.extend((0..4).map(|own| (1..4).map(|other| factors[(own + other) % 4]).product::<F>()));
        inputs.extend([base, group.neutral, group.neutral, group.neutral].as_flattened());
        let mut top = shape.steps;
        for steps in shape.rounds() {
            for share in shares.iter() {
                for index in (top - steps..top).rev() {
                    let (rho, [s, t]) = (self.factor::<F>(), share.each_ref().map(|part| bit(part, index)));
                    let signs = [true, s == t, s, t].into_iter().zip(factors);
                    inputs.extend(signs.map(|(is_positive, factor)| with_sign(is_positive, rho * factor)));
                }
            }
            top -= steps;
        }
        let outputs = Zeroizing::new(self.machine.run(&shape.script(self.countermeasures), &inputs)?);
        Ok([outputs[0], outputs[1]])
    }
}
