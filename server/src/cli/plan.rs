//! `proverd plan`: what a fleet would deliver.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use clap::Args;
use proverd_algebra::lanes::Isa;
use proverd_planner::MAX_PLAN_BYTES;

use super::{
    args::Options,
    files::{self, Output},
    parse_group, print, system_fault,
};
use crate::{problem::Result, workshop::Machine};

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

pub async fn run(options: &Options, Plan { plan, svg, measure_seconds }: Plan) -> Result<()> {
    let text = files::read_text(&plan, "plan", "TOML", MAX_PLAN_BYTES)?;
    let chart = svg.as_deref().map(Output::new).transpose()?;
    if chart.as_ref().is_some_and(|chart| chart.would_replace(&plan)) {
        return Err(files::unusable(
            &plan,
            "it holds the plan, and will not be overwritten; name another file",
        ));
    }
    let prints_chart = chart.as_ref().is_some_and(Output::is_standard_output);
    if prints_chart && options.json {
        return Err(files::json_needs_stdout());
    }
    let settings: Machine = parse_group(Machine::augment_args(clap::Command::new("proverd")), &[])?;
    let machine = proverd_planner::Machine {
        threads: settings.threads(),
        isa: settings.cpu_arithmetic.unwrap_or_else(Isa::best),
        measuring_time: Duration::from_secs(measure_seconds),
    };
    let spinner = print::spinner("planning");
    let work = move || {
        proverd_planner::plan(&text, plan.parent().unwrap_or(Path::new("")), machine)
            .map_err(|refusal| files::unusable(&plan, refusal))
    };
    let report = tokio::task::spawn_blocking(work).await.map_err(system_fault)??;
    drop(spinner);

    if let Some(chart) = &chart {
        chart.write(report.svg().as_bytes())?;
    }
    if options.json {
        print::line(serde_json::to_string(&report).map_err(system_fault)?)?;
    } else if !prints_chart {
        print::line(report)?;
    }
    chart.map_or(Ok(()), Output::keep)
}
