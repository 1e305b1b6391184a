//! `proverd plan`: what a fleet would deliver.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use clap::Args;
use proverd_planner::MAX_PLAN_BYTES;
use tokio::task::spawn_blocking;

use crate::{
    cli::{
        environment,
        fault::system_fault,
        files::{self, Output},
        options::Options,
        print, progress,
    },
    config::MachineConfig,
    problem::Result,
};

/// The arguments of `plan`.
#[derive(Args)]
pub struct Plan {
    /// The fleet and the workload, in TOML; - for stdin
    plan: PathBuf,
    /// Draw latency against load into this file
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// How long to time this machine on each curve, if the plan gives no speeds for the host
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..=600))]
    measure_seconds: u64,
}

/// Prints the prediction, and draws its chart if `--svg` is given.
pub async fn run(options: &Options, arguments: Plan) -> Result<()> {
    let Plan { plan, svg, measure_seconds } = arguments;
    let text = files::read_text(&plan, "plan", "TOML", MAX_PLAN_BYTES)?;
    let chart = svg.map(|svg| chart_output(options, &svg, &plan)).transpose()?;
    let machine = this_machine(Duration::from_secs(measure_seconds))?;

    let spinner = progress::spinner("planning");
    let predict = move || {
        let folder = plan.parent().unwrap_or(Path::new(""));
        proverd_planner::plan(&text, folder, machine).map_err(|refusal| files::unusable(&plan, refusal))
    };
    let report = spawn_blocking(predict).await??;
    drop(spinner);

    if let Some(chart) = &chart {
        chart.write(report.svg().as_bytes())?;
    }
    if options.json {
        print::line(serde_json::to_string(&report).map_err(system_fault)?)?;
    } else if !chart.as_ref().is_some_and(Output::is_standard_output) {
        print::line(report)?;
    }
    chart.map_or(Ok(()), Output::keep)
}

fn chart_output(options: &Options, svg: &Path, plan: &Path) -> Result<Output> {
    let chart = Output::new(svg)?;
    if chart.would_replace(plan) {
        return Err(files::unusable(
            plan,
            "it holds the plan, and will not be overwritten; name another file",
        ));
    }
    if chart.is_standard_output() && options.json {
        return Err(files::json_needs_stdout());
    }
    Ok(chart)
}

/// The threads and the arithmetic that a daemon would use here, for a plan that has to time them.
fn this_machine(measuring_time: Duration) -> Result<proverd_planner::Machine> {
    let flags: MachineConfig = environment::read()?;
    let machine = flags.runtime_machine();
    Ok(proverd_planner::Machine { threads: machine.threads(), isa: machine.isa(), measuring_time })
}
