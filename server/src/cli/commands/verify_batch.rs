//! `proverd verify-batch`: gives a verdict on the proof on each line of a file.

use std::{cell::Cell, path::PathBuf};

use clap::Args;
use proverd_proto::v1;
use proverd_protocols::{ProofData, formats::lines};

use super::dialect::dialect_of;
use crate::{
    cli::{
        backend::CircuitArgument,
        batch::{self, BatchFile, Content},
        exit::Exit,
        files::Companions,
        options::Options,
        print,
    },
    convert,
    problem::Result,
};

/// The arguments of `verify-batch`.
#[derive(Args)]
pub struct VerifyBatch {
    /// A registered name, or a verifying or proving key
    circuit: PathBuf,
    /// Lines of {"proof": …, "public": […]} or of receipts, or an array of those; or - for the standard input
    file: PathBuf,
}

/// Prints an answer for each line, and returns the exit status of the worst.
pub async fn run(options: &Options, arguments: VerifyBatch) -> Result<Exit> {
    let circuit = CircuitArgument::circuit(options, &arguments.circuit, &Companions::default())?;
    let target = circuit.load(options).await?;
    let device_kind = options.device_kind()?;
    let key = dialect_of(options, &target).await?;
    let file = BatchFile::open(&arguments.file, Content::Proofs)?;

    let parse = move |line: &str| Ok(lines::from_line(key, line)?);
    let request_for = |proof| v1::VerifyRequest {
        circuit: Some(target.circuit.clone()),
        proof: Some(convert::proof(proof)),
        device_kind: device_kind.into(),
    };
    let has_warned = Cell::new(false);
    let check = async |proofs: Vec<ProofData>| {
        let requests = proofs.into_iter().map(request_for).collect();
        let responses = target.backend.verify_batch(requests).await?;
        // Warnings are about the key, so every response has the same ones.
        if let Some(response) = responses.iter().flatten().next()
            && !has_warned.replace(true)
        {
            print::warnings(&response.warnings);
        }
        Ok(responses)
    };
    batch::answer_lines(options, file, parse, check).await
}
