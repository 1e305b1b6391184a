//! `kzg prove`.

use std::path::PathBuf;

use bytes::Bytes;
use clap::Args;
use proverd_proto::v1;
use serde_json::json;

use super::{blob::read_blob, setup::Setup};
use crate::{
    cli::{hex_values::unhex, options::Options, print},
    convert::json::prefixed_hex,
    problem::{Problem, Result},
};

/// The arguments of `kzg prove`.
#[derive(Args)]
pub struct Prove {
    #[command(flatten)]
    setup: Setup,
    /// A file of a blob's bytes or their hex, or - for the standard input
    blob: PathBuf,
    /// Where to open the blob [default: at its challenge]
    #[arg(long, value_name = "HEX")]
    z: Option<String>,
    /// The blob's commitment, which halves the work [default: it is computed]
    #[arg(long, value_name = "HEX")]
    commitment: Option<String>,
    /// Prove all of the blob's cells, as EIP-7594 sends it; --json also prints the cells
    #[arg(long, conflicts_with_all = ["z", "commitment"])]
    cells: bool,
}

/// Prints the proof, with the commitment and the evaluation that it is for.
pub async fn run(options: &Options, arguments: Prove) -> Result<()> {
    let blob = read_blob(&arguments.blob)?;
    if arguments.cells {
        return prove_cells(options, &arguments.setup, blob).await;
    }
    let z = arguments.z.map(|z| unhex(&z, "z")).transpose()?;
    let commitment = arguments.commitment.map(|commitment| unhex(&commitment, "commitment")).transpose()?;
    let device_kind = options.device_kind()?.into();
    let setup = arguments.setup.load(options).await?;
    let request = v1::OpenBlobRequest { setup: Some(setup.circuit), blob, z, commitment, device_kind };
    let response = setup.backend.open_blob(request).await?;
    print_opening(options, response)
}

async fn prove_cells(options: &Options, setup: &Setup, blob: Bytes) -> Result<()> {
    if !matches!(options.device_kind()?, v1::DeviceKind::Unspecified | v1::DeviceKind::Cpu) {
        return Err(Problem::bad_request("device", "only the CPU computes cells; leave out --device"));
    }
    let setup = setup.load(options).await?;
    let response =
        setup.backend.compute_cells(v1::ComputeCellsRequest { setup: Some(setup.circuit), blob }).await?;
    let mut fields = vec![
        ("commitment", json!(prefixed_hex(&response.commitment))),
        ("versioned_hash", json!(prefixed_hex(&response.versioned_hash))),
    ];
    let proofs = response.cells.iter().map(|cell| prefixed_hex(&cell.proof));
    if options.json {
        fields.push(("cells", response.cells.iter().map(|cell| prefixed_hex(&cell.values)).collect()));
        fields.push(("proofs", proofs.collect()));
        fields.extend(print::provenance(&response.key_sha256, &response.ran));
    } else {
        fields.extend(proofs.map(|proof| ("proof", json!(proof))));
    }
    print::record(options, fields)
}

fn print_opening(options: &Options, response: v1::OpenBlobResponse) -> Result<()> {
    let evaluation = response.evaluation.unwrap_or_default();
    let mut fields = vec![
        ("commitment", json!(prefixed_hex(&response.commitment))),
        ("versioned_hash", json!(prefixed_hex(&response.versioned_hash))),
        ("z", json!(prefixed_hex(&evaluation.z))),
        ("y", json!(prefixed_hex(&evaluation.y))),
        ("proof", json!(prefixed_hex(&response.proof))),
    ];
    if options.json {
        fields.extend(print::provenance(&response.key_sha256, &response.ran));
    }
    print::record(options, fields)
}
