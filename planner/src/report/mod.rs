//! A plan's figures, each with its source.

mod chart;
mod notes;
mod text;

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{
    big_t::{Term, Time, Unit},
    circuit::Circuit,
    devices::{Fleet, Group, Speeds},
    file::PlanFile,
    simulation::{Run, Simulation, Usage},
};

const PROOFS: usize = 40_000;
const PROOFS_FOR_EACH_POINT: usize = 10_000;
/// The points of the chart, as shares of the capacity.
const LOADS: [f64; 11] = [0.05, 0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 0.75, 0.85, 0.9, 0.95];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// By the plan.
    Stated,
    /// On this machine.
    Measured,
    /// By a formula.
    Modelled,
    /// On the virtual clock, from modelled costs.
    Simulated,
}

impl Source {
    fn name(self) -> &'static str {
        match self {
            Self::Stated => "stated",
            Self::Measured => "measured",
            Self::Modelled => "modelled",
            Self::Simulated => "simulated",
        }
    }

    fn of(self, value: f64) -> Figure {
        Figure { value, source: self }
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Figure {
    pub value: f64,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Latency {
    pub mean: Figure,
    pub p50: Figure,
    pub p90: Figure,
    pub p99: Figure,
}

impl Latency {
    /// Of one circuit's proofs, or of all.
    fn of(run: &Run, circuit: Option<usize>) -> Self {
        let chosen = run.latencies.iter().filter(|(of, _)| circuit.is_none_or(|circuit| circuit == *of));
        let mut seconds = Vec::from_iter(chosen.map(|&(_, seconds)| seconds));
        seconds.sort_by(f64::total_cmp);
        let [p50, p90, p99] = [50, 90, 99]
            .map(|percent| Source::Simulated.of(seconds[(seconds.len() * percent).div_ceil(100) - 1]));
        Self { mean: Source::Simulated.of(seconds.iter().sum::<f64>() / seconds.len() as f64), p50, p90, p99 }
    }
}

#[derive(Debug, Serialize)]
pub struct CircuitReport {
    pub name: String,
    pub description: String,
    pub offered_per_second: Figure,
    pub latency_seconds: Option<Latency>,
}

#[derive(Debug, Serialize)]
pub struct Bottleneck {
    pub term: Term,
    pub unit: &'static str,
    /// Of the device's time, by the term that bounds it.
    pub shares: BTreeMap<Term, Figure>,
}

#[derive(Debug, Serialize)]
pub struct DeviceReport {
    pub name: String,
    pub description: String,
    /// Of a remote device or of its link, whichever is busier.
    pub utilisation: Figure,
    /// `None` if it gets no work.
    pub bottleneck: Option<Bottleneck>,
}

impl DeviceReport {
    fn new(name: &str, group: &Group, usage: Usage, seconds: f64) -> Self {
        let working = usage.working * (1.0 / f64::from(group.model.cores().unwrap_or(1)));
        let time = working + Time::on(Unit::Link, usage.transferring);
        let share = |term| (term, Source::Modelled.of(time.seconds_in(term) / time.seconds()));
        let bottleneck = |unit: Unit| Bottleneck {
            term: unit.term(),
            unit: unit.name(),
            shares: Term::ALL.map(share).into(),
        };
        Self {
            name: name.into(),
            description: group.model.describe(),
            utilisation: Source::Simulated.of(working.seconds().max(usage.transferring) / seconds),
            bottleneck: time.bottleneck().map(bottleneck),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Point {
    pub offered_per_second: Figure,
    pub latency_seconds: Latency,
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub name: Option<String>,
    pub replicas: u64,
    pub concurrent_proofs: usize,
    pub host_cores: u32,
    pub offered_per_second: Figure,
    pub capacity_per_second: Figure,
    pub throughput_per_second: Figure,
    pub overloaded: bool,
    /// `None` in overload, where it has no bound.
    pub latency_seconds: Option<Latency>,
    pub circuits: Vec<CircuitReport>,
    /// Those of each replica.
    pub devices: Vec<DeviceReport>,
    /// For a replica's keys and its running proofs.
    pub host_memory_bytes: Figure,
    /// By curve, under the names that a plan gives them.
    pub host_speeds: BTreeMap<&'static str, BTreeMap<&'static str, Figure>>,
    pub latency_against_load: Vec<Point>,
    pub notes: Vec<String>,
}

impl Report {
    pub(crate) fn new(file: &PlanFile, circuits: &[Circuit], fleet: &Fleet) -> Self {
        let (replicas, concurrent_proofs) = (file.replicas() as f64, file.concurrent_proofs());
        let simulation = Simulation::new(fleet, circuits, concurrent_proofs, file.seed);
        let offered: f64 = circuits.iter().map(|circuit| circuit.per_second).sum();
        let saturated = simulation.run(PROOFS_FOR_EACH_POINT, f64::INFINITY);
        let capacity = replicas * saturated.proofs_per_second();
        let steady = (offered < capacity).then(|| simulation.run(PROOFS, offered / replicas));

        let latency = |circuit| steady.as_ref().map(|run| Latency::of(run, circuit));
        let circuit = |(index, Circuit { name, per_second, key, .. }): (usize, &Circuit)| CircuitReport {
            name: name.clone(),
            description: format!("{}, {}, 2^{} rows", key.system.name(), key.curve, key.domain_size.ilog2()),
            offered_per_second: Source::Stated.of(*per_second),
            latency_seconds: latency(Some(index)),
        };
        let devices = |run: &Run| {
            let each = fleet.devices().zip(&run.usage);
            Vec::from_iter(
                each.map(|((name, group), &usage)| DeviceReport::new(name, group, usage, run.seconds)),
            )
        };
        let point = |share: f64| Point {
            offered_per_second: Source::Simulated.of(share * capacity),
            latency_seconds: Latency::of(
                &simulation.run(PROOFS_FOR_EACH_POINT, share * capacity / replicas),
                None,
            ),
        };
        let speeds = fleet
            .host
            .speeds
            .iter()
            .map(|(curve, speeds)| (curve.name(), named(speeds, fleet.speeds_source)));
        let mut notes = notes::on_load(offered / capacity, &devices(&saturated));
        notes.extend(notes::on_memory(circuits, fleet, &simulation));
        Self {
            name: file.name.as_ref().map(|name| name.0.clone()),
            replicas: file.replicas(),
            concurrent_proofs,
            host_cores: fleet.host.cores,
            offered_per_second: Source::Stated.of(offered),
            capacity_per_second: Source::Simulated.of(capacity),
            throughput_per_second: Source::Simulated
                .of(steady.as_ref().map_or(capacity, |run| replicas * run.proofs_per_second())),
            overloaded: steady.is_none(),
            latency_seconds: latency(None),
            circuits: circuits.iter().enumerate().map(circuit).collect(),
            devices: devices(steady.as_ref().unwrap_or(&saturated)),
            host_memory_bytes: Source::Modelled.of(host_memory(circuits, fleet, concurrent_proofs) as f64),
            host_speeds: speeds.collect(),
            latency_against_load: LOADS.map(point).into(),
            notes,
        }
    }
}

fn named(speeds: &Speeds, source: Source) -> BTreeMap<&'static str, Figure> {
    let figures = [
        ("ntt_ms", speeds.ntt * 1e3),
        ("msm_g1_ms", speeds.msm_g1 * 1e3),
        ("msm_g2_ms", speeds.msm_g2 * 1e3),
        ("pairing_ms", speeds.pairing * 1e3),
        ("multiplication_ns", speeds.multiplication * 1e9),
    ];
    figures.map(|(name, value)| (name, source.of(value))).into()
}

/// As admission counts it.
fn host_memory(circuits: &[Circuit], fleet: &Fleet, concurrent_proofs: usize) -> u64 {
    let working = circuits.iter().map(|circuit| circuit.key.working_bytes(fleet.host.cores as usize)).max();
    let keys: u64 = circuits.iter().map(|circuit| circuit.key.resident_bytes()).sum();
    keys + concurrent_proofs as u64 * working.unwrap_or(0)
}

/// To three significant digits, or whole.
fn rounded(value: f64) -> String {
    let decimals = if value > 0.0 { (2.0 - value.log10().floor()).clamp(0.0, 12.0) } else { 0.0 };
    let text = format!("{value:.*}", decimals as usize);
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').into() } else { text }
}

fn duration(seconds: f64) -> String {
    if seconds < 1.0 { format!("{} ms", rounded(seconds * 1e3)) } else { format!("{} s", rounded(seconds)) }
}
