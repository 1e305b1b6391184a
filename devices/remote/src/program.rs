//! Steps as messages, and back.

use proverd_engine::{Curve, Data, Direction, Kind, Op, Pairs, Step};
use proverd_proto::v1::{self, ElementKind, Opcode};
use tonic::Status;

use crate::names;

/// The kinds of element that can cross a network, with their names in the API.
const KINDS: [(Kind, ElementKind); 4] = [
    (Kind::Scalar, ElementKind::Scalar),
    (Kind::G1, ElementKind::G1),
    (Kind::G2, ElementKind::G2),
    (Kind::Fq12, ElementKind::Fq12),
];

/// Returns the API's name for a kind of element. Those that only local operators take have none.
pub(crate) fn kind_name(kind: Kind) -> ElementKind {
    match KINDS.into_iter().find(|&(each, _)| each == kind) {
        Some((_, name)) => name,
        None => ElementKind::Unspecified,
    }
}

/// Returns the kind of element that a caller has named, or refuses the call.
pub(crate) fn kind_named(name: ElementKind) -> Result<Kind, Status> {
    match KINDS.into_iter().find(|&(_, each)| each == name) {
        Some((kind, _)) => Ok(kind),
        None => Err(Status::invalid_argument("a vector has no known kind")),
    }
}

/// Returns the curve that a caller has named, or refuses the call.
pub(crate) fn curve_named(name: v1::Curve) -> Result<Curve, Status> {
    names::curve_named(name).ok_or_else(|| Status::invalid_argument("the curve is not known"))
}

/// Makes a step into a message, without the values of an input.
pub(crate) fn encode(step: &Step) -> v1::Step {
    let (opcode, offset) = match step.op {
        Op::Input(_) => (Opcode::Input, 0),
        Op::Ntt { direction: Direction::Forward, .. } => (Opcode::Ntt, 0),
        Op::Ntt { direction: Direction::Inverse, .. } => (Opcode::InverseNtt, 0),
        Op::Add(..) => (Opcode::Add, 0),
        Op::Sub(..) => (Opcode::Sub, 0),
        Op::Mul(..) => (Opcode::Mul, 0),
        Op::Scale { .. } => (Opcode::Scale, 0),
        Op::Window { start, .. } => (Opcode::Window, start),
        Op::RotateLeft { by, .. } => (Opcode::RotateLeft, by),
        Op::Msm { .. } => (Opcode::Msm, 0),
        Op::ScalarMul { .. } => (Opcode::ScalarMul, 0),
        Op::MillerLoop(_) => (Opcode::MillerLoop, 0),
        Op::Product(_) => (Opcode::Product, 0),
        Op::FinalExponentiation(_) => (Opcode::FinalExponentiation, 0),
        Op::SecretMul { .. } | Op::SecretPairing { .. } | Op::MapToG1(_) => (Opcode::Unspecified, 0),
    };
    let lists = if let Op::MillerLoop(lists) = &step.op { &lists[..] } else { &[] };
    v1::Step {
        opcode: opcode.into(),
        operands: step.op.operands().into_iter().map(|id| id as u32).collect(),
        kind: kind_name(step.kind).into(),
        length: step.len as u64,
        offset: offset as u64,
        vector_id: String::new(),
        prepared: lists.iter().filter(|pairs| pairs.is_prepared).map(|pairs| pairs.g2 as u32).collect(),
    }
}

/// Reads a step from a message. `input` holds the values of an input step.
pub(crate) fn decode(step: &v1::Step, input: Option<Data>) -> Result<Step, Status> {
    let operands: Vec<usize> = step.operands.iter().map(|&id| id as usize).collect();
    let offset = step.offset as usize;
    let op = match (step.opcode(), &operands[..], input) {
        (Opcode::Input, [], Some(data)) => Op::Input(data),
        (Opcode::Ntt, &[values, domain], _) => Op::Ntt { values, domain, direction: Direction::Forward },
        (Opcode::InverseNtt, &[values, domain], _) => {
            Op::Ntt { values, domain, direction: Direction::Inverse }
        }
        (Opcode::Add, &[a, b], _) => Op::Add(a, b),
        (Opcode::Sub, &[a, b], _) => Op::Sub(a, b),
        (Opcode::Mul, &[a, b], _) => Op::Mul(a, b),
        (Opcode::Scale, &[values, factor], _) => Op::Scale { values, factor },
        (Opcode::Window, &[values], _) => Op::Window { values, start: offset },
        (Opcode::RotateLeft, &[values], _) => Op::RotateLeft { values, by: offset },
        (Opcode::Msm, &[bases, scalars], _) => Op::Msm { bases, scalars },
        (Opcode::ScalarMul, &[points, scalars], _) => Op::ScalarMul { points, scalars },
        (Opcode::MillerLoop, ids, _) if ids.len().is_multiple_of(2) => {
            let pairs = |ids: &[usize]| Pairs {
                g1: ids[0],
                g2: ids[1],
                is_prepared: step.prepared.contains(&(ids[1] as u32)),
            };
            Op::MillerLoop(ids.chunks(2).map(pairs).collect())
        }
        (Opcode::Product, factors, _) => Op::Product(factors.into()),
        (Opcode::FinalExponentiation, &[values], _) => Op::FinalExponentiation(values),
        _ => {
            return Err(Status::invalid_argument(
                "a step has an unknown opcode, or the wrong number of operands",
            ));
        }
    };
    Ok(Step {
        op,
        kind: kind_named(step.kind())?,
        len: step.length as usize,
        is_resident: !step.vector_id.is_empty(),
    })
}
