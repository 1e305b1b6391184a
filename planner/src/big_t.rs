//! Time in the terms of Big-T (Tong et al., "Enabling AI ASICs for Zero Knowledge Proof", 2026): the units
//! of a device work side by side, so a step takes as long as the unit with the longest span.

use std::{
    iter::Sum,
    ops::{Add, Mul},
};

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Term {
    Compute,
    Layout,
    Memory,
}

impl Term {
    pub const ALL: [Self; 3] = [Self::Compute, Self::Layout, Self::Memory];

    pub fn name(self) -> &'static str {
        match self {
            Self::Compute => "compute",
            Self::Layout => "layout",
            Self::Memory => "memory",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Cores,
    Pes,
    Mxu,
    Vpu,
    Xlu,
    Copies,
    Dram,
    Link,
}

impl Unit {
    const ALL: [Self; 8] =
        [Self::Cores, Self::Pes, Self::Mxu, Self::Vpu, Self::Xlu, Self::Copies, Self::Dram, Self::Link];

    pub fn term(self) -> Term {
        match self {
            Self::Cores | Self::Pes | Self::Mxu | Self::Vpu => Term::Compute,
            Self::Xlu | Self::Copies => Term::Layout,
            Self::Dram | Self::Link => Term::Memory,
        }
    }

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
    pub fn on(unit: Unit, seconds: f64) -> Self {
        Self(Unit::ALL.map(|each| if each == unit { seconds } else { 0.0 }))
    }

    pub fn of_longest(spans: &[(Unit, f64)]) -> Self {
        let longest = spans.iter().max_by(|a, b| a.1.total_cmp(&b.1));
        longest.map_or_else(Self::default, |&(unit, seconds)| Self::on(unit, seconds))
    }

    pub fn seconds(self) -> f64 {
        self.0.iter().sum()
    }

    fn units_of(self, term: Term) -> impl Iterator<Item = (Unit, f64)> {
        Unit::ALL.into_iter().zip(self.0).filter(move |(unit, _)| unit.term() == term)
    }

    pub fn seconds_in(self, term: Term) -> f64 {
        self.units_of(term).map(|(_, seconds)| seconds).sum()
    }

    /// The busiest unit of the term that has most of the time.
    pub fn bottleneck(self) -> Option<Unit> {
        let term =
            Term::ALL.into_iter().max_by(|&a, &b| self.seconds_in(a).total_cmp(&self.seconds_in(b)))?;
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
