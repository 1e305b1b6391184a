//! Latency against load, as an SVG. The latency is on a logarithmic scale.

use super::{Latency, Report, duration, rounded};

const WIDTH: f64 = 760.0;
const HEIGHT: f64 = 440.0;
const LEFT: f64 = 84.0;
const RIGHT: f64 = WIDTH - 28.0;
const TOP: f64 = 92.0;
const BOTTOM: f64 = HEIGHT - 56.0;
const MOST_TICKS: usize = 10;
/// A planned load that is further beyond the capacity would squeeze the curves.
const FURTHEST_LOAD: f64 = 2.0;

/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const SERIES: [(&str, &str); 3] = [("p50", "#0072b2"), ("p90", "#009e73"), ("p99", "#d55e00")];

fn percentiles(latency: Latency) -> [f64; 3] {
    [latency.p50, latency.p90, latency.p99].map(|figure| figure.value)
}

/// 1, 2 and 5 times the powers of ten, in order.
fn round_numbers() -> impl DoubleEndedIterator<Item = f64> {
    (-15..=15).flat_map(|exponent| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(exponent)))
}

struct Canvas {
    elements: Vec<String>,
    most_load: f64,
    latencies: (f64, f64),
}

impl Canvas {
    fn x(&self, load: f64) -> f64 {
        LEFT + (RIGHT - LEFT) * load / self.most_load
    }

    fn y(&self, seconds: f64) -> f64 {
        let (least, most) = self.latencies;
        BOTTOM - (BOTTOM - TOP) * (seconds / least).ln() / (most / least).ln()
    }

    fn text(&mut self, (x, y): (f64, f64), attributes: &str, text: &str) {
        self.elements.push(format!(r#"<text x="{x:.1}" y="{y:.1}" {attributes}>{}</text>"#, escaped(text)));
    }

    fn line(&mut self, points: &[(f64, f64)], attributes: &str) {
        let points = Vec::from_iter(points.iter().map(|(x, y)| format!("{x:.1},{y:.1}"))).join(" ");
        self.elements.push(format!(r#"<polyline points="{points}" fill="none" {attributes}/>"#));
    }

    fn axes(&mut self) {
        const GRID: &str = r##"stroke="#e3e3e3""##;
        let (least, most) = self.latencies;
        let ticks = Vec::from_iter(round_numbers().filter(|tick| (least..=most).contains(tick)));
        for &tick in ticks.iter().step_by(if ticks.len() > MOST_TICKS { 3 } else { 1 }) {
            let y = self.y(tick);
            self.line(&[(LEFT, y), (RIGHT, y)], GRID);
            self.text((LEFT - 8.0, y + 4.0), r#"text-anchor="end""#, &duration(tick));
        }
        let step = round_numbers().find(|step| self.most_load / step <= 8.0).unwrap_or(self.most_load);
        for tick in (0..=(self.most_load / step) as u32).map(|index| f64::from(index) * step) {
            let x = self.x(tick);
            self.line(&[(x, TOP), (x, BOTTOM)], GRID);
            self.text((x, BOTTOM + 18.0), r#"text-anchor="middle""#, &rounded(tick));
        }
        self.text(
            ((LEFT + RIGHT) / 2.0, HEIGHT - 14.0),
            r#"text-anchor="middle""#,
            "Offered load, in proofs a second",
        );
        self.text(
            (-(TOP + BOTTOM) / 2.0, 18.0),
            r#"text-anchor="middle" transform="rotate(-90)""#,
            "Latency",
        );
    }

    /// Its label is `rise` above the plot, on the side that has more room.
    fn marker(&mut self, load: f64, rise: f64, label: &str) {
        let x = self.x(load);
        self.line(&[(x, TOP - rise - 10.0), (x, BOTTOM)], r##"stroke="#555" stroke-dasharray="4 4""##);
        let (shift, anchor) = if x > WIDTH / 2.0 { (-6.0, "end") } else { (6.0, "start") };
        let attributes =
            format!(r##"text-anchor="{anchor}" stroke="#fff" stroke-width="6" paint-order="stroke""##);
        self.text((x + shift, TOP - rise), &attributes, label);
    }
}

impl Report {
    pub fn svg(&self) -> String {
        let (offered, capacity) = (self.offered_per_second.value, self.capacity_per_second.value);
        let shown_load = Some(offered).filter(|&load| load <= FURTHEST_LOAD * capacity);
        let points = &self.latency_against_load;
        let all = || points.iter().flat_map(|point| percentiles(point.latency_seconds));
        let (least, most) = (all().fold(f64::INFINITY, f64::min), all().fold(0.0, f64::max));
        let mut canvas = Canvas {
            elements: Vec::new(),
            most_load: 1.04 * shown_load.unwrap_or(0.0).max(capacity),
            latencies: (
                round_numbers().rfind(|&tick| tick < least).unwrap_or(least),
                round_numbers().find(|&tick| tick > most).unwrap_or(most),
            ),
        };
        let title = self.name.as_deref().unwrap_or("Latency against load");
        canvas.text((LEFT, 26.0), r#"font-size="16" font-weight="bold""#, title);
        let overload = format!(". Overloaded at {} a second", rounded(offered));
        let method =
            format!("Simulated, from modelled costs{}", if self.overloaded { &overload } else { "" });
        canvas.text((LEFT, 46.0), r##"fill="#555""##, &method);
        canvas.axes();
        canvas.marker(capacity, 22.0, &format!("capacity {} (simulated)", rounded(capacity)));
        if let Some(load) = shown_load {
            canvas.marker(load, 6.0, &format!("planned {} (stated)", rounded(load)));
        }
        for (index, (name, colour)) in SERIES.into_iter().enumerate() {
            let curve = Vec::from_iter(points.iter().map(|point| {
                (
                    canvas.x(point.offered_per_second.value),
                    canvas.y(percentiles(point.latency_seconds)[index]),
                )
            }));
            let (stroke, x) =
                (format!(r#"stroke="{colour}" stroke-width="2.5""#), RIGHT - 190.0 + 68.0 * index as f64);
            canvas.line(&curve, &format!(r#"id="{name}" {stroke}"#));
            canvas.line(&[(x, 42.0), (x + 22.0, 42.0)], &stroke);
            canvas.text((x + 28.0, 46.0), "", name);
        }
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" role="img" font-family="sans-serif" font-size="12" fill="#222">
<title>{}</title>
<rect width="100%" height="100%" fill="#fff"/>
{}
</svg>
"##,
            escaped(title),
            canvas.elements.join("\n"),
        )
    }
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
