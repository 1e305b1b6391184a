//! `--setup`, which every `kzg` command takes.

use std::path::PathBuf;

use clap::Args;
use proverd_engine::Curve;

use crate::{
    cli::{
        backend::{CircuitArgument, Target},
        options::Options,
    },
    problem::Result,
};

/// The trusted setup of a `kzg` command.
#[derive(Args)]
pub struct Setup {
    /// A registered name, or a file such as c-kzg's trusted_setup.txt
    #[arg(long, value_name = "SETUP")]
    setup: PathBuf,
}

impl Setup {
    /// Readies the setup on the backend that the flags choose.
    pub async fn load(&self, options: &Options) -> Result<Target> {
        options.check_curve(Curve::Bls12_381)?;
        CircuitArgument::setup(options, &self.setup)?.load(options).await
    }
}
