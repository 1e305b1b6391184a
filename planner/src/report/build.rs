//! Runs the simulations that a report needs, and sums them up.

use std::collections::BTreeMap;

use super::{
    contents::{Bottleneck, CircuitReport, DeviceReport, Latency, Point, Report},
    notes,
};
use crate::{
    big_t::{Term, Time, Unit},
    circuit::Circuit,
    devices::{Fleet, Group, Speeds},
    figure::{Figure, Source},
    file::PlanFile,
    simulation::{Run, Simulation, Usage},
};

/// The length of the run at the plan's own load.
const PROOFS: usize = 40_000;
/// The length of every other run.
const PROOFS_FOR_EACH_POINT: usize = 10_000;
/// The points of the chart, as shares of the capacity.
const LOADS: [f64; 11] = [0.05, 0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 0.75, 0.85, 0.9, 0.95];

impl Report {
    /// Simulates the workload at the capacity, at its own load, and at each load of the chart.
    pub(crate) fn new(file: &PlanFile, circuits: &[Circuit], fleet: &Fleet) -> Self {
        let replicas = file.replicas() as f64;
        let concurrent_proofs = file.concurrent_proofs();
        let offered: f64 = circuits.iter().map(|circuit| circuit.per_second).sum();

        let simulation = Simulation::new(fleet, circuits, concurrent_proofs, file.seed);
        let saturated = simulation.run(PROOFS_FOR_EACH_POINT, f64::INFINITY);
        let capacity = replicas * saturated.proofs_per_second();
        // In overload there is no steady state to simulate.
        let steady = if offered < capacity { Some(simulation.run(PROOFS, offered / replicas)) } else { None };
        let steady = steady.as_ref();
        let throughput = steady.map_or(capacity, |run| replicas * run.proofs_per_second());

        let mut latency_against_load = Vec::new();
        for share in LOADS {
            let run = simulation.run(PROOFS_FOR_EACH_POINT, share * capacity / replicas);
            latency_against_load.push(Point {
                offered_per_second: Source::Simulated.of(share * capacity),
                latency_seconds: latency(&run, None),
            });
        }

        let mut notes = notes::on_load(offered / capacity, &device_reports(fleet, &saturated));
        notes.extend(notes::on_memory(circuits, fleet, &simulation));
        Self {
            name: file.name.as_ref().map(|name| name.0.clone()),
            replicas: file.replicas(),
            concurrent_proofs,
            host_cores: fleet.host.cores,
            offered_per_second: Source::Stated.of(offered),
            capacity_per_second: Source::Simulated.of(capacity),
            throughput_per_second: Source::Simulated.of(throughput),
            overloaded: steady.is_none(),
            latency_seconds: steady.map(|run| latency(run, None)),
            circuits: circuit_reports(circuits, steady),
            devices: device_reports(fleet, steady.unwrap_or(&saturated)),
            host_memory_bytes: Source::Modelled.of(host_memory(circuits, fleet, concurrent_proofs) as f64),
            host_speeds: host_speeds(fleet),
            latency_against_load,
            notes,
        }
    }
}

/// Sums up the latencies of one circuit's proofs, or of all.
fn latency(run: &Run, circuit: Option<usize>) -> Latency {
    let chosen = run.proofs.iter().filter(|proof| circuit.is_none_or(|circuit| circuit == proof.circuit));
    let mut seconds: Vec<_> = chosen.map(|proof| proof.latency_seconds).collect();
    seconds.sort_by(f64::total_cmp);
    let percentile = |percent: usize| {
        let rank = (seconds.len() * percent).div_ceil(100);
        Source::Simulated.of(seconds[rank - 1])
    };
    let mean = seconds.iter().sum::<f64>() / seconds.len() as f64;
    Latency {
        mean: Source::Simulated.of(mean),
        p50: percentile(50),
        p90: percentile(90),
        p99: percentile(99),
    }
}

fn circuit_reports(circuits: &[Circuit], steady: Option<&Run>) -> Vec<CircuitReport> {
    let mut reports = Vec::new();
    for (index, Circuit { name, per_second, key, .. }) in circuits.iter().enumerate() {
        reports.push(CircuitReport {
            name: name.clone(),
            description: format!("{}, {}, 2^{} rows", key.system.name(), key.curve, key.domain_size.ilog2()),
            offered_per_second: Source::Stated.of(*per_second),
            latency_seconds: steady.map(|run| latency(run, Some(index))),
        });
    }
    reports
}

fn device_reports(fleet: &Fleet, run: &Run) -> Vec<DeviceReport> {
    let devices = fleet.devices().zip(&run.usage);
    devices.map(|((name, group), &usage)| device_report(name, group, usage, run.seconds)).collect()
}

fn device_report(name: &str, group: &Group, usage: Usage, run_seconds: f64) -> DeviceReport {
    let cores = group.model.cores().unwrap_or(1);
    let working = usage.working * (1.0 / f64::from(cores));
    let busy_seconds = working.seconds().max(usage.transferring);
    DeviceReport {
        name: name.into(),
        description: group.model.describe(),
        utilisation: Source::Simulated.of(busy_seconds / run_seconds),
        bottleneck: bottleneck(working + Time::on(Unit::Link, usage.transferring)),
    }
}

fn bottleneck(time: Time) -> Option<Bottleneck> {
    let unit = time.bottleneck()?;
    let shares = Term::ALL.map(|term| (term, Source::Modelled.of(time.seconds_in(term) / time.seconds())));
    Some(Bottleneck { term: unit.term(), unit: unit.name(), shares: shares.into() })
}

fn host_speeds(fleet: &Fleet) -> BTreeMap<&'static str, BTreeMap<&'static str, Figure>> {
    let speeds = fleet.host.speeds.iter();
    speeds.map(|(curve, speeds)| (curve.name(), named_speeds(speeds, fleet.speeds_source))).collect()
}

/// Gives speeds the names and the units that they have in a plan.
fn named_speeds(speeds: &Speeds, source: Source) -> BTreeMap<&'static str, Figure> {
    let figures = [
        ("ntt_ms", speeds.ntt * 1e3),
        ("msm_g1_ms", speeds.msm_g1 * 1e3),
        ("msm_g2_ms", speeds.msm_g2 * 1e3),
        ("pairing_ms", speeds.pairing * 1e3),
        ("multiplication_ns", speeds.multiplication * 1e9),
    ];
    figures.map(|(name, value)| (name, source.of(value))).into()
}

/// Counts a replica's memory as the daemon's admission does.
fn host_memory(circuits: &[Circuit], fleet: &Fleet, concurrent_proofs: usize) -> u64 {
    let working = circuits.iter().map(|circuit| circuit.key.working_bytes(fleet.host.cores as usize)).max();
    let keys: u64 = circuits.iter().map(|circuit| circuit.key.resident_bytes()).sum();
    keys + concurrent_proofs as u64 * working.unwrap_or(0)
}
