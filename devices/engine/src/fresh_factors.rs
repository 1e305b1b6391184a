//! Making a device's products of pairings show that they were computed just now.
//!
//! A product of 1 means "valid", and nothing checks it. So a device that is stuck, or that leaves an earlier result in a
//! buffer, could pass a false proof. Before a program leaves the host, each Miller loop gets one more pair (k·G, H) for a
//! fresh k, and e(G, H)ᵏ is divided out of what comes back. Any earlier result then becomes a random value.
//!
//! A sum that goes into a pair could be stale too. It gets the term k·G, which a second pair takes away again.
//!
//! This is no defence against a device that lies on purpose, since it sees the pairs.

use std::sync::OnceLock;

use ark_ec::{AffineRepr, CurveGroup, pairing::Pairing};
use ark_ff::{Field, One};
use proverd_algebra::{Curve, G1, G2, Group, PairingCurve, Point, with_curve};
use rand::Rng;

use crate::{
    data::{Data, Kind},
    program::{BufferId, Op, Pairs, Program, Step},
};

/// What the values of a buffer have gained.
#[derive(Clone, Copy, Default)]
struct Factor {
    /// The power of the Miller value of (G, H).
    of_miller_value: u128,
    /// The power of e(G, H).
    of_pairing: u128,
}

/// The factors that [`Program::with_fresh_factors`] has put into each output.
pub struct FreshFactors {
    curve: Curve,
    of_outputs: Vec<Factor>,
}

impl Program {
    /// The same program with fresh factors in its products of pairings, or `None` if it has no Miller loop.
    pub fn with_fresh_factors(&self) -> Option<(Program, FreshFactors)> {
        if !self.steps.iter().any(|step| matches!(step.op, Op::MillerLoop(_))) {
            return None;
        }
        let factors = self.factors()?;
        let mut rewriter = Rewriter { old: self, steps: Vec::new(), new_ids: Vec::new() };
        for (id, factor) in factors.iter().enumerate() {
            with_curve!(self.curve, E => rewriter.copy_step::<E>(id, factor));
        }
        let outputs = self.outputs.iter().map(|&id| rewriter.new_ids[id]).collect();
        let of_outputs = self.outputs.iter().map(|&id| factors[id]).collect();
        Some((
            Self { steps: rewriter.steps, outputs, ..*self },
            FreshFactors { curve: self.curve, of_outputs },
        ))
    }

    /// Draws a factor for each Miller loop, and follows it through the steps. `None` if a value is exponentiated twice.
    fn factors(&self) -> Option<Vec<Factor>> {
        let mut factors: Vec<Factor> = Vec::new();
        for step in &self.steps {
            let mut factor = Factor::default();
            match &step.op {
                Op::MillerLoop(_) => factor.of_miller_value = fresh_multiplier().into(),
                Op::Product(operands) => {
                    for &operand in operands {
                        factor.of_miller_value += factors[operand].of_miller_value;
                        factor.of_pairing += factors[operand].of_pairing;
                    }
                }
                &Op::FinalExponentiation(operand) if factors[operand].of_pairing == 0 => {
                    factor.of_pairing = factors[operand].of_miller_value;
                }
                Op::FinalExponentiation(_) => return None,
                _ => {}
            }
            factors.push(factor);
        }
        Some(factors)
    }

    /// Whether one step reads the buffer, once, and it is no output.
    fn is_read_once(&self, buffer: BufferId) -> bool {
        let operands = self.steps.iter().flat_map(|step| step.op.operands());
        operands.chain(self.outputs.iter().copied()).filter(|&id| id == buffer).count() == 1
    }

    fn is_input(&self, buffer: BufferId) -> bool {
        matches!(self.steps[buffer].op, Op::Input(_))
    }
}

/// A stale result passes only if it was made with the same one.
fn fresh_multiplier() -> u64 {
    rand::thread_rng().gen_range(1..=u64::MAX)
}

fn multiple_of_generator<G: Group>(multiplier: u64) -> Point<G> {
    Point::<G>::generator().mul_bigint([multiplier]).into_affine()
}

/// Copies the steps of a program, and adds the inputs of the factors among them.
struct Rewriter<'a> {
    old: &'a Program,
    steps: Vec<Step>,
    /// The new id of each step that has been copied.
    new_ids: Vec<BufferId>,
}

impl Rewriter<'_> {
    fn copy_step<E: PairingCurve>(&mut self, id: BufferId, factor: &Factor) {
        let old = self.old;
        let mut step = old.steps[id].clone();
        step.op.for_each_operand(|operand| *operand = self.new_ids[*operand]);
        if let (Op::MillerLoop(lists), Op::MillerLoop(old_lists)) = (&mut step.op, &old.steps[id].op) {
            lists.extend(old_lists.iter().filter_map(|pairs| self.freshen_sum_in::<E>(pairs)));
            let g1 = self.push_point(Kind::G1, multiple_of_generator::<E::G1>(factor.of_miller_value as u64));
            let g2 = self.push_point(Kind::G2, G2::<E>::generator());
            lists.push(Pairs { g1, g2, is_prepared: false });
        }
        self.new_ids.push(self.steps.len());
        self.steps.push(step);
    }

    fn push_point<G: Group>(&mut self, kind: Kind, point: Point<G>) -> BufferId {
        self.steps.push(Step { op: Op::Input(Data::new(vec![point])), kind, len: 1, is_resident: false });
        self.steps.len() - 1
    }

    /// If one side of an old pair is a sum and the other an input, adds a term to the sum. Returns the pair that takes
    /// it away.
    fn freshen_sum_in<E: PairingCurve>(&mut self, pairs: &Pairs) -> Option<Pairs> {
        let g1 = self.new_ids[pairs.g1];
        let g2 = self.new_ids[pairs.g2];
        if self.old.is_input(pairs.g2) {
            Some(Pairs { g1: self.add_fresh_term::<E::G1>(pairs.g1)?, g2, ..*pairs })
        } else if self.old.is_input(pairs.g1) {
            Some(Pairs { g1, g2: self.add_fresh_term::<E::G2>(pairs.g2)?, is_prepared: false })
        } else {
            None
        }
    }

    /// Adds k·G to an old MSM, if nothing else sees the change. Returns a new input with −k·G.
    fn add_fresh_term<G: Group>(&mut self, sum: BufferId) -> Option<BufferId> {
        let old = self.old;
        let Op::Msm { bases, scalars } = old.steps[sum].op else { return None };
        let is_own_input = |id| old.is_input(id) && old.is_read_once(id);
        if !(old.is_read_once(sum) && is_own_input(bases) && is_own_input(scalars)) {
            return None;
        }
        let multiplier = fresh_multiplier();
        self.append(bases, Point::<G>::generator());
        self.append(scalars, G::ScalarField::from(multiplier));
        Some(self.push_point(old.steps[sum].kind, -multiple_of_generator::<G>(multiplier)))
    }

    /// Lengthens the copy of an old input.
    fn append<T: Clone + Send + Sync + 'static>(&mut self, input: BufferId, value: T) {
        let step = &mut self.steps[self.new_ids[input]];
        let Op::Input(data) = &step.op else { unreachable!("the caller has seen that it is an input") };
        step.op = Op::Input(Data::new([data.values(), &[value]].concat()));
        step.len += 1;
        step.is_resident = false;
    }
}

/// The inverses of the Miller value of (G, H), and of e(G, H).
fn inverse_bases<E: PairingCurve>() -> &'static [E::Fq12] {
    static OF_EACH_CURVE: [OnceLock<Data>; Curve::ALL.len()] = [const { OnceLock::new() }; _];
    let compute = || {
        let miller_value = E::Ark::miller_loop(-G1::<E>::generator(), G2::<E>::generator());
        let pairing = E::Ark::final_exponentiation(miller_value).expect("a Miller value is not zero");
        Data::new(vec![miller_value.0, pairing.0])
    };
    OF_EACH_CURVE[E::CURVE as usize].get_or_init(compute).values()
}

impl Factor {
    fn inverse<E: PairingCurve>(self) -> E::Fq12 {
        let exponents = [self.of_miller_value, self.of_pairing];
        let power = |(base, exponent): (&E::Fq12, u128)| base.pow([exponent as u64, (exponent >> 64) as u64]);
        inverse_bases::<E>().iter().zip(exponents).map(power).product()
    }
}

impl FreshFactors {
    /// Turns the outputs of the program with the factors into those of the program without.
    pub fn remove_from(&self, outputs: &mut [Data]) {
        for (output, factor) in outputs.iter_mut().zip(&self.of_outputs) {
            with_curve!(self.curve, E => {
                let inverse = factor.inverse::<E>();
                if !inverse.is_one() {
                    let values = output.values::<<E as PairingCurve>::Fq12>().iter();
                    *output = Data::new(Vec::from_iter(values.map(|value| *value * inverse)));
                }
            });
        }
    }
}
