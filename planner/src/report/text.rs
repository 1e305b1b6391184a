//! The report for a terminal.

use std::fmt::{self, Display, Formatter};

use super::{
    contents::{DeviceReport, Latency, Report},
    numbers::{duration, rounded},
};
use crate::figure::{Figure, Source};

const GIBIBYTE: f64 = (1 << 30) as f64;

/// The cells of one line of a table.
type Row = Vec<String>;

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(name) = &self.name {
            writeln!(f, "{name}\n")?;
        }
        table(f, &summary_rows(self))?;
        table(f, &circuit_rows(self))?;
        table(f, &device_rows(self))?;
        for (curve, speeds) in &self.host_speeds {
            let values: Vec<_> =
                speeds.iter().map(|(name, figure)| format!("{name} = {}", rounded(figure.value))).collect();
            let source = speeds.values().next().map_or("", |figure| figure.source.name());
            writeln!(f, "speeds.{curve} = {{ {} }}  # {source}", values.join(", "))?;
        }
        write!(
            f,
            "The simulation's costs are modelled: a CPU's from its speeds, any other's from its design."
        )?;
        for note in &self.notes {
            write!(f, "\n{note}")?;
        }
        Ok(())
    }
}

fn summary_rows(report: &Report) -> Vec<Row> {
    let row = |label: &str, text: String, source: Source| vec![label.into(), text, source.name().into()];
    let rate =
        |label, figure: Figure| row(label, format!("{} proofs/s", rounded(figure.value)), figure.source);
    let replicas = format!("{}, with {} at a time on each", report.replicas, report.concurrent_proofs);
    let memory = format!("{} GiB on each replica", rounded(report.host_memory_bytes.value / GIBIBYTE));
    vec![
        row("Replicas", replicas, Source::Stated),
        rate("Offered", report.offered_per_second),
        rate("Throughput", report.throughput_per_second),
        rate("Capacity", report.capacity_per_second),
        row("Host memory", memory, report.host_memory_bytes.source),
    ]
}

fn circuit_rows(report: &Report) -> Vec<Row> {
    let head = ["Circuit", "", "Proofs/s (stated)", "Latency: mean, p50, p90, p99 (simulated)"];
    let mut rows = vec![head.map(String::from).into()];
    for circuit in &report.circuits {
        rows.push(latency_row(
            &circuit.name,
            &circuit.description,
            circuit.offered_per_second,
            circuit.latency_seconds,
        ));
    }
    if report.circuits.len() > 1 {
        rows.push(latency_row("All", "", report.offered_per_second, report.latency_seconds));
    }
    rows
}

fn device_rows(report: &Report) -> Vec<Row> {
    let head = ["Device", "", "Busy (simulated)", "Bottleneck: compute, layout, memory (modelled)"];
    let mut rows = vec![head.map(String::from).into()];
    rows.extend(report.devices.iter().map(device_row));
    rows
}

fn latency_row(name: &str, description: &str, offered: Figure, latency: Option<Latency>) -> Row {
    let times = match latency {
        Some(Latency { mean, p50, p90, p99 }) => {
            [mean, p50, p90, p99].map(|figure| duration(figure.value)).join(", ")
        }
        None => "unbounded: overloaded".into(),
    };
    vec![name.into(), description.into(), rounded(offered.value), times]
}

fn device_row(device: &DeviceReport) -> Row {
    let percent = |figure: &Figure| format!("{:.0}%", 100.0 * figure.value);
    let bottleneck = match &device.bottleneck {
        Some(bottleneck) => {
            let shares: Vec<_> = bottleneck.shares.values().map(percent).collect();
            format!("{} ({}): {}", bottleneck.term.name(), bottleneck.unit, shares.join(", "))
        }
        None => "none: it gets no work".into(),
    };
    vec![device.name.clone(), device.description.clone(), percent(&device.utilisation), bottleneck]
}

/// Writes rows with their columns aligned, and then an empty line.
fn table(f: &mut Formatter<'_>, rows: &[Row]) -> fmt::Result {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    for row in rows {
        let cells: Vec<_> =
            row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}", width(column))).collect();
        writeln!(f, "{}", cells.join("  ").trim_end())?;
    }
    writeln!(f)
}
