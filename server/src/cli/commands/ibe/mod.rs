//! `proverd ibe`: identity-based and timelock encryption of files.
//!
//! A file that is written must be new. `-` is the standard input or output.

mod decrypt;
mod encrypt;
mod identity;
mod master;
mod public_key;

use clap::Subcommand;
use proverd_engine::Curve;

use crate::{cli::options::Options, problem::Result};

/// The subcommands of `ibe`.
#[derive(Subcommand)]
pub enum IbeCommand {
    /// Write a new master key, and print its public key
    Setup(master::Master),
    /// Write the key of an identity or a round
    Extract(master::Extract),
    /// Encrypt a file to an identity, or until a round of drand
    Encrypt(encrypt::Encrypt),
    /// Decrypt a file
    Decrypt(decrypt::Decrypt),
}

/// Runs a subcommand of `ibe`.
pub async fn run(options: &Options, command: IbeCommand) -> Result<()> {
    options.check_curve(Curve::Bls12_381)?;
    match command {
        IbeCommand::Setup(arguments) => master::setup(options, arguments).await,
        IbeCommand::Extract(arguments) => master::extract(options, arguments).await,
        IbeCommand::Encrypt(arguments) => encrypt::run(options, arguments).await,
        IbeCommand::Decrypt(arguments) => decrypt::run(options, arguments).await,
    }
}
