//! A program as a device sees it: steps that each make one buffer from earlier ones.

use std::fmt;

use proverd_algebra::Curve;

use crate::{Data, Kind};

/// The index of the step that makes a buffer.
pub type BufferId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From coefficients to values on the domain.
    Forward,
    Inverse,
}

/// Operands have the kinds and lengths that [`crate::ProgramBuilder`] documents.
#[derive(Clone, Debug)]
pub enum Op {
    Input(Data),
    /// `domain` is an input of two scalars: the root of unity and the shift.
    Ntt {
        values: BufferId,
        domain: BufferId,
        direction: Direction,
    },
    Add(BufferId, BufferId),
    Sub(BufferId, BufferId),
    Mul(BufferId, BufferId),
    Scale {
        values: BufferId,
        factor: BufferId,
    },
    /// As many values from `start` as the step's length, with zeros past the end.
    Window {
        values: BufferId,
        start: usize,
    },
    RotateLeft {
        values: BufferId,
        by: usize,
    },
    Msm {
        bases: BufferId,
        scalars: BufferId,
    },
    ScalarMul {
        points: BufferId,
        scalars: BufferId,
    },
    MillerLoop {
        g1: BufferId,
        g2: BufferId,
    },
    FinalExponentiation(BufferId),
}

impl Op {
    pub fn operands(&self) -> Vec<BufferId> {
        match *self {
            Self::Input(_) => vec![],
            Self::Window { values: a, .. }
            | Self::RotateLeft { values: a, .. }
            | Self::FinalExponentiation(a) => {
                vec![a]
            }
            Self::Add(a, b)
            | Self::Sub(a, b)
            | Self::Mul(a, b)
            | Self::Ntt { values: a, domain: b, .. }
            | Self::Scale { values: a, factor: b }
            | Self::Msm { bases: a, scalars: b }
            | Self::ScalarMul { points: a, scalars: b }
            | Self::MillerLoop { g1: a, g2: b } => vec![a, b],
        }
    }
}

/// The families of steps, by which devices state their support and results their origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operator {
    Ntt,
    Vector,
    MsmG1,
    MsmG2,
    ScalarMul,
    Pairing,
}

impl Operator {
    pub const ALL: [Self; 6] =
        [Self::Ntt, Self::Vector, Self::MsmG1, Self::MsmG2, Self::ScalarMul, Self::Pairing];

    pub fn name(self) -> &'static str {
        match self {
            Self::Ntt => "ntt",
            Self::Vector => "vector",
            Self::MsmG1 => "msm-g1",
            Self::MsmG2 => "msm-g2",
            Self::ScalarMul => "scalar-mul",
            Self::Pairing => "pairing",
        }
    }
}

impl fmt::Display for Operator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Clone, Debug)]
pub struct Step {
    pub op: Op,
    /// The kind and length of the buffer that the step makes.
    pub kind: Kind,
    pub len: usize,
}

impl Step {
    pub fn operator(&self) -> Option<Operator> {
        Some(match self.op {
            Op::Input(_) => return None,
            Op::Ntt { .. } => Operator::Ntt,
            Op::Add(..)
            | Op::Sub(..)
            | Op::Mul(..)
            | Op::Scale { .. }
            | Op::Window { .. }
            | Op::RotateLeft { .. } => Operator::Vector,
            Op::Msm { .. } if self.kind == Kind::G1 => Operator::MsmG1,
            Op::Msm { .. } => Operator::MsmG2,
            Op::ScalarMul { .. } => Operator::ScalarMul,
            Op::MillerLoop { .. } | Op::FinalExponentiation(_) => Operator::Pairing,
        })
    }
}

/// A pure computation, well formed because only a [`crate::ProgramBuilder`] makes one.
#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) curve: Curve,
    pub(crate) steps: Vec<Step>,
    pub(crate) outputs: Vec<BufferId>,
}

impl Program {
    pub fn curve(&self) -> Curve {
        self.curve
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    pub fn operators(&self) -> impl Iterator<Item = Operator> {
        self.steps.iter().filter_map(Step::operator)
    }

    /// The steps and the output buffers. Taking them lets a device reuse the memory of its inputs.
    pub fn into_parts(self) -> (Vec<Step>, Vec<BufferId>) {
        (self.steps, self.outputs)
    }
}
