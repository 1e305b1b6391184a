//! A program as a device sees it: steps that each make one buffer from earlier ones.

use proverd_algebra::Curve;

use crate::{
    data::{Data, Kind},
    operator::Operator,
    trust::Trust,
};

/// The index of the step that makes a buffer.
pub type BufferId = usize;

/// Which way an NTT goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From coefficients to values on the domain.
    Forward,
    /// From values on the domain to coefficients.
    Inverse,
}

/// What a step computes. Operands have the kinds and lengths that [`crate::ProgramBuilder`] documents.
#[derive(Clone, Debug)]
pub enum Op {
    /// Values that come with the program.
    Input(Data),
    /// A number-theoretic transform. `domain` is an input of two scalars: the root of unity and the shift.
    Ntt { values: BufferId, domain: BufferId, direction: Direction },
    /// The element-wise sum.
    Add(BufferId, BufferId),
    /// The element-wise difference.
    Sub(BufferId, BufferId),
    /// The element-wise product.
    Mul(BufferId, BufferId),
    /// Each value times the one scalar in `factor`.
    Scale { values: BufferId, factor: BufferId },
    /// As many values from `start` as the step's length, with zeros past the end.
    Window { values: BufferId, start: usize },
    /// The values, moved cyclically towards index 0.
    RotateLeft { values: BufferId, by: usize },
    /// One point: the sum of each base times its scalar.
    Msm { bases: BufferId, scalars: BufferId },
    /// Each point times its scalar, in variable time.
    ScalarMul { points: BufferId, scalars: BufferId },
    /// One value: the product of the Miller loops of all these pairs.
    MillerLoop(Vec<Pairs>),
    /// The product of all values of all these buffers.
    Product(Vec<BufferId>),
    /// Each Miller value, mapped into GT.
    FinalExponentiation(BufferId),
    /// Each point times its scalar, in constant time.
    SecretMul { points: BufferId, scalars: BufferId },
    /// One value: the product of the pairings, in constant time.
    SecretPairing { g1: BufferId, g2: BufferId },
    /// RFC 9380's map of each element, summed across the buffers, with the cofactor cleared.
    MapToG1(Vec<BufferId>),
}

/// Points of G1 and of G2 that are paired index by index.
#[derive(Clone, Copy, Debug)]
pub struct Pairs {
    pub g1: BufferId,
    pub g2: BufferId,
    /// Whether `g2` is a resident input that is paired often enough to repay keeping its lines.
    pub is_prepared: bool,
}

impl Op {
    /// The buffers that the step reads.
    pub fn operands(&self) -> Vec<BufferId> {
        let mut operands = Vec::new();
        self.clone().for_each_operand(|operand| operands.push(*operand));
        operands
    }

    pub(crate) fn for_each_operand(&mut self, mut visit: impl FnMut(&mut BufferId)) {
        match self {
            Self::Input(_) => {}
            Self::MillerLoop(lists) => {
                lists.iter_mut().flat_map(|pairs| [&mut pairs.g1, &mut pairs.g2]).for_each(visit);
            }
            Self::Product(all) | Self::MapToG1(all) => all.iter_mut().for_each(visit),
            Self::Window { values: a, .. }
            | Self::RotateLeft { values: a, .. }
            | Self::FinalExponentiation(a) => visit(a),
            Self::Add(a, b)
            | Self::Sub(a, b)
            | Self::Mul(a, b)
            | Self::Ntt { values: a, domain: b, .. }
            | Self::Scale { values: a, factor: b }
            | Self::Msm { bases: a, scalars: b }
            | Self::ScalarMul { points: a, scalars: b }
            | Self::SecretMul { points: a, scalars: b }
            | Self::SecretPairing { g1: a, g2: b } => [a, b].into_iter().for_each(visit),
        }
    }
}

/// One operation of a program, and the buffer that it makes.
#[derive(Clone, Debug)]
pub struct Step {
    pub op: Op,
    /// The kind of the buffer's elements.
    pub kind: Kind,
    /// The number of the buffer's elements.
    pub len: usize,
    /// Whether this is an input that later programs will use too, and that is no secret. A device may keep
    /// such an input.
    pub is_resident: bool,
}

impl Step {
    /// The operator that a device needs for this step. `None` for an input.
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
            Op::MillerLoop(_) | Op::Product(_) | Op::FinalExponentiation(_) => Operator::Pairing,
            Op::SecretMul { .. } => Operator::SecretMul,
            Op::SecretPairing { .. } => Operator::SecretPairing,
            Op::MapToG1(_) => Operator::MapToG1,
        })
    }
}

/// A pure computation. It is well formed, having come from a [`crate::ProgramBuilder`] or been checked.
#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) curve: Curve,
    pub(crate) steps: Vec<Step>,
    pub(crate) outputs: Vec<BufferId>,
    pub(crate) is_serial: bool,
    pub(crate) needs: Trust,
}

impl Program {
    /// The curve of all its buffers.
    pub fn curve(&self) -> Curve {
        self.curve
    }

    /// The steps, in an order in which they can run.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The buffers that make up the result.
    pub fn outputs(&self) -> &[BufferId] {
        &self.outputs
    }

    /// What a device must be allowed in order to run the program.
    pub fn needs(&self) -> Trust {
        self.needs
    }

    /// The size of one buffer.
    pub fn bytes_of(&self, buffer: BufferId) -> u64 {
        let step = &self.steps[buffer];
        (step.len * step.kind.bytes(self.curve)) as u64
    }

    /// The size of all its buffers together.
    pub fn buffer_bytes(&self) -> u64 {
        (0..self.steps.len()).map(|buffer| self.bytes_of(buffer)).sum()
    }

    /// Whether the CPU runs it on the thread that waits for it. See [`crate::ProgramBuilder::serial`].
    pub fn is_serial(&self) -> bool {
        self.is_serial
    }

    /// The operator of each step that is not an input, in order and with repeats.
    pub fn operators(&self) -> impl Iterator<Item = Operator> {
        self.steps.iter().filter_map(Step::operator)
    }

    /// The steps and the output buffers. Taking them lets a device reuse the memory of its inputs.
    pub fn into_parts(self) -> (Vec<Step>, Vec<BufferId>) {
        (self.steps, self.outputs)
    }
}
