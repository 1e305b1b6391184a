//! From a step of an engine program to an L1 program.

pub mod msm;
pub mod ntt;
pub mod pairing;
mod routine;
pub mod script;
pub mod scrub;
pub mod vector;

use std::collections::BTreeMap;

use proverd_algebra::PairingCurve;
use proverd_engine::{BufferId, Data, Kind, Op, Operator, Program};

pub use self::routine::Routine;
use crate::isa::{Lanewise, Register};

pub const SCALAR_BYTES: u64 = 32;

const SOURCE: Register = Register(0);
const SECOND_SOURCE: Register = Register(1);
const TARGET: Register = Register(2);

/// How many of the cores a step keeps busy. Only an MSM is shared out.
pub fn cores_for(program: &Program, id: BufferId, cores: u32) -> u32 {
    msm::shares(program, id, cores).len().max(1) as u32
}

/// Whether a step reads the buffer where it lies in the device's memory. The others get their operands from the host.
pub fn reads_in_place(program: &Program, buffer: BufferId) -> bool {
    let mut readers = program.steps().iter().filter(|step| step.op.operands().contains(&buffer));
    readers.any(|step| step.operator().is_some_and(|operator| !uses_pairing_engine(operator)))
}

pub fn uses_pairing_engine(operator: Operator) -> bool {
    matches!(operator, Operator::Pairing | Operator::SecretMul | Operator::SecretPairing | Operator::MapToG1)
}

/// Fills a routine for each of [`cores_for`]'s cores.
///
/// `at` has each buffer's address, and `on_host` all but the computed scalars. `None` for an operator that is
/// a script, or that the processor lacks.
pub fn step<E: PairingCurve>(
    routines: &mut [Routine],
    program: &Program,
    id: BufferId,
    at: &[u64],
    scratch: u64,
    on_host: &BTreeMap<BufferId, Data>,
) -> Option<()> {
    let len_of = |buffer: BufferId| program.steps()[buffer].len as u64;
    let (step, target, len) = (&program.steps()[id], at[id], len_of(id));
    if let Op::Msm { bases, scalars } = step.op {
        let shares = msm::shares(program, id, routines.len() as u32);
        msm::lower::<E>(routines, &shares, [at[bases], at[scalars]], target, scratch);
        return Some(());
    }
    let routine = &mut routines[0];
    if step.kind == Kind::Fq12 {
        pairing::lower::<E>(routine, &step.op, on_host, target, scratch);
        return Some(());
    }
    routine.use_scalars::<E>();
    match step.op {
        Op::Add(a, b) => vector::combine(routine, Lanewise::Add, [at[a], at[b]], target, len),
        Op::Sub(a, b) => vector::combine(routine, Lanewise::Subtract, [at[a], at[b]], target, len),
        Op::Mul(a, b) => vector::combine(routine, Lanewise::Multiply, [at[a], at[b]], target, len),
        Op::Scale { values, factor } => vector::scale(routine, at[values], at[factor], target, len),
        Op::Window { values, start } => {
            let kept = len.min(len_of(values) - start as u64);
            vector::copy(routine, at[values] + start as u64 * SCALAR_BYTES, target, kept);
            vector::zero(routine, target + kept * SCALAR_BYTES, len - kept);
        }
        Op::RotateLeft { values, by } => {
            let (by, rest) = (by as u64, len - by as u64);
            vector::copy(routine, at[values] + by * SCALAR_BYTES, target, rest);
            vector::copy(routine, at[values], target + rest * SCALAR_BYTES, by);
        }
        Op::Ntt { values, domain, direction } => {
            let Op::Input(domain) = &program.steps()[domain].op else { return None };
            let &[root, shift] = domain.values::<E::Fr>() else { return None };
            ntt::Transform { log_len: len.ilog2(), root, shift, direction }
                .lower(routine, at[values], target, scratch);
        }
        _ => return None,
    }
    Some(())
}
