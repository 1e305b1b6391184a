use clap::Subcommand;
use proverd_tensor::{InstallError, Installation};
use serde_json::json;

use super::{args::Options, print, system_fault};
use crate::{
    daemon::devices::cache_folder,
    problem::{Problem, Result},
};

#[derive(Subcommand)]
pub enum TensorCommand {
    /// Install it with pip, for --device tensor, and print its path
    Install {
        /// Add JAX's driver for this accelerator; without one, it runs on XLA's CPU backend
        #[arg(long, value_name = "KIND", value_parser = ["tpu", "cuda"])]
        accelerator: Option<String>,
    },
}

pub async fn run(options: &Options, TensorCommand::Install { accelerator }: TensorCommand) -> Result<()> {
    let installation = Installation::in_folder(&cache_folder()?);
    let (path, spinner) = (installation.program().display().to_string(), print::spinner("installing"));
    let installed = tokio::task::spawn_blocking(move || installation.install(accelerator.as_deref())).await;
    drop(spinner);
    installed.map_err(system_fault)?.map_err(|error| match error {
        InstallError::Failed(_) => system_fault(error),
        _ => Problem::bad_request("config", error.to_string()),
    })?;
    print::line(if options.json { json!({ "worker": path }).to_string() } else { path })
}
