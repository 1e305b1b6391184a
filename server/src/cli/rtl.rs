use proverd_processor::simulator::{Simulator, build::BuildError};
use serde_json::json;

use super::{args::Options, print, system_fault};
use crate::{
    daemon::devices::simulator_folder,
    problem::{Problem, Result},
};

pub async fn build(options: &Options) -> Result<()> {
    let (folder, spinner) = (simulator_folder()?, print::spinner("building the simulator"));
    let built = tokio::task::spawn_blocking(move || Simulator::build(&folder)).await;
    drop(spinner);
    let simulator = built.map_err(system_fault)?.map_err(|error| match error {
        BuildError::Failed(_) => system_fault(error),
        _ => Problem::bad_request("config", error.to_string()),
    })?;
    let path = simulator.program.display().to_string();
    print::line(if options.json { json!({ "simulator": path }).to_string() } else { path })
}
