use proverd_engine::{Cancel, Engine, Operator, Outcome, Program, benchmark, reference};
use proverd_proto::v1::ErrorReason;
use proverd_remote::names;
use serde_json::json;

use super::{
    args::{Bench, BenchOperator, Options},
    local_workshop, print, system_fault,
};
use crate::{
    convert,
    problem::{Problem, Result},
};

pub async fn run(options: &Options, arguments: Bench) -> Result<()> {
    let (curve, runs) = (options.required_curve()?, arguments.runs);
    let (operator, usual_log_n) = match arguments.operator {
        BenchOperator::Ntt => (Operator::Ntt, 16),
        BenchOperator::MsmG1 => (Operator::MsmG1, 16),
        BenchOperator::MsmG2 => (Operator::MsmG2, 16),
        BenchOperator::Pairing => (Operator::Pairing, 0),
    };
    let (log_n, pool) =
        (arguments.log_n.unwrap_or(usual_log_n), local_workshop(options)?.pool.pinned(options.pin()?)?);
    if operator == Operator::Pairing && log_n > 14 {
        return Err(Problem::bad_request("log_n", "--log-n is at most 14 for a pairing"));
    }
    let spinner = print::spinner("timing");
    let measure = move || {
        let program = benchmark::program(operator, curve, log_n)
            .ok_or_else(|| Problem::bad_request("log_n", "the curve has no NTT of that size"))?;
        let median = median_run(&pool, &program, runs)?;
        Ok::<_, Problem>((reference::matches(&program, &median.outputs), median.report))
    };
    let (checked, report) = tokio::task::spawn_blocking(measure).await.map_err(system_fault)??;
    drop(spinner);

    let seconds = report.elapsed.as_secs_f64();
    let mut result = json!({
        "operator": operator.name(),
        "curve": curve.name(),
        "log_n": log_n,
        "seconds": seconds,
        "checked": checked,
        "ran": print::ran(&convert::ran(&report.ran)),
    });
    let kinds: Vec<_> =
        report.ran.kinds.get(&operator).into_iter().flatten().map(|kind| kind.name()).collect();
    let mut taken = format!("{:.3} ms, the median of {runs} runs", seconds * 1e3);
    if let Some(clock) = report.ran.clocked.get(&operator).map(names::clock) {
        let utilisation = print::utilisation(&clock);
        (result["cycles"], result["utilisation"]) = (clock.cycles.into(), utilisation.into());
        taken = format!("{} cycles, with the PEs {:.0}% busy", clock.cycles, 100.0 * utilisation);
    }
    let text = format!("{operator} of 2^{log_n} on {curve} ({}): {taken}", kinds.join(", "));
    print::line(if options.json { result.to_string() } else { text })?;
    if checked {
        Ok(())
    } else {
        Err(Problem::new(ErrorReason::DeviceFault, "the result differs from the reference"))
    }
}

/// The first run lets the device build its tables, and does not count. One run is enough where cycles are counted.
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
