//! `kzg commit`.

use std::path::PathBuf;

use clap::Args;
use proverd_proto::v1;
use serde_json::json;

use super::{
    blob::{name_the_file, read_blob},
    setup::Setup,
};
use crate::{
    cli::{options::Options, print},
    convert::json::prefixed_hex,
    problem::Result,
};

/// The arguments of `kzg commit`.
#[derive(Args)]
pub struct Commit {
    #[command(flatten)]
    setup: Setup,
    /// A file of a blob's bytes or their hex, or - for the standard input
    #[arg(required = true, value_name = "BLOB")]
    blobs: Vec<PathBuf>,
}

/// Prints a line for each blob, and stops at the first that is refused.
pub async fn run(options: &Options, arguments: Commit) -> Result<()> {
    let setup = arguments.setup.load(options).await?;
    let device_kind = options.device_kind()?;
    for path in &arguments.blobs {
        let request = v1::CommitToBlobRequest {
            setup: Some(setup.circuit.clone()),
            blob: read_blob(path)?,
            device_kind: device_kind.into(),
        };
        let result = setup.backend.commit_to_blob(request).await;
        let response = result.map_err(|problem| name_the_file(path, problem))?;
        print_commitment(options, &response)?;
    }
    Ok(())
}

fn print_commitment(options: &Options, response: &v1::CommitToBlobResponse) -> Result<()> {
    let commitment = prefixed_hex(&response.commitment);
    let versioned_hash = prefixed_hex(&response.versioned_hash);
    if !options.json {
        return print::line(format!("{commitment} {versioned_hash}"));
    }
    let mut fields = vec![("commitment", json!(commitment)), ("versioned_hash", json!(versioned_hash))];
    fields.extend(print::provenance(&response.key_sha256, &response.ran));
    print::record(options, fields)
}
