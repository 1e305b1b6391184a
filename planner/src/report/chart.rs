//! Latency against load, as an SVG. The latency is on a logarithmic scale.

use super::{
    contents::{Latency, Point, Report},
    numbers::{duration, rounded},
};

const WIDTH: f64 = 760.0;
const HEIGHT: f64 = 440.0;
const LEFT: f64 = 84.0;
const RIGHT: f64 = WIDTH - 28.0;
const TOP: f64 = 92.0;
const BOTTOM: f64 = HEIGHT - 56.0;
/// With more round latencies than this, only one in each power of ten is marked.
const MOST_LATENCY_TICKS: usize = 10;
const MOST_LOAD_STEPS: f64 = 8.0;
/// The load axis goes this far, as a multiple of the largest load that is marked.
const LOAD_MARGIN: f64 = 1.04;
const GRID: &str = r##"stroke="#e3e3e3""##;
/// The largest planned load that is marked, as a multiple of the capacity. More would squeeze the curves.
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

/// The elements of the chart so far, and the ranges of its axes.
struct Canvas {
    elements: Vec<String>,
    most_load: f64,
    least_seconds: f64,
    most_seconds: f64,
}

impl Canvas {
    /// Makes an empty canvas whose latency axis holds all points, between round numbers.
    fn new(points: &[Point], most_load: f64) -> Self {
        let latencies = || points.iter().flat_map(|point| percentiles(point.latency_seconds));
        let least = latencies().fold(f64::INFINITY, f64::min);
        let most = latencies().fold(0.0, f64::max);
        Self {
            elements: Vec::new(),
            most_load,
            least_seconds: round_numbers().rfind(|&tick| tick < least).unwrap_or(least),
            most_seconds: round_numbers().find(|&tick| tick > most).unwrap_or(most),
        }
    }

    fn x(&self, load: f64) -> f64 {
        LEFT + (RIGHT - LEFT) * load / self.most_load
    }

    fn y(&self, seconds: f64) -> f64 {
        BOTTOM
            - (BOTTOM - TOP) * (seconds / self.least_seconds).ln()
                / (self.most_seconds / self.least_seconds).ln()
    }

    fn text(&mut self, (x, y): (f64, f64), attributes: &str, text: &str) {
        self.elements.push(format!(r#"<text x="{x:.1}" y="{y:.1}" {attributes}>{}</text>"#, escaped(text)));
    }

    fn line(&mut self, points: &[(f64, f64)], attributes: &str) {
        let points = Vec::from_iter(points.iter().map(|(x, y)| format!("{x:.1},{y:.1}"))).join(" ");
        self.elements.push(format!(r#"<polyline points="{points}" fill="none" {attributes}/>"#));
    }

    fn axes(&mut self) {
        let range = self.least_seconds..=self.most_seconds;
        let ticks: Vec<_> = round_numbers().filter(|tick| range.contains(tick)).collect();
        let stride = if ticks.len() > MOST_LATENCY_TICKS { 3 } else { 1 };
        for &tick in ticks.iter().step_by(stride) {
            let y = self.y(tick);
            self.line(&[(LEFT, y), (RIGHT, y)], GRID);
            self.text((LEFT - 8.0, y + 4.0), r#"text-anchor="end""#, &duration(tick));
        }
        let step =
            round_numbers().find(|step| self.most_load / step <= MOST_LOAD_STEPS).unwrap_or(self.most_load);
        let steps = (self.most_load / step) as u32;
        for index in 0..=steps {
            let tick = f64::from(index) * step;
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

    /// Draws a dashed line at a load. Its label is `rise` above the plot, on the side that has more room.
    fn marker(&mut self, load: f64, rise: f64, label: &str) {
        let x = self.x(load);
        self.line(&[(x, TOP - rise - 10.0), (x, BOTTOM)], r##"stroke="#555" stroke-dasharray="4 4""##);
        let (shift, anchor) = if x > WIDTH / 2.0 { (-6.0, "end") } else { (6.0, "start") };
        let attributes =
            format!(r##"text-anchor="{anchor}" stroke="#fff" stroke-width="6" paint-order="stroke""##);
        self.text((x + shift, TOP - rise), &attributes, label);
    }

    /// Draws the curve of each percentile, and its entry in the legend.
    fn curves(&mut self, points: &[Point]) {
        for (index, (name, colour)) in SERIES.into_iter().enumerate() {
            let mut curve = Vec::new();
            for point in points {
                let seconds = percentiles(point.latency_seconds)[index];
                curve.push((self.x(point.offered_per_second.value), self.y(seconds)));
            }
            let stroke = format!(r#"stroke="{colour}" stroke-width="2.5""#);
            self.line(&curve, &format!(r#"id="{name}" {stroke}"#));

            let legend_x = RIGHT - 190.0 + 68.0 * index as f64;
            self.line(&[(legend_x, 42.0), (legend_x + 22.0, 42.0)], &stroke);
            self.text((legend_x + 28.0, 46.0), "", name);
        }
    }
}

impl Report {
    /// Draws the latency against the load, as an SVG document.
    pub fn svg(&self) -> String {
        let offered = self.offered_per_second.value;
        let capacity = self.capacity_per_second.value;
        let shows_offered = offered <= FURTHEST_LOAD * capacity;
        let largest_load = if shows_offered { offered.max(capacity) } else { capacity };
        let mut canvas = Canvas::new(&self.latency_against_load, LOAD_MARGIN * largest_load);

        let title = self.name.as_deref().unwrap_or("Latency against load");
        canvas.text((LEFT, 26.0), r#"font-size="16" font-weight="bold""#, title);
        let mut method = String::from("Simulated, from modelled costs");
        if self.overloaded {
            method += &format!(". Overloaded at {} a second", rounded(offered));
        }
        canvas.text((LEFT, 46.0), r##"fill="#555""##, &method);
        canvas.axes();
        canvas.marker(capacity, 22.0, &format!("capacity {} (simulated)", rounded(capacity)));
        if shows_offered {
            canvas.marker(offered, 6.0, &format!("planned {} (stated)", rounded(offered)));
        }
        canvas.curves(&self.latency_against_load);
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
