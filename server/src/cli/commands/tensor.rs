//! `proverd tensor`: installs the worker for TPUs.

use clap::{Subcommand, ValueEnum};
use proverd_tensor::{InstallError, Installation};
use serde_json::json;
use tokio::task::spawn_blocking;

use crate::{
    cli::{fault::system_fault, options::Options, print, progress},
    devices::cache_folder,
    problem::{Problem, Result},
};

/// The subcommands of `tensor`.
#[derive(Subcommand)]
pub enum TensorCommand {
    /// Install it with pip, for --device tensor, and print its path
    Install {
        /// Add JAX's driver for this accelerator; without one, it runs on XLA's CPU backend
        #[arg(long, value_name = "KIND")]
        accelerator: Option<Accelerator>,
    },
}

/// A value of `--accelerator`.
#[derive(Clone, Copy, ValueEnum)]
pub enum Accelerator {
    Tpu,
    Cuda,
}

impl Accelerator {
    /// The extra of the worker's Python package that brings its driver.
    fn extra(self) -> &'static str {
        match self {
            Self::Tpu => "tpu",
            Self::Cuda => "cuda",
        }
    }
}

/// Installs the worker in the user's cache, and prints its path.
pub async fn run(options: &Options, command: TensorCommand) -> Result<()> {
    let TensorCommand::Install { accelerator } = command;
    let installation = Installation::in_folder(&cache_folder()?);
    let path = installation.program().display().to_string();
    let spinner = progress::spinner("installing");
    let installed = spawn_blocking(move || installation.install(accelerator.map(Accelerator::extra))).await?;
    drop(spinner);
    installed.map_err(|error| match error {
        InstallError::Failed(_) => system_fault(error),
        _ => Problem::bad_config(error),
    })?;
    print::text_or_json(options, &path, json!({ "worker": path }))
}
