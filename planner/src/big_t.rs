//! Time in the terms of Big-T (Tong et al., "Enabling AI ASICs for Zero Knowledge Proof", 2026): the units
//! of a device work side by side, so a step takes as long as the unit with the longest span.

use std::{
    iter::Sum,
    ops::{Add, Mul},
};

use serde::Serialize;

/// The kinds of work that can bound a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Term {
    /// Arithmetic.
    Compute,
    /// Rearranging values.
    Layout,
    /// Moving values to and from memory, or over a link.
    Memory,
}

impl Term {
    /// All terms, in the order of a report.
    pub const ALL: [Self; 3] = [Self::Compute, Self::Layout, Self::Memory];

    /// Its name in a report.
    pub fn name(self) -> &'static str {
        match self {
            Self::Compute => "compute",
            Self::Layout => "layout",
            Self::Memory => "memory",
        }
    }
}

/// A part of a device that works beside the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// A CPU's cores.
    Cores,
    /// The crypto-processor's processing elements.
    Pes,
    /// A TPU's matrix unit.
    Mxu,
    /// A TPU's vector unit.
    Vpu,
    /// A TPU's cross-lane unit, which shuffles.
    Xlu,
    /// Whatever copies buffers, on a CPU or on the crypto-processor.
    Copies,
    /// The device's memory.
    Dram,
    /// The way between the host and the device.
    Link,
}

impl Unit {
    const ALL: [Self; 8] =
        [Self::Cores, Self::Pes, Self::Mxu, Self::Vpu, Self::Xlu, Self::Copies, Self::Dram, Self::Link];

    /// The kind of work that it does.
    pub fn term(self) -> Term {
        match self {
            Self::Cores | Self::Pes | Self::Mxu | Self::Vpu => Term::Compute,
            Self::Xlu | Self::Copies => Term::Layout,
            Self::Dram | Self::Link => Term::Memory,
        }
    }

    /// Its name in a report.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cores => "cores",
            Self::Pes => "PEs",
            Self::Mxu => "MXU",
            Self::Vpu => "VPU",
            Self::Xlu => "XLU",
            Self::Copies => "copies",
            Self::Dram => "DRAM",
            Self::Link => "link",
        }
    }
}

/// Seconds, by the unit that bounds them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Time([f64; Unit::ALL.len()]);

impl Time {
    /// Returns a time that one unit bounds.
    pub fn on(unit: Unit, seconds: f64) -> Self {
        Self(Unit::ALL.map(|each| if each == unit { seconds } else { 0.0 }))
    }

    /// Returns the time of units that work side by side, which is that of the longest span.
    pub fn of_longest(spans: &[(Unit, f64)]) -> Self {
        let longest = spans.iter().max_by(|a, b| a.1.total_cmp(&b.1));
        longest.map_or_else(Self::default, |&(unit, seconds)| Self::on(unit, seconds))
    }

    /// The total over all units.
    pub fn seconds(self) -> f64 {
        self.0.iter().sum()
    }

    fn units_of(self, term: Term) -> impl Iterator<Item = (Unit, f64)> {
        Unit::ALL.into_iter().zip(self.0).filter(move |(unit, _)| unit.term() == term)
    }

    /// The total over the units of one term.
    pub fn seconds_in(self, term: Term) -> f64 {
        self.units_of(term).map(|(_, seconds)| seconds).sum()
    }

    /// Finds the busiest unit of the term that has most of the time, unless there is no time at all.
    pub fn bottleneck(self) -> Option<Unit> {
        let by_time = |&a: &Term, &b: &Term| self.seconds_in(a).total_cmp(&self.seconds_in(b));
        let term = Term::ALL.into_iter().max_by(by_time)?;
        let (unit, seconds) = self.units_of(term).max_by(|a, b| a.1.total_cmp(&b.1))?;
        (seconds > 0.0).then_some(unit)
    }
}

impl Add for Time {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|unit| self.0[unit] + other.0[unit]))
    }
}

impl Mul<f64> for Time {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self(self.0.map(|seconds| seconds * factor))
    }
}

impl Sum for Time {
    fn sum<I: Iterator<Item = Self>>(times: I) -> Self {
        times.fold(Self::default(), Add::add)
    }
}
