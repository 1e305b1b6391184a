//! The opening on a line of `kzg verify-batch`.

use std::path::{Path, PathBuf};

use prost::Message;
use proverd_proto::v1::{self, ErrorReason, kzg_opening::Claim};
use proverd_protocols::{formats::misplaced, kzg};
use serde::Deserialize;
use serde_json::Value;

use super::{
    blob::{MAX_BLOB_BYTES, read_blob},
    cell::{cell, cells},
    opening::{evaluation, opening},
};
use crate::{
    cli::{
        batch, files,
        hex_values::{unhex, unhex_each},
    },
    problem::{Problem, Result},
    stdio,
};

/// The fields of a line. The aliases are those of a beacon node's sidecars.
#[derive(Deserialize)]
struct Line {
    #[serde(alias = "kzg_commitment")]
    commitment: String,
    #[serde(alias = "kzg_proof")]
    proof: Option<String>,
    #[serde(alias = "cell_proofs", alias = "kzg_proofs")]
    proofs: Option<Vec<String>>,
    z: Option<String>,
    y: Option<String>,
    blob: Option<String>,
    blob_file: Option<PathBuf>,
    index: Option<Value>,
    cell: Option<String>,
    cells: Option<Vec<String>>,
    #[serde(alias = "indices")]
    cell_indices: Option<Vec<Value>>,
    versioned_hash: Option<String>,
}

impl Line {
    /// A blob that is in a file of its own is left empty.
    fn opening(&self) -> Result<v1::KzgOpening> {
        let has_evaluation = self.z.is_some() || self.y.is_some();
        let subjects = [
            has_evaluation,
            self.blob.is_some(),
            self.blob_file.is_some(),
            self.cell.is_some(),
            self.cells.is_some(),
        ];
        if subjects.into_iter().filter(|&is_given| is_given).count() != 1 {
            return Err(batch::broken_json(
                "it needs just one of these: z and y, blob, blob_file, cell, or cells",
            ));
        }
        let has_blob = self.blob.is_some() || self.blob_file.is_some();
        let blob = unhex(self.blob.as_deref().unwrap_or_default(), "blob")?;
        let (claim, proof) = match self {
            Self { proof: Some(_), proofs: Some(_), .. } => {
                return Err(batch::broken_json("it has both proof and proofs"));
            }
            Self { index: Some(_), cell_indices: Some(_), .. } => {
                return Err(batch::broken_json("it has both index and cell_indices"));
            }
            Self { z: Some(z), y: Some(y), proof: Some(proof), .. } => (evaluation(z, y)?, &proof[..]),
            Self { proof: Some(proof), .. } if has_blob => (Claim::Blob(blob), &proof[..]),
            Self { proofs: Some(proofs), .. } if has_blob => {
                let proofs = unhex_each(proofs, "proof")?;
                (Claim::BlobWithCellProofs(v1::KzgBlobWithCellProofs { blob, proofs }), "")
            }
            Self { cell: Some(values), index: Some(index), proof: Some(proof), .. } => {
                (Claim::Cells(v1::KzgCells { cells: vec![cell(index, values, proof)?] }), "")
            }
            Self { cells: Some(values), proofs: Some(proofs), index: None, .. } => {
                let cells = cells(self.cell_indices.as_deref(), values, Some(proofs))?;
                (Claim::Cells(v1::KzgCells { cells }), "")
            }
            _ => return Err(batch::broken_json(self.what_it_lacks())),
        };
        opening(&self.commitment, Some(claim), proof)
    }

    fn what_it_lacks(&self) -> &'static str {
        match self {
            Self { cell: Some(_), .. } => "a cell needs its index and its proof",
            Self { cells: Some(_), .. } => {
                "cells need their proofs, and take cell_indices in place of an index"
            }
            Self { z: None, y: None, .. } => "a blob needs its proof, or the proofs of its cells",
            _ => "it needs all of z, y and proof",
        }
    }
}

/// The opening on a line. A blob in a file of its own is read only when its turn comes.
pub struct Item {
    opening: v1::KzgOpening,
    blob_file: Option<PathBuf>,
}

impl Item {
    /// Reads a line.
    pub fn from_line(line: &str) -> Result<Self> {
        let line: Line = match batch::parse_json(line) {
            Ok(fields) => fields,
            Err(problem) => {
                misplaced::check_is_no_receipt(line, "line")?;
                return Err(problem);
            }
        };
        let opening = line.opening()?;
        if let Some(digits) = &line.versioned_hash {
            let given = unhex(digits, "versioned hash")?;
            if given != kzg::versioned_hash(&opening.commitment)[..] {
                return Err(Problem::new(
                    ErrorReason::InputMismatch,
                    "the versioned hash is not the commitment's",
                ));
            }
        }
        Ok(Self { opening, blob_file: line.blob_file })
    }

    /// The most that it can take in a request, once loaded.
    pub fn max_bytes(&self) -> u64 {
        let unread_bytes = if self.blob_file.is_some() { MAX_BLOB_BYTES } else { 0 };
        self.opening.encoded_len() as u64 + unread_bytes
    }

    /// The whole opening, with the blob from its file.
    pub fn load(&self) -> Result<v1::KzgOpening> {
        let mut opening = self.opening.clone();
        if let Some(path) = &self.blob_file
            && let Some(Claim::Blob(blob) | Claim::BlobWithCellProofs(v1::KzgBlobWithCellProofs { blob, .. })) =
                &mut opening.claim
        {
            check_is_plain_file(path)?;
            *blob = read_blob(path)?;
        }
        Ok(opening)
    }
}

/// The standard input may be the batch itself, and a pipe could block for ever.
fn check_is_plain_file(path: &Path) -> Result<()> {
    if stdio::is_dash(path) || (path.exists() && !path.is_file()) {
        return Err(files::unusable(path, "a blob_file must be a plain file"));
    }
    Ok(())
}
