//! Runs microcode cycle by cycle on arkworks's fields. It stops at a hazard, where the RTL would compute nonsense.

use std::collections::BTreeMap;

use ark_ff::Field;
use proverd_algebra::{BaseField, G1, G2, PairingCurve, PrimeLimbs};

use super::{
    Microcode, Settings, constants,
    entries::{self, from_parts},
    graph::Entry,
    plan::{self, Call},
    script::{Action, Machine, Script},
};
use crate::isa::{Micro, Operation, PAIR_ENTRIES, Space, Unit};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Hazard {
    #[error("an operand is read before it is written")]
    Unwritten,
    #[error("an operand is forwarded from a unit that has no result then")]
    NothingToForward,
    #[error("two results land in one bank together")]
    WriteConflict,
    #[error("the divider is still busy")]
    DividerBusy,
    #[error("the routine ends before its results have landed")]
    EndsEarly,
}

struct InFlight<F> {
    unit: Unit,
    /// The cycle whose instruction could have it forwarded first. It is written at the end of the next.
    ready: u32,
    place: Entry,
    value: F,
}

pub struct Interpreter<F> {
    settings: Settings,
    /// The global bank is under [`Space::Constant`], which starts at its first entry.
    stored: BTreeMap<Entry, F>,
    pub cycles: u64,
}

/// Runs each script in a new interpreter.
pub struct Interpreted;

impl Machine for Interpreted {
    type Error = Hazard;

    fn run<R: Copy + Eq, F: BaseField>(
        &mut self,
        script: &Script<R>,
        inputs: &[F],
    ) -> Result<Vec<F>, Hazard> {
        let mut interpreter = Interpreter::new(script.microcode.settings);
        let (mut inputs, mut outputs) = (inputs.iter().copied(), Vec::new());
        for action in &script.actions {
            match *action {
                Action::Load { index, count } => {
                    interpreter.load(index, inputs.by_ref().take(count as usize))
                }
                Action::Call(call) => interpreter.run(script.microcode, &[call])?,
                Action::Store { index, count } => outputs.extend(interpreter.read(index, count)?),
            }
        }
        Ok(outputs)
    }
}

fn compute<F: BaseField>(operation: Operation, left: F, right: F) -> F {
    let [[real, imaginary], [divisor, _]] = [left, right].map(entries::parts);
    match operation {
        Operation::Copy => left,
        Operation::Add => left + right,
        Operation::Subtract => left - right,
        Operation::Negate => -left,
        Operation::Conjugate => from_parts([real, -imaginary]),
        Operation::Rotate => from_parts([-imaginary, real]),
        Operation::Multiply => left * right,
        Operation::Divide => F::from_base_prime_field(
            real * divisor.inverse().unwrap_or_default() * F::BasePrimeField::montgomery_unit(),
        ),
    }
}

impl<F: BaseField> Interpreter<F> {
    pub fn new(settings: Settings) -> Self {
        Self { settings, stored: BTreeMap::new(), cycles: 0 }
    }

    pub fn load(&mut self, first: u32, values: impl IntoIterator<Item = F>) {
        self.stored.extend((first..).map(|index| (Space::Constant, index)).zip(values));
    }

    fn read(&self, first: u32, count: u32) -> Result<Vec<F>, Hazard> {
        let read = |index| self.stored.get(&(Space::Constant, index)).copied().ok_or(Hazard::Unwritten);
        (first..first + count).map(read).collect()
    }

    pub fn accumulator<E: PairingCurve<Fq2 = F>>(&self) -> Result<E::Fq12, Hazard> {
        self.read(plan::ACCUMULATOR, plan::FP12_ENTRIES).map(|values| entries::to_fq12::<E>(&values))
    }

    pub fn run<R: Copy + Eq>(&mut self, microcode: &Microcode<R>, calls: &[Call<R>]) -> Result<(), Hazard> {
        for call in calls {
            for turn in 0..call.times {
                let ([result, first, second], moved) =
                    (call.arguments, u32::from(call.advances) * turn * PAIR_ENTRIES);
                self.routine(microcode.instructions(call.routine), [result, first + moved, second + moved])?;
            }
        }
        Ok(())
    }

    /// No point may be at infinity.
    pub fn pairing<E: PairingCurve<Fq2 = F>>(
        &mut self,
        microcode: &Microcode,
        pairs: &[(G1<E>, G2<E>)],
    ) -> Result<E::Fq12, Hazard> {
        self.load(0, constants::<E>());
        self.run(microcode, &[plan::RESET])?;
        for group in pairs.chunks(plan::PAIRS_AT_ONCE as usize) {
            self.load(plan::PAIRS, group.iter().flat_map(entries::of_pair::<E>));
            self.run(microcode, &plan::miller_loop::<E>(group.len() as u32))?;
        }
        self.run(microcode, &plan::final_exponentiation::<E>())?;
        self.accumulator::<E>()
    }

    pub fn routine(&mut self, code: &[Micro], [result, first, second]: [u32; 3]) -> Result<(), Hazard> {
        let resolve = |space, index| match space {
            Space::Result => (Space::Constant, result + index),
            Space::First => (Space::Constant, first + index),
            Space::Second => (Space::Constant, second + index),
            other => (other, index),
        };
        let settings = self.settings;
        let (mut flying, mut cycle) = (Vec::<InFlight<F>>::new(), 0);
        self.stored.retain(|&(space, _), _| space == Space::Constant);
        for micro in code {
            let read = |entry: Entry| match entry {
                (Space::Bypass, tap) => {
                    let is_there =
                        |each: &&InFlight<_>| each.ready <= cycle && each.unit.tap(each.ready < cycle) == tap;
                    let found = flying.iter().find(is_there).filter(|_| settings.forwards);
                    found.map(|each| each.value).ok_or(Hazard::NothingToForward)
                }
                _ => self.stored.get(&entry).copied().ok_or(Hazard::Unwritten),
            };
            let (left, right) =
                (resolve(micro.left_space, micro.left), resolve(micro.right_space, micro.right));
            let new = InFlight {
                unit: micro.operation.unit(),
                ready: cycle + settings.latency(micro.operation),
                place: resolve(micro.result_space, micro.result),
                value: compute(micro.operation, read(left)?, read(right)?),
            };
            if flying.iter().any(|each| {
                each.ready == new.ready && each.place.0 == new.place.0 && new.place.0 != Space::Bypass
            }) {
                return Err(Hazard::WriteConflict);
            } else if new.unit == Unit::Divider
                && flying.iter().any(|each| each.unit == new.unit && each.ready > cycle)
            {
                return Err(Hazard::DividerBusy);
            }
            flying.push(new);
            flying.sort_by_key(|each| each.ready);
            cycle += 1 + micro.pause;
            let landed = flying.extract_if(.., |each| each.ready + 1 < cycle);
            self.stored.extend(landed.map(|each| (each.place, each.value)));
        }
        self.cycles += u64::from(cycle);
        if flying.is_empty() { Ok(()) } else { Err(Hazard::EndsEarly) }
    }
}
