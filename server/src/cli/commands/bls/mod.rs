//! `proverd bls`: BLS signatures on BLS12-381. Every public key, message and signature is hex.

pub mod keys;
mod points;
mod sign;
mod suite;
mod verify;

use clap::Subcommand;
use proverd_engine::Curve;

use crate::{
    cli::{exit::Exit, options::Options},
    problem::Result,
};

/// The subcommands of `bls`.
#[derive(Subcommand)]
pub enum BlsCommand {
    /// Write a new secret key to a new file, and print its public key
    Keygen(keys::KeyFile),
    /// Print the public key of a secret key
    PublicKey(keys::KeyFile),
    /// Print the signature of a message
    Sign(sign::Sign),
    /// Print whether a signature is valid or invalid
    Verify(verify::Verify),
    /// Verify the signature on each line of a file, and print an answer for each
    VerifyBatch(verify::VerifyBatch),
    /// Print the sum of signatures, or of public keys
    Aggregate(points::Aggregate),
    /// Print the point that RFC 9380 hashes a message to
    Hash(points::Hash),
}

/// Runs a subcommand of `bls`.
pub async fn run(options: &Options, command: BlsCommand) -> Result<Exit> {
    options.check_curve(Curve::Bls12_381)?;
    match command {
        BlsCommand::Keygen(file) => keys::generate(options, &file.secret_key, file.keys_in).await?,
        BlsCommand::PublicKey(file) => keys::print_public_key(options, file).await?,
        BlsCommand::Sign(arguments) => sign::run(options, arguments).await?,
        BlsCommand::Verify(arguments) => return verify::one(options, arguments).await,
        BlsCommand::VerifyBatch(arguments) => return verify::batch(options, arguments).await,
        BlsCommand::Aggregate(arguments) => points::aggregate(options, arguments).await?,
        BlsCommand::Hash(arguments) => points::hash(options, arguments).await?,
    }
    Ok(Exit::Done)
}
