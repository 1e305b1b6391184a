//! The report for a terminal.

use std::fmt::{self, Display, Formatter};

use super::{DeviceReport, Figure, Latency, Report, duration, rounded};

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(name) = &self.name {
            writeln!(f, "{name}\n")?;
        }
        let row =
            |label: &str, figure: Figure, text: String| vec![label.into(), text, figure.source.name().into()];
        let rate = |label, figure: Figure| row(label, figure, format!("{} proofs/s", rounded(figure.value)));
        let gibibytes = rounded(self.host_memory_bytes.value / f64::from(1 << 30));
        let summary = [
            vec![
                "Replicas".into(),
                format!("{}, with {} at a time on each", self.replicas, self.concurrent_proofs),
                "stated".into(),
            ],
            rate("Offered", self.offered_per_second),
            rate("Throughput", self.throughput_per_second),
            rate("Capacity", self.capacity_per_second),
            row("Host memory", self.host_memory_bytes, format!("{gibibytes} GiB on each replica")),
        ];
        table(f, summary)?;

        let circuits = self.circuits.iter().map(|circuit| {
            latency_row(
                &circuit.name,
                &circuit.description,
                circuit.offered_per_second,
                circuit.latency_seconds,
            )
        });
        let all = (self.circuits.len() > 1)
            .then(|| latency_row("All", "", self.offered_per_second, self.latency_seconds));
        let head = ["Circuit", "", "Proofs/s (stated)", "Latency: mean, p50, p90, p99 (simulated)"];
        table(f, [head.map(String::from).into()].into_iter().chain(circuits).chain(all))?;

        let head = ["Device", "", "Busy (simulated)", "Bottleneck: compute, layout, memory (modelled)"];
        table(f, [head.map(String::from).into()].into_iter().chain(self.devices.iter().map(device_row)))?;

        for (curve, speeds) in &self.host_speeds {
            let values = Vec::from_iter(
                speeds.iter().map(|(name, figure)| format!("{name} = {}", rounded(figure.value))),
            );
            let source = speeds.values().next().map_or("", |figure| figure.source.name());
            writeln!(f, "speeds.{curve} = {{ {} }}  # {source}", values.join(", "))?;
        }
        write!(
            f,
            "The simulation's costs are modelled: a CPU's from its speeds, any other's from its design."
        )?;
        self.notes.iter().try_for_each(|note| write!(f, "\n{note}"))
    }
}

fn latency_row(name: &str, description: &str, offered: Figure, latency: Option<Latency>) -> Vec<String> {
    let times = |Latency { mean, p50, p90, p99 }| {
        [mean, p50, p90, p99].map(|figure: Figure| duration(figure.value)).join(", ")
    };
    vec![
        name.into(),
        description.into(),
        rounded(offered.value),
        latency.map_or("unbounded: overloaded".into(), times),
    ]
}

fn device_row(device: &DeviceReport) -> Vec<String> {
    let percent = |figure: &Figure| format!("{:.0}%", 100.0 * figure.value);
    let bottleneck = device.bottleneck.as_ref().map_or("none: it gets no work".into(), |found| {
        let shares = Vec::from_iter(found.shares.values().map(percent)).join(", ");
        format!("{} ({}): {shares}", found.term.name(), found.unit)
    });
    vec![device.name.clone(), device.description.clone(), percent(&device.utilisation), bottleneck]
}

fn table(f: &mut Formatter<'_>, rows: impl IntoIterator<Item = Vec<String>>) -> fmt::Result {
    let rows = Vec::from_iter(rows);
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    for row in &rows {
        let cells = row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}", width(column)));
        writeln!(f, "{}", Vec::from_iter(cells).join("  ").trim_end())?;
    }
    writeln!(f)
}
