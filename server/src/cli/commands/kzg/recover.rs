//! `kzg recover`.

use std::path::PathBuf;

use bytes::Bytes;
use clap::Args;
use proverd_proto::v1::{self, ErrorReason};
use proverd_protocols::kzg::CELL_BYTES;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    cell::{cell, cells},
    setup::Setup,
};
use crate::{
    cli::{
        batch::{self, BatchFile, Content},
        files::{self, Output},
        hex_values::unhex,
        options::Options,
        print,
    },
    convert::json::prefixed_hex,
    problem::{Problem, Result},
};

/// Leaves room for each cell to come several times, and still fits one message.
const MAX_CELLS: usize = 1024;

/// The arguments of `kzg recover`.
#[derive(Args)]
pub struct Recover {
    #[command(flatten)]
    setup: Setup,
    /// Lines of {"commitment": …, "index": …, "cell": …}, or - for the standard input
    cells: PathBuf,
    /// Where to write the blob's bytes, or - for the standard output
    blob: PathBuf,
}

#[derive(Deserialize)]
struct Line {
    #[serde(alias = "kzg_commitment")]
    commitment: Option<String>,
    index: Option<Value>,
    cell: Option<String>,
    cells: Option<Vec<String>>,
    #[serde(alias = "indices")]
    cell_indices: Option<Vec<Value>>,
    versioned_hash: Option<String>,
}

/// A cell, and what its line says of its blob.
struct GivenCell {
    cell: v1::KzgCell,
    commitment: Option<Bytes>,
    versioned_hash: Option<Bytes>,
}

fn read_line(line: &str) -> Result<Vec<GivenCell>> {
    let line: Line = batch::parse_json(line)?;
    let cells = match (&line.index, &line.cell, &line.cells) {
        (Some(index), Some(values), None) if line.cell_indices.is_none() => vec![cell(index, values, "")?],
        (None, None, Some(values)) => cells(line.cell_indices.as_deref(), values, None)?,
        _ => return Err(batch::broken_json("it needs either index and cell, or cells")),
    };
    if let Some(len) = cells.iter().map(|cell| cell.values.len()).find(|&len| len != CELL_BYTES) {
        let message = format!("a cell has a length of {len} bytes; it should have {CELL_BYTES}");
        return Err(Problem::new(ErrorReason::Malformed, message));
    }
    let commitment = line.commitment.map(|digits| unhex(&digits, "commitment")).transpose()?;
    let versioned_hash = line.versioned_hash.map(|digits| unhex(&digits, "versioned hash")).transpose()?;
    let given =
        |cell| GivenCell { cell, commitment: commitment.clone(), versioned_hash: versioned_hash.clone() };
    Ok(cells.into_iter().map(given).collect())
}

/// The one value that the lines give for a field, if any gives one.
fn common_value<'a>(values: impl Iterator<Item = &'a Option<Bytes>>, name: &str) -> Result<Option<Bytes>> {
    let mut named = values.flatten();
    let first = named.next();
    if named.any(|other| Some(other) != first) {
        let message = format!("the cells name more than one {name}; give those of one blob");
        return Err(Problem::new(ErrorReason::InputMismatch, message));
    }
    Ok(first.cloned())
}

/// Writes the blob, and prints its commitment.
pub async fn run(options: &Options, arguments: Recover) -> Result<()> {
    let output = Output::for_blob(&arguments.blob)?;
    if options.json && output.is_standard_output() {
        return Err(files::json_needs_stdout());
    }
    let given = BatchFile::open(&arguments.cells, Content::Claims)?.read_all(read_line, MAX_CELLS).await?;
    let commitment = common_value(given.iter().map(|line| &line.commitment), "commitment")?;
    let versioned_hash = common_value(given.iter().map(|line| &line.versioned_hash), "versioned hash")?;
    let is_unchecked = commitment.is_none() && versioned_hash.is_none();
    let cells = given.into_iter().map(|line| line.cell).collect();
    let device_kind = options.device_kind()?.into();
    let setup = arguments.setup.load(options).await?;
    let request = v1::RecoverBlobRequest { setup: Some(setup.circuit), cells, commitment, device_kind };
    let response = setup.backend.recover_blob(request).await?;
    if versioned_hash.is_some_and(|expected| expected != response.versioned_hash) {
        let message = "the cells do not give the blob of their versioned hash";
        return Err(Problem::new(ErrorReason::InputMismatch, message));
    }

    output.write(&response.blob)?;
    let has_taken_stdout = output.is_standard_output();
    output.keep()?;
    if is_unchecked {
        print::warning("no line names a commitment, so compare the blob's with the one that you expect");
    }
    if has_taken_stdout {
        return Ok(());
    }
    let mut fields = vec![
        ("commitment", json!(prefixed_hex(&response.commitment))),
        ("versioned_hash", json!(prefixed_hex(&response.versioned_hash))),
    ];
    if options.json {
        fields.extend(print::provenance(&response.key_sha256, &response.ran));
    }
    print::record(options, fields)
}
