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
    MillerLoop(Vec<Pairs>),
    /// The product of all values of all these buffers.
    Product(Vec<BufferId>),
    FinalExponentiation(BufferId),
    SecretMul {
        points: BufferId,
        scalars: BufferId,
    },
    SecretPairing {
        g1: BufferId,
        g2: BufferId,
    },
    MapToG1(Vec<BufferId>),
}

/// Points of G1 and of G2 that are paired index by index.
#[derive(Clone, Copy, Debug)]
pub struct Pairs {
    pub g1: BufferId,
    pub g2: BufferId,
    /// Set if `g2` is a resident input that is paired often enough to repay keeping its lines.
    pub is_prepared: bool,
}

impl Op {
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

/// The families of steps, by which devices state their support and results their origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operator {
    Ntt,
    Vector,
    MsmG1,
    MsmG2,
    ScalarMul,
    Pairing,
    SecretMul,
    SecretPairing,
    MapToG1,
}

impl Operator {
    pub const ALL: [Self; 9] = [
        Self::Ntt,
        Self::Vector,
        Self::MsmG1,
        Self::MsmG2,
        Self::ScalarMul,
        Self::Pairing,
        Self::SecretMul,
        Self::SecretPairing,
        Self::MapToG1,
    ];

    pub fn exists_on(self, curve: Curve) -> bool {
        curve == Curve::Bls12_381 || !matches!(self, Self::SecretPairing | Self::MapToG1)
    }

    /// These serve the schemes that have secret keys. No message can spell them, so no key reaches another host.
    pub fn is_local(self) -> bool {
        matches!(self, Self::SecretMul | Self::SecretPairing | Self::MapToG1)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Ntt => "ntt",
            Self::Vector => "vector",
            Self::MsmG1 => "msm-g1",
            Self::MsmG2 => "msm-g2",
            Self::ScalarMul => "scalar-mul",
            Self::Pairing => "pairing",
            Self::SecretMul => "secret-mul",
            Self::SecretPairing => "secret-pairing",
            Self::MapToG1 => "map-to-g1",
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
    /// Set for an input that later programs will use too, and that is no secret. A device may keep it.
    pub is_resident: bool,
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
            Op::MillerLoop(_) | Op::Product(_) | Op::FinalExponentiation(_) => Operator::Pairing,
            Op::SecretMul { .. } => Operator::SecretMul,
            Op::SecretPairing { .. } => Operator::SecretPairing,
            Op::MapToG1(_) => Operator::MapToG1,
        })
    }
}

/// What a device is allowed, or what a program needs it to be allowed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Trust {
    /// To see what derives from a witness.
    pub secrets: bool,
    /// To give a result that nothing checks afterwards.
    pub trusted: bool,
}

impl Trust {
    pub const ALL: Self = Self { secrets: true, trusted: true };
    /// For a part of a proof, which is verified before its release.
    pub const SECRETS: Self = Self { secrets: true, trusted: false };
    /// For a verdict or another result on public values.
    pub const TRUSTED: Self = Self { secrets: false, trusted: true };

    pub fn covers(self, needed: Self) -> bool {
        self.secrets >= needed.secrets && self.trusted >= needed.trusted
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
    pub fn curve(&self) -> Curve {
        self.curve
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    pub fn outputs(&self) -> &[BufferId] {
        &self.outputs
    }

    pub fn needs(&self) -> Trust {
        self.needs
    }

    pub fn bytes_of(&self, buffer: BufferId) -> u64 {
        (self.steps[buffer].len * self.steps[buffer].kind.bytes(self.curve)) as u64
    }

    /// All of its buffers together.
    pub fn buffer_bytes(&self) -> u64 {
        (0..self.steps.len()).map(|buffer| self.bytes_of(buffer)).sum()
    }

    /// See [`crate::ProgramBuilder::serial`].
    pub fn is_serial(&self) -> bool {
        self.is_serial
    }

    pub fn operators(&self) -> impl Iterator<Item = Operator> {
        self.steps.iter().filter_map(Step::operator)
    }

    /// The steps and the output buffers. Taking them lets a device reuse the memory of its inputs.
    pub fn into_parts(self) -> (Vec<Step>, Vec<BufferId>) {
        (self.steps, self.outputs)
    }
}
