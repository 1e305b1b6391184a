//! Numbers that say where they come from.

use serde::Serialize;

/// Where a figure comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// The plan states it.
    Stated,
    /// It was measured on this machine.
    Measured,
    /// A formula gives it.
    Modelled,
    /// It was found on the virtual clock, from modelled costs.
    Simulated,
}

impl Source {
    /// Its name in a report.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Stated => "stated",
            Self::Measured => "measured",
            Self::Modelled => "modelled",
            Self::Simulated => "simulated",
        }
    }

    /// Returns a figure from this source.
    pub(crate) fn of(self, value: f64) -> Figure {
        Figure { value, source: self }
    }
}

/// A number of a report, with its source.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Figure {
    /// The number, in the unit that the figure's name gives.
    pub value: f64,
    /// Where it comes from.
    pub source: Source,
}
