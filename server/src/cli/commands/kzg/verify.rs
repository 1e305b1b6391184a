//! `kzg verify`.

use std::path::PathBuf;

use clap::Args;
use proverd_proto::v1::{self, kzg_opening::Claim};

use super::{
    blob::read_blob,
    opening::{evaluation, opening, verify_openings},
    setup::Setup,
};
use crate::{
    cli::{exit::Exit, fault::no_verdict, options::Options, print},
    problem::{Problem, Result},
};

/// The arguments of `kzg verify`.
#[derive(Args)]
pub struct Verify {
    #[command(flatten)]
    setup: Setup,
    /// In place of Z and Y: the blob that the commitment should be to
    #[arg(long, value_name = "BLOB")]
    blob: Option<PathBuf>,
    /// COMMITMENT Z Y PROOF, or with --blob COMMITMENT PROOF
    #[arg(required = true, value_name = "HEX")]
    values: Vec<String>,
}

impl Verify {
    fn opening(&self) -> Result<v1::KzgOpening> {
        match (&self.blob, &self.values[..]) {
            (None, [commitment, z, y, proof]) => {
                let claim = evaluation(z, y)?;
                opening(commitment, Some(claim), proof)
            }
            (Some(path), [commitment, proof]) => {
                let claim = Claim::Blob(read_blob(path)?);
                opening(commitment, Some(claim), proof)
            }
            _ => Err(Problem::bad_request(
                "values",
                "give COMMITMENT Z Y PROOF, or --blob BLOB COMMITMENT PROOF",
            )),
        }
    }
}

/// Prints the verdict, and returns its exit status.
pub async fn run(options: &Options, arguments: Verify) -> Result<Exit> {
    let opening = arguments.opening()?;
    let setup = arguments.setup.load(options).await?;
    let mut answers = verify_openings(options, &setup, vec![opening]).await?;
    let response = answers.pop().ok_or_else(no_verdict)??;
    let exit = Exit::for_verdict(response.verdict())?;
    print::verdict(options, &response)?;
    Ok(exit)
}
