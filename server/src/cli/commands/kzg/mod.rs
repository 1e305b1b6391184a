//! `proverd kzg`: KZG for EIP-4844 and EIP-7594. A blob is a file of its bytes or their hex, and all other values are hex.

mod blob;
mod cell;
mod commit;
mod line;
mod opening;
mod prove;
mod recover;
mod setup;
mod verify;
mod verify_batch;

use clap::Subcommand;

use crate::{
    cli::{exit::Exit, options::Options},
    problem::Result,
};

/// The subcommands of `kzg`.
#[derive(Subcommand)]
pub enum KzgCommand {
    /// Print the commitment and the versioned hash of each blob
    Commit(commit::Commit),
    /// Print a blob's proof, those of its cells, or that of its value at one place
    Prove(prove::Prove),
    /// Print whether an opening, or a blob's proof, is valid or invalid
    #[command(override_usage = "proverd kzg verify --setup <SETUP> <COMMITMENT> <Z> <Y> <PROOF>\n       \
                                proverd kzg verify --setup <SETUP> --blob <BLOB> <COMMITMENT> <PROOF>")]
    Verify(verify::Verify),
    /// Verify the opening on each line of a file, and print an answer for each
    VerifyBatch(verify_batch::VerifyBatch),
    /// Put a blob together from any half of its cells
    Recover(recover::Recover),
}

/// Runs a subcommand of `kzg`.
pub async fn run(options: &Options, command: KzgCommand) -> Result<Exit> {
    match command {
        KzgCommand::Commit(arguments) => commit::run(options, arguments).await?,
        KzgCommand::Prove(arguments) => prove::run(options, arguments).await?,
        KzgCommand::Recover(arguments) => recover::run(options, arguments).await?,
        KzgCommand::Verify(arguments) => return verify::run(options, arguments).await,
        KzgCommand::VerifyBatch(arguments) => return verify_batch::run(options, arguments).await,
    }
    Ok(Exit::Done)
}
