//! Runs microcode cycle by cycle on arkworks's fields. It stops at a hazard, where the RTL would compute nonsense.

use std::collections::BTreeMap;

use ark_ff::{AdditiveGroup, Field};
use proverd_algebra::{G1, G2, PairingCurve, PrimeLimbs};

use super::{
    Microcode, Settings, constants, entries,
    formulas::from_parts,
    graph::Entry,
    plan::{self, Call},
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

pub struct Interpreter<'a, E: PairingCurve> {
    microcode: &'a Microcode,
    /// The global bank is under [`Space::Constant`], which starts at its first entry.
    stored: BTreeMap<Entry, E::Fq2>,
    pub cycles: u64,
}

fn compute<E: PairingCurve>(operation: Operation, left: E::Fq2, right: E::Fq2) -> E::Fq2 {
    let [[real, imaginary], [divisor, _]] = [left, right].map(entries::parts::<E>);
    match operation {
        Operation::Copy => left,
        Operation::Add => left + right,
        Operation::Subtract => left - right,
        Operation::Negate => -left,
        Operation::Conjugate => from_parts::<E>([real, -imaginary]),
        Operation::Rotate => from_parts::<E>([-imaginary, real]),
        Operation::Multiply => left * right,
        Operation::Divide => from_parts::<E>([
            real * divisor.inverse().unwrap_or_default() * E::Fq::montgomery_unit(),
            E::Fq::ZERO,
        ]),
    }
}

impl<'a, E: PairingCurve> Interpreter<'a, E> {
    pub fn new(microcode: &'a Microcode) -> Self {
        let mut interpreter = Self { microcode, stored: BTreeMap::new(), cycles: 0 };
        interpreter.load(0, constants::<E>());
        interpreter
    }

    pub fn load(&mut self, first: u32, values: impl IntoIterator<Item = E::Fq2>) {
        self.stored.extend((first..).map(|index| (Space::Constant, index)).zip(values));
    }

    pub fn accumulator(&self) -> Result<E::Fq12, Hazard> {
        let read = |offset| self.stored.get(&(Space::Constant, plan::ACCUMULATOR + offset)).copied();
        let values: Option<Vec<_>> = (0..plan::FP12_ENTRIES).map(read).collect();
        values.map(|values| entries::to_fq12::<E>(&values)).ok_or(Hazard::Unwritten)
    }

    pub fn run(&mut self, calls: &[Call]) -> Result<(), Hazard> {
        for call in calls {
            for turn in 0..call.times {
                let ([result, first, second], moved) =
                    (call.arguments, u32::from(call.advances) * turn * PAIR_ENTRIES);
                self.routine(
                    self.microcode.instructions(call.routine),
                    [result, first + moved, second + moved],
                )?;
            }
        }
        Ok(())
    }

    /// No point may be at infinity.
    pub fn pairing(&mut self, pairs: &[(G1<E>, G2<E>)]) -> Result<E::Fq12, Hazard> {
        self.run(&[plan::RESET])?;
        for group in pairs.chunks(plan::PAIRS_AT_ONCE as usize) {
            self.load(plan::PAIRS, group.iter().flat_map(entries::of_pair::<E>));
            self.run(&plan::miller_loop::<E>(group.len() as u32))?;
        }
        self.run(&plan::final_exponentiation::<E>())?;
        self.accumulator()
    }

    pub fn routine(&mut self, code: &[Micro], [result, first, second]: [u32; 3]) -> Result<(), Hazard> {
        let resolve = |space, index| match space {
            Space::Result => (Space::Constant, result + index),
            Space::First => (Space::Constant, first + index),
            Space::Second => (Space::Constant, second + index),
            other => (other, index),
        };
        let settings: &Settings = &self.microcode.settings;
        let (mut flying, mut cycle) = (Vec::<InFlight<E::Fq2>>::new(), 0);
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
                value: compute::<E>(micro.operation, read(left)?, read(right)?),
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
