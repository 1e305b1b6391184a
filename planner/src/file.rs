//! The plan file. Each value is checked as it is read, so that an error can show its line.

use std::{collections::HashMap, path::PathBuf};

use proverd_algebra::{Curve, UnknownCurve};
use proverd_processor::isa::MAX_CORES;
use proverd_protocols::{
    System,
    limits::{MAX_LOG_DOMAIN, MAX_WIRES},
};
use serde::Deserialize;

use crate::{Refusal, Result};

pub const MAX_DEVICES: u64 = 64;
const MAX_NAME_CHARS: usize = 60;
const MAX_QUOTED_CHARS: usize = 80;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlanFile {
    pub name: Option<Name>,
    #[serde(default)]
    pub seed: u64,
    pub replicas: Option<Count<10_000>>,
    pub concurrent_proofs: Option<Count<128>>,
    #[serde(default)]
    pub host: HostEntry,
    #[serde(default)]
    pub worker: Vec<WorkerEntry>,
    #[serde(default)]
    pub processor: Vec<ProcessorEntry>,
    #[serde(default)]
    pub tpu: Vec<TpuEntry>,
    #[serde(default)]
    pub circuit: Vec<CircuitEntry>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HostEntry {
    pub cores: Option<Count<1024>>,
    pub memory_gb_per_second: Option<Amount>,
    pub speeds: Option<HashMap<CurveName, SpeedsEntry>>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SpeedsEntry {
    pub ntt_ms: Amount,
    pub msm_g1_ms: Amount,
    pub msm_g2_ms: Amount,
    pub pairing_ms: Amount,
    pub multiplication_ns: Amount,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorkerEntry {
    pub name: Option<Name>,
    pub count: Option<Count<MAX_DEVICES>>,
    pub cores: Count<1024>,
    pub memory_gb_per_second: Option<Amount>,
    pub speeds: Option<HashMap<CurveName, SpeedsEntry>>,
    pub link_gb_per_second: Option<Amount>,
    pub link_latency_ms: Option<Delay>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProcessorEntry {
    pub name: Option<Name>,
    pub count: Option<Count<MAX_DEVICES>>,
    pub clock_mhz: Megahertz,
    pub cores: Option<Count<{ MAX_CORES as u64 }>>,
    pub memory_gb_per_second: Option<Amount>,
    pub memory_gib: Option<Amount>,
    pub link_gb_per_second: Option<Amount>,
    pub link_latency_ms: Option<Delay>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TpuEntry {
    pub name: Option<Name>,
    pub count: Option<Count<MAX_DEVICES>>,
    pub chips: Option<Count<256>>,
    pub matrix_tops: Option<Amount>,
    pub vector_tops: Option<Amount>,
    pub shuffles_per_ns: Option<Amount>,
    pub memory_gb_per_second: Option<Amount>,
    pub memory_gib: Option<Amount>,
    pub efficiency: Option<Efficiency>,
    pub link_gb_per_second: Option<Amount>,
    pub link_latency_ms: Option<Delay>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CircuitEntry {
    pub name: Name,
    pub per_second: Amount,
    pub key: Option<PathBuf>,
    pub system: Option<SystemName>,
    pub curve: Option<CurveName>,
    pub constraints: Option<Count<{ (1 << MAX_LOG_DOMAIN) - 1 }>>,
    pub wires: Option<Count<{ MAX_WIRES as u64 }>>,
    pub wide_share: Option<Share>,
}

impl PlanFile {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        toml::from_str(text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            let index = before.matches('\n').count();
            let line = text.lines().nth(index).unwrap_or_default().trim();
            let quoted: String = line.chars().take(MAX_QUOTED_CHARS).collect();
            let problem = format!("line {} (`{quoted}`): {}", index + 1, error.message());
            Refusal(problem.replace(char::is_control, " "))
        })
    }

    pub fn replicas(&self) -> u64 {
        self.replicas.map_or(1, |count| count.0)
    }

    /// The default is the daemon's.
    pub fn concurrent_proofs(&self) -> usize {
        self.concurrent_proofs.map_or(2, |count| count.0 as usize)
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Count<const MAX: u64>(pub u64);

impl<const MAX: u64> TryFrom<f64> for Count<MAX> {
    type Error = String;

    fn try_from(count: f64) -> Result<Self, String> {
        let is_allowed = (1.0..=MAX as f64).contains(&count) && count.fract() == 0.0;
        is_allowed
            .then_some(Self(count as u64))
            .ok_or_else(|| format!("it must be a whole number from 1 to {MAX}"))
    }
}

macro_rules! numbers {
    ($($name:ident: $least:literal to $most:literal;)*) => {$(
        #[derive(Clone, Copy, Deserialize)]
        #[serde(try_from = "f64")]
        pub struct $name(pub f64);

        impl TryFrom<f64> for $name {
            type Error = String;

            fn try_from(value: f64) -> Result<Self, String> {
                let is_allowed = ($least..=$most).contains(&value);
                is_allowed.then_some(Self(value)).ok_or_else(|| format!("it must be from {} to {}", $least, $most))
            }
        }
    )*};
}

numbers! {
    Amount: 0.001 to 1e6;
    Delay: 0.0 to 1e4;
    Megahertz: 1.0 to 1e4;
    Share: 0.0 to 1.0;
    Efficiency: 0.001 to 1.0;
}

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

#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct CurveName(pub Curve);

impl TryFrom<String> for CurveName {
    type Error = UnknownCurve;

    fn try_from(name: String) -> Result<Self, UnknownCurve> {
        name.parse().map(Self)
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct SystemName(pub System);

impl TryFrom<String> for SystemName {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let found =
            [System::Groth16, System::Plonk].into_iter().find(|each| name.eq_ignore_ascii_case(each.name()));
        found.map(Self).ok_or("the systems are groth16 and plonk")
    }
}
