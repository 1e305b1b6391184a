//! Runs a program's steps in turn. A buffer's last user works on it in place.

use ark_ff::Zero;
use proverd_algebra::{
    Group, PairingCurve, Point, lanes::Isa, mul_each_short_vartime, mul_each_vartime,
    pairing::final_exponentiation, with_curve,
};
use proverd_engine::{BufferId, Cancelled, Data, Direction, Kind, Op, Program, Step};

use crate::{
    bit_reversal::bit_reversed,
    context::Context,
    msm, ntt,
    pairing::{self, PairList},
    secret,
    vector::{self, Arithmetic},
};

/// Runs a program to its end, and returns its outputs.
pub(crate) fn run(context: &Context, program: Program) -> Result<Vec<Data>, Cancelled> {
    let curve = program.curve();
    let (steps, outputs) = program.into_parts();
    with_curve!(curve, E => Interpreter::new(context, &steps, &outputs).run::<E>(steps, &outputs))
}

/// The order of a buffer's elements. An inverse NTT leaves coefficients in bit-reversed order and a forward one takes
/// them so. They are put in order only for a step that needs it, so a quotient polynomial never is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Natural,
    BitReversed,
}

struct Interpreter<'a> {
    context: &'a Context,
    /// The result of each step so far, until its last use.
    buffers: Vec<Option<(Data, Order)>>,
    /// For each buffer, how many steps and outputs are still to read it.
    uses_left: Vec<usize>,
}

impl<'a> Interpreter<'a> {
    fn new(context: &'a Context, steps: &[Step], outputs: &[BufferId]) -> Self {
        let mut uses_left = vec![0; steps.len()];
        for id in steps.iter().flat_map(|step| step.op.operands()).chain(outputs.iter().copied()) {
            uses_left[id] += 1;
        }
        Self { context, buffers: Vec::new(), uses_left }
    }

    fn run<E: PairingCurve>(
        mut self,
        steps: Vec<Step>,
        outputs: &[BufferId],
    ) -> Result<Vec<Data>, Cancelled> {
        for step in steps {
            self.context.cancel.check()?;
            let buffer = self.step::<E>(step)?;
            self.buffers.push(Some(buffer));
        }
        outputs.iter().map(|&id| self.take_in_order::<E>(id, Order::Natural)).collect()
    }

    /// A buffer for one of its uses. The last use gets the buffer itself, and the others share it.
    fn take(&mut self, id: BufferId) -> (Data, Order) {
        self.uses_left[id] -= 1;
        let buffer = if self.uses_left[id] == 0 { self.buffers[id].take() } else { self.buffers[id].clone() };
        buffer.expect("a buffer lives until its last use")
    }

    /// As [`Self::take`], reordered if it is not in the wanted order.
    fn take_in_order<E: PairingCurve>(&mut self, id: BufferId, wanted: Order) -> Result<Data, Cancelled> {
        let (data, order) = self.take(id);
        if order == wanted {
            return Ok(data);
        }
        Ok(Data::new(bit_reversed::<E::Fr>(self.context, data.values())?))
    }

    fn step<E: PairingCurve>(&mut self, step: Step) -> Result<(Data, Order), Cancelled> {
        let context = self.context;
        let mut natural = |id| self.take_in_order::<E>(id, Order::Natural);
        let data = match step.op {
            Op::Input(data) => data,
            Op::Ntt { values, domain, direction } => {
                let (from, to) = match direction {
                    Direction::Forward => (Order::BitReversed, Order::Natural),
                    Direction::Inverse => (Order::Natural, Order::BitReversed),
                };
                let mut values = self.take_in_order::<E>(values, from)?.into_values::<E::Fr>();
                ntt::transform(context, &mut values, &self.take(domain).0, direction)?;
                return Ok((Data::new(values), to));
            }
            Op::Add(a, b) => return self.element_wise::<E>(a, b, Arithmetic::Add),
            Op::Sub(a, b) => return self.element_wise::<E>(a, b, Arithmetic::Sub),
            Op::Mul(a, b) => return self.element_wise::<E>(a, b, Arithmetic::Mul),
            Op::Scale { values, factor } => {
                let (values, order) = self.take(values);
                let (factor, _) = self.take(factor);
                let mut values = values.into_values::<E::Fr>();
                vector::apply(context, Arithmetic::Scale, &mut values, factor.values())?;
                return Ok((Data::new(values), order));
            }
            Op::Window { values, start } => {
                let values = natural(values)?;
                let kept = values.values::<E::Fr>()[start..].iter().copied();
                Data::new(kept.chain(std::iter::repeat(E::Fr::zero())).take(step.len).collect())
            }
            Op::RotateLeft { values, by } => {
                let mut values = natural(values)?.into_values::<E::Fr>();
                values.rotate_left(by);
                Data::new(values)
            }
            Op::Msm { bases, scalars } => {
                let bases = natural(bases)?;
                let scalars = natural(scalars)?;
                if step.kind == Kind::G1 {
                    Data::new(vec![msm::sum::<E::G1>(context, bases.values(), scalars.values())?])
                } else {
                    Data::new(vec![msm::sum::<E::G2>(context, bases.values(), scalars.values())?])
                }
            }
            Op::ScalarMul { points, scalars } => {
                let points = natural(points)?;
                let scalars = natural(scalars)?;
                if step.kind == Kind::G1 {
                    // A batch weighs points of G1. Those of G2 are too rare to be worth a kernel in lanes.
                    scalar_mul::<E::G1>(context, points.values(), scalars.values(), mul_each_short_vartime)?
                } else {
                    scalar_mul::<E::G2>(context, points.values(), scalars.values(), mul_each_vartime)?
                }
            }
            Op::MillerLoop(operands) => {
                let mut lists = Vec::with_capacity(operands.len());
                for pairs in &operands {
                    let g1 = natural(pairs.g1)?;
                    let g2 = natural(pairs.g2)?;
                    lists.push(PairList { g1, g2, is_prepared: pairs.is_prepared });
                }
                Data::new(vec![pairing::product::<E>(context, &lists)?])
            }
            Op::Product(factors) => {
                let factors = factors.into_iter().map(natural).collect::<Result<Vec<_>, _>>()?;
                Data::new(vec![factors.iter().flat_map(Data::values::<E::Fq12>).product::<E::Fq12>()])
            }
            Op::FinalExponentiation(values) => {
                let power = |value| final_exponentiation::<E>(context.isa, value);
                Data::new(context.cores.map(&context.cancel, natural(values)?.values(), power)?)
            }
            Op::SecretMul { points, scalars } => {
                secret::mul::<E>(context, step.kind, &natural(points)?, &natural(scalars)?)?
            }
            Op::SecretPairing { g1, g2 } => secret::pairing(context, &natural(g1)?, &natural(g2)?)?,
            Op::MapToG1(elements) => {
                let elements = elements.into_iter().map(natural).collect::<Result<Vec<_>, _>>()?;
                secret::map_to_g1(context, &elements)?
            }
        };
        Ok((data, Order::Natural))
    }

    /// a ∘ b, in whichever order `a` is.
    fn element_wise<E: PairingCurve>(
        &mut self,
        a: BufferId,
        b: BufferId,
        op: Arithmetic,
    ) -> Result<(Data, Order), Cancelled> {
        let (a, order) = self.take(a);
        let b = self.take_in_order::<E>(b, order)?;
        let mut a = a.into_values::<E::Fr>();
        vector::apply(self.context, op, &mut a, b.values())?;
        Ok((Data::new(a), order))
    }
}

/// Each point times its public scalar.
fn scalar_mul<G: Group>(
    context: &Context,
    points: &[Point<G>],
    scalars: &[G::ScalarField],
    mul_each: impl Fn(Isa, &[Point<G>], &[G::ScalarField]) -> Vec<Point<G>> + Sync,
) -> Result<Data, Cancelled> {
    const POINTS_PER_TASK: usize = 32;
    let tasks = points.chunks(POINTS_PER_TASK).zip(scalars.chunks(POINTS_PER_TASK));
    let multiply = |(points, scalars)| mul_each(context.isa, points, scalars);
    let products = context.cores.map(&context.cancel, tasks, multiply)?;
    Ok(Data::new(products.concat()))
}
