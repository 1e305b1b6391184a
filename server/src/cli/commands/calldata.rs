//! `proverd calldata`: a proof as the arguments of snarkjs's Solidity verifier.

use std::path::PathBuf;

use clap::Args;
use proverd_protocols::formats::calldata;

use crate::{
    cli::{files::ProofFiles, options::Options, print},
    problem::Result,
};

/// The arguments of `calldata`.
#[derive(Args)]
pub struct Calldata {
    public: PathBuf,
    proof: PathBuf,
}

/// Prints the verifier's arguments with commas between them, or in JSON as an array.
pub fn run(options: &Options, arguments: Calldata) -> Result<()> {
    let json = ProofFiles::read(&arguments.proof, &arguments.public)?.to_json()?;
    let words = calldata::from_json(&json)?;
    let list = calldata::to_arguments(&words);
    print::line(if options.json { format!("[{list}]") } else { list })
}
