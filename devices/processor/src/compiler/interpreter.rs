//! Runs microcode cycle by cycle on arkworks's fields. It stops at a hazard, where the RTL would compute nonsense.

use std::collections::BTreeMap;

use ark_ff::Field;
use proverd_algebra::{BaseField, G1, G2, PairingCurve, PrimeLimbs};

use super::{
    entries::{self, from_parts},
    error::Hazard,
    formulas::constants,
    graph::Entry,
    microcode::Microcode,
    plan::{self, Call},
    script::{Action, Machine, Script},
    settings::Settings,
};
use crate::isa::{Micro, Operation, PAIR_ENTRIES, Space, Unit};

/// A result that has been issued, and that no bank has yet.
struct InFlight<F> {
    unit: Unit,
    /// The cycle whose instruction could have it forwarded first. It is written at the end of the next.
    ready: u32,
    place: Entry,
    value: F,
}

/// A model of the pairing engine that computes in `F`.
pub struct Interpreter<F> {
    settings: Settings,
    /// The contents of the banks. The global one is under [`Space::Constant`], which starts at its first entry.
    stored: BTreeMap<Entry, F>,
    /// The cycles of all the routines that have run.
    pub cycles: u64,
}

/// A [`Machine`] that runs each script in a new interpreter.
pub struct Interpreted;

impl Machine for Interpreted {
    type Error = Hazard;

    fn run<R: Copy + Eq, F: BaseField>(
        &mut self,
        script: &Script<R>,
        inputs: &[F],
    ) -> Result<Vec<F>, Hazard> {
        let mut interpreter = Interpreter::new(script.microcode.settings);
        let mut inputs = inputs.iter().copied();
        let mut outputs = Vec::new();
        for action in &script.actions {
            match *action {
                Action::Load { index, count } => {
                    interpreter.load(index, inputs.by_ref().take(count as usize));
                }
                Action::Call(call) => interpreter.run(script.microcode, &[call])?,
                Action::Store { index, count } => outputs.extend(interpreter.read(index, count)?),
            }
        }
        Ok(outputs)
    }
}

fn compute<F: BaseField>(operation: Operation, left: F, right: F) -> F {
    let [real, imaginary] = entries::parts(left);
    match operation {
        Operation::Copy => left,
        Operation::Add => left + right,
        Operation::Subtract => left - right,
        Operation::Negate => -left,
        Operation::Conjugate => from_parts([real, -imaginary]),
        Operation::Rotate => from_parts([-imaginary, real]),
        Operation::Multiply => left * right,
        Operation::Divide => {
            let [divisor, _] = entries::parts(right);
            let quotient = real * divisor.inverse().unwrap_or_default();
            // The divider takes Montgomery forms for plain integers, so its quotient lacks a factor R.
            F::from_base_prime_field(quotient * F::BasePrimeField::montgomery_unit())
        }
    }
}

impl<F: BaseField> Interpreter<F> {
    /// Makes an engine with this pipeline and empty banks.
    pub fn new(settings: Settings) -> Self {
        Self { settings, stored: BTreeMap::new(), cycles: 0 }
    }

    /// Puts values in the global bank, from the entry `first` on.
    pub fn load(&mut self, first: u32, values: impl IntoIterator<Item = F>) {
        self.stored.extend((first..).map(|index| (Space::Constant, index)).zip(values));
    }

    fn read(&self, first: u32, count: u32) -> Result<Vec<F>, Hazard> {
        let read = |index| self.stored.get(&(Space::Constant, index)).copied().ok_or(Hazard::Unwritten);
        (first..first + count).map(read).collect()
    }

    /// The value at [`plan::ACCUMULATOR`], where every plan leaves its result.
    pub fn accumulator<E: PairingCurve<Fq2 = F>>(&self) -> Result<E::Fq12, Hazard> {
        let coefficients = self.read(plan::ACCUMULATOR, plan::FP12_ENTRIES)?;
        Ok(entries::to_fq12::<E>(&coefficients))
    }

    /// Runs calls in order, as an L1 program would.
    pub fn run<R: Copy + Eq>(&mut self, microcode: &Microcode<R>, calls: &[Call<R>]) -> Result<(), Hazard> {
        for call in calls {
            for turn in 0..call.times {
                let [result, first, second] = call.arguments;
                let moved = if call.advances { turn * PAIR_ENTRIES } else { 0 };
                self.routine(microcode.instructions(call.routine), [result, first + moved, second + moved])?;
            }
        }
        Ok(())
    }

    /// Computes the product of the pairings of these pairs. No point may be at infinity.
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

    /// Runs a routine's instructions once, with these arguments.
    pub fn routine(&mut self, code: &[Micro], [result, first, second]: [u32; 3]) -> Result<(), Hazard> {
        let resolve = |space, index| match space {
            Space::Result => (Space::Constant, result + index),
            Space::First => (Space::Constant, first + index),
            Space::Second => (Space::Constant, second + index),
            other => (other, index),
        };
        // Only the global bank lasts from one routine to the next.
        self.stored.retain(|&(space, _), _| space == Space::Constant);
        let mut in_flight = Vec::<InFlight<F>>::new();
        let mut cycle = 0;
        for micro in code {
            let left = self.operand(resolve(micro.left_space, micro.left), &in_flight, cycle)?;
            let right = self.operand(resolve(micro.right_space, micro.right), &in_flight, cycle)?;
            let issued = InFlight {
                unit: micro.operation.unit(),
                ready: cycle + self.settings.latency(micro.operation),
                place: resolve(micro.result_space, micro.result),
                value: compute(micro.operation, left, right),
            };
            check_conflicts(&issued, &in_flight, cycle)?;
            in_flight.push(issued);
            in_flight.sort_by_key(|pending| pending.ready);

            cycle += 1 + micro.pause;
            for landed in in_flight.extract_if(.., |pending| pending.ready + 1 < cycle) {
                self.stored.insert(landed.place, landed.value);
            }
        }
        self.cycles += u64::from(cycle);
        if !in_flight.is_empty() {
            return Err(Hazard::EndsEarly);
        }
        Ok(())
    }

    /// The value that an instruction which is issued in this cycle finds in a bank or on a bypass.
    fn operand(&self, entry: Entry, in_flight: &[InFlight<F>], cycle: u32) -> Result<F, Hazard> {
        let (Space::Bypass, tap) = entry else {
            return self.stored.get(&entry).copied().ok_or(Hazard::Unwritten);
        };
        if self.settings.forwards {
            for pending in in_flight {
                let is_late = pending.ready < cycle;
                if pending.ready <= cycle && pending.unit.tap(is_late) == tap {
                    return Ok(pending.value);
                }
            }
        }
        Err(Hazard::NothingToForward)
    }
}

/// Checks that an instruction which is issued in this cycle has its bank's write port, and the divider, to itself.
fn check_conflicts<F>(issued: &InFlight<F>, in_flight: &[InFlight<F>], cycle: u32) -> Result<(), Hazard> {
    let (space, _) = issued.place;
    let lands_together = |other: &InFlight<F>| other.ready == issued.ready && other.place.0 == space;
    if space != Space::Bypass && in_flight.iter().any(lands_together) {
        return Err(Hazard::WriteConflict);
    }
    let is_dividing = |other: &InFlight<F>| other.unit == Unit::Divider && other.ready > cycle;
    if issued.unit == Unit::Divider && in_flight.iter().any(is_dividing) {
        return Err(Hazard::DividerBusy);
    }
    Ok(())
}
