//! The values of a plan file. Each is checked as it is read, so that an error can show its line.

use proverd_algebra::{Curve, UnknownCurve};
use proverd_protocols::{Proving, System};
use serde::Deserialize;

const MAX_NAME_CHARS: usize = 60;

/// A whole number from 1 to `MAX`. It may be written as a float, such as `1e6`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Count<const MAX: u64>(pub u64);

impl<const MAX: u64> TryFrom<f64> for Count<MAX> {
    type Error = String;

    fn try_from(count: f64) -> Result<Self, String> {
        let is_allowed = (1.0..=MAX as f64).contains(&count) && count.fract() == 0.0;
        if !is_allowed {
            return Err(format!("it must be a whole number from 1 to {MAX}"));
        }
        Ok(Self(count as u64))
    }
}

/// Declares types of numbers that each have a range.
macro_rules! numbers {
    ($($(#[$doc:meta])* $name:ident: $least:literal to $most:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Deserialize)]
        #[serde(try_from = "f64")]
        pub struct $name(pub f64);

        impl TryFrom<f64> for $name {
            type Error = String;

            fn try_from(value: f64) -> Result<Self, String> {
                if !($least..=$most).contains(&value) {
                    return Err(format!("it must be from {} to {}", $least, $most));
                }
                Ok(Self(value))
            }
        }
    )*};
}

numbers! {
    /// A positive rate, size or time, in the unit that its key names.
    Amount: 0.001 to 1e6;
    /// A link's latency, in milliseconds.
    Delay: 0.0 to 1e4;
    /// A clock's rate.
    Megahertz: 1.0 to 1e4;
    /// A part of a whole.
    Share: 0.0 to 1.0;
    /// The part of its peak rates that a device reaches.
    Efficiency: 0.001 to 1.0;
}

/// The name of a plan, a device or a circuit.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Name(pub String);

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        // Neither a terminal nor XML takes these as text.
        let is_unprintable = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
        if name.trim().is_empty() || name.chars().count() > MAX_NAME_CHARS || name.contains(is_unprintable) {
            return Err(format!("a name must have 1 to {MAX_NAME_CHARS} printable characters"));
        }
        Ok(Self(name))
    }
}

/// A curve, by its name.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct CurveName(pub Curve);

impl TryFrom<String> for CurveName {
    type Error = UnknownCurve;

    fn try_from(name: String) -> Result<Self, UnknownCurve> {
        name.parse().map(Self)
    }
}

/// A proof system, by its name in either case.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct SystemName(pub System);

impl TryFrom<String> for SystemName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let mut systems = System::ALL.into_iter().filter(|system| system.proving().is_some());
        let names: Vec<_> = systems.clone().map(|system| system.name()).collect();
        let found = systems.find(|system| name.eq_ignore_ascii_case(system.name()));
        found.map(Self).ok_or_else(|| format!("the systems are {}", names.join(" and ")))
    }
}

/// What it takes to make the proofs of a circuit's system.
pub fn proving(system: System) -> &'static dyn Proving {
    system.proving().expect("a plan's circuits have proving keys, or name a system that has them")
}
