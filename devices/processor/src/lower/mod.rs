//! Lowering: from a step of an engine program to an L1 program.

pub mod msm;
mod ntt;
pub mod pairing;
mod program;
mod registers;
pub mod script;
pub mod scrub;
pub mod vector;

use std::collections::BTreeMap;

use proverd_algebra::PairingCurve;
use proverd_engine::{BufferId, Data, Kind, Op, Operator, Program};

pub use self::program::L1Program;
use crate::{isa::Lanewise, layout::SCALAR_BYTES, partition::msm::shares};

/// The error for a step that has no L1 program of its own: it is a script, or the processor lacks its operator.
pub struct NotLowered;

/// How many of the cores a step keeps busy. Only an MSM is shared out.
pub fn busy_cores(program: &Program, id: BufferId, cores: u32) -> u32 {
    shares(program, id, cores).len().max(1) as u32
}

/// Whether any step reads the buffer where it lies in the device's memory.
///
/// The steps on the pairing engine do not. They get their operands from the host.
pub fn is_read_in_place(program: &Program, buffer: BufferId) -> bool {
    let readers = program.steps().iter().filter(|step| step.op.operands().contains(&buffer));
    readers.filter_map(|step| step.operator()).any(|operator| !uses_pairing_engine(operator))
}

/// Whether the operator runs on the pairing engine.
pub fn uses_pairing_engine(operator: Operator) -> bool {
    matches!(operator, Operator::Pairing | Operator::SecretMul | Operator::SecretPairing | Operator::MapToG1)
}

/// Lowers a step into `per_core`, which has an empty L1 program for each of its [`busy_cores`].
///
/// `at` has the address of each buffer, and `on_host` the values of all but the computed scalars.
pub fn step<E: PairingCurve>(
    per_core: &mut [L1Program],
    program: &Program,
    id: BufferId,
    at: &[u64],
    scratch: u64,
    on_host: &BTreeMap<BufferId, Data>,
) -> Result<(), NotLowered> {
    let step = &program.steps()[id];
    let target = at[id];
    if let Op::Msm { bases, scalars } = step.op {
        let shares = shares(program, id, per_core.len() as u32);
        let addresses = msm::Addresses {
            points: at[bases],
            montgomery_scalars: Some(at[scalars]),
            plain_scalars: scratch,
            target,
        };
        msm::lower::<E>(per_core, &shares, addresses);
        return Ok(());
    }
    let l1 = &mut per_core[0];
    if step.kind == Kind::Fq12 {
        pairing::lower::<E>(l1, &step.op, on_host, target, scratch);
        return Ok(());
    }

    let len = step.len as u64;
    l1.use_scalars::<E>();
    match step.op {
        Op::Add(a, b) => vector::combine(l1, Lanewise::Add, [at[a], at[b]], target, len),
        Op::Sub(a, b) => vector::combine(l1, Lanewise::Subtract, [at[a], at[b]], target, len),
        Op::Mul(a, b) => vector::combine(l1, Lanewise::Multiply, [at[a], at[b]], target, len),
        Op::Scale { values, factor } => vector::scale(l1, at[values], at[factor], target, len),
        Op::Window { values, start } => {
            let start = start as u64;
            let kept = len.min(program.steps()[values].len as u64 - start);
            vector::copy(l1, at[values] + start * SCALAR_BYTES, target, kept);
            vector::zero(l1, target + kept * SCALAR_BYTES, len - kept);
        }
        Op::RotateLeft { values, by } => {
            let by = by as u64;
            let rest = len - by;
            vector::copy(l1, at[values] + by * SCALAR_BYTES, target, rest);
            vector::copy(l1, at[values], target + rest * SCALAR_BYTES, by);
        }
        Op::Ntt { values, domain, direction } => {
            let Op::Input(domain) = &program.steps()[domain].op else { return Err(NotLowered) };
            let &[root, shift] = domain.values::<E::Fr>() else { return Err(NotLowered) };
            let transform = ntt::Transform { log_len: len.ilog2(), root, shift, direction };
            transform.lower(l1, at[values], target, scratch);
        }
        _ => return Err(NotLowered),
    }
    Ok(())
}
