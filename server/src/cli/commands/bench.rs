//! `proverd bench`: times one operator in-process, and checks its result against the reference.

use clap::{Args, ValueEnum};
use proverd_engine::{Cancel, Curve, Engine, Operator, Outcome, Program, Report, benchmark, reference};
use proverd_proto::v1::ErrorReason;
use proverd_remote::names;
use serde_json::json;
use tokio::task::spawn_blocking;

use crate::{
    cli::{local, options::Options, print, progress},
    convert,
    problem::{Problem, Result},
};

const DEFAULT_LOG_N: u32 = 16;
const DEFAULT_PAIRING_LOG_N: u32 = 0;
const MAX_PAIRING_LOG_N: u32 = 14;

/// An operator that can be timed.
#[derive(Clone, Copy, ValueEnum)]
enum BenchOperator {
    Ntt,
    MsmG1,
    MsmG2,
    Pairing,
}

impl From<BenchOperator> for Operator {
    fn from(operator: BenchOperator) -> Self {
        match operator {
            BenchOperator::Ntt => Self::Ntt,
            BenchOperator::MsmG1 => Self::MsmG1,
            BenchOperator::MsmG2 => Self::MsmG2,
            BenchOperator::Pairing => Self::Pairing,
        }
    }
}

/// The arguments of `bench`.
#[derive(Args)]
pub struct Bench {
    operator: BenchOperator,

    /// The size is 2^N elements or pairs [default: 16, or 0 for a pairing]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=24))]
    log_n: Option<u32>,
    /// Timed runs after one warm-up; the median counts
    #[arg(long, value_name = "N", default_value = "5", value_parser = clap::value_parser!(u32).range(1..=1000))]
    runs: u32,
}

/// What is timed, with the defaults filled in.
#[derive(Clone, Copy)]
struct Benchmark {
    operator: Operator,
    curve: Curve,
    log_n: u32,
    runs: u32,
}

struct Measurement {
    /// That of the last run, with the median time.
    report: Report,
    matches_reference: bool,
}

/// Prints the time or the cycles that the operator took. A wrong result is a fault.
pub async fn run(options: &Options, arguments: Bench) -> Result<()> {
    let curve = options.required_curve()?;
    let operator = Operator::from(arguments.operator);
    let is_pairing = operator == Operator::Pairing;
    let log_n = arguments.log_n.unwrap_or(if is_pairing { DEFAULT_PAIRING_LOG_N } else { DEFAULT_LOG_N });
    let pool = local::runtime(options)?.pool.pinned(options.pin()?)?;
    if is_pairing && log_n > MAX_PAIRING_LOG_N {
        let rule = format!("--log-n is at most {MAX_PAIRING_LOG_N} for a pairing");
        return Err(Problem::bad_request("log_n", rule));
    }
    let benchmark = Benchmark { operator, curve, log_n, runs: arguments.runs };

    let spinner = progress::spinner("timing");
    let measurement = spawn_blocking(move || benchmark.measure(&pool)).await??;
    drop(spinner);

    benchmark.print(options, &measurement)?;
    if !measurement.matches_reference {
        return Err(Problem::new(ErrorReason::DeviceFault, "the result differs from the reference"));
    }
    Ok(())
}

impl Benchmark {
    fn measure(self, engine: &dyn Engine) -> Result<Measurement> {
        let program = benchmark::program(self.operator, self.curve, self.log_n)
            .ok_or_else(|| Problem::bad_request("log_n", "the curve has no NTT of that size"))?;
        let outcome = median_run(engine, &program, self.runs)?;
        let matches_reference = reference::matches(&program, &outcome.outputs);
        Ok(Measurement { report: outcome.report, matches_reference })
    }

    fn print(self, options: &Options, measurement: &Measurement) -> Result<()> {
        let Self { operator, curve, log_n, runs } = self;
        let ran = &measurement.report.ran;
        let seconds = measurement.report.elapsed.as_secs_f64();
        let mut json = json!({
            "operator": operator.name(),
            "curve": curve.name(),
            "log_n": log_n,
            "seconds": seconds,
            "checked": measurement.matches_reference,
            "ran": print::ran(&convert::ran(ran)),
        });
        let mut taken = format!("{:.3} ms, the median of {runs} runs", seconds * 1e3);
        if let Some(clock) = ran.clocked.get(&operator).map(names::clock) {
            let utilisation = print::utilisation(&clock);
            json["cycles"] = clock.cycles.into();
            json["utilisation"] = utilisation.into();
            taken = format!("{} cycles, with the PEs {:.0}% busy", clock.cycles, 100.0 * utilisation);
        }
        let kinds: Vec<_> = ran.kinds.get(&operator).into_iter().flatten().map(|kind| kind.name()).collect();
        let text = format!("{operator} of 2^{log_n} on {curve} ({}): {taken}", kinds.join(", "));
        print::text_or_json(options, text, json)
    }
}

/// Runs a program `runs` times, and returns the last outcome with the median time.
///
/// A run before those lets the device build its tables. Where cycles are counted, that one is enough.
fn median_run(engine: &dyn Engine, program: &Program, runs: u32) -> Result<Outcome> {
    let run = || engine.submit(program.clone(), &Cancel::default()).wait();
    let mut last = run()?;
    if !last.report.ran.clocked.is_empty() {
        return Ok(last);
    }
    let mut times = Vec::new();
    for _ in 0..runs {
        last = run()?;
        times.push(last.report.elapsed);
    }
    times.sort();
    last.report.elapsed = times[times.len() / 2];
    Ok(last)
}
