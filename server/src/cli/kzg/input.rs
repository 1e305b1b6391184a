//! Blobs and openings as people hand them over.

use std::path::{Path, PathBuf};

use bytes::Bytes;
use prost::Message;
use proverd_proto::v1::{self, ErrorReason, kzg_opening::Claim};
use proverd_protocols::{formats::text, kzg, limits::MAX_SETUP_POINTS};
use serde::Deserialize;

use crate::{
    cli::files,
    problem::{Problem, Result},
};

const MAX_BLOB_BYTES: u64 = (MAX_SETUP_POINTS * kzg::SCALAR_BYTES) as u64;
/// Room for hex in UTF-16, with a space after each byte.
const MAX_BLOB_FILE_BYTES: u64 = 8 * MAX_BLOB_BYTES;

pub fn unhex(hex: &str, input: &'static str) -> Result<Bytes> {
    Ok(text::hex(hex, input)?.into())
}

/// Puts the file's name before a complaint about its blob.
pub fn naming(path: &Path, problem: Problem) -> Problem {
    // A status does not bring its field to this side, but its message names it.
    match problem.is_refusal() && problem.message.contains("the blob") {
        true => Problem { message: format!("{}: {}", path.display(), problem.message), ..problem },
        false => problem,
    }
}

fn too_long() -> Problem {
    let message = format!("the blob is longer than any setup allows: the most is {MAX_BLOB_BYTES} bytes");
    Problem::new(ErrorReason::Malformed, message).in_field("blob")
}

/// A file of hex digits alone is read as hex. Raw bytes may still start with some.
pub fn read_blob(path: &Path) -> Result<Bytes> {
    let file = files::read_head(path, MAX_BLOB_FILE_BYTES)?;
    let could_be_raw = file.len().is_power_of_two() && file.len() as u64 <= MAX_BLOB_BYTES;
    let blob = match text::unhexed(file.clone(), "blob") {
        _ if file.len() as u64 > MAX_BLOB_FILE_BYTES => Err(too_long()),
        Ok(blob) if blob.len() as u64 > MAX_BLOB_BYTES => Err(too_long()),
        Err(_) if could_be_raw => Ok(file),
        other => other.map_err(Problem::from),
    };
    blob.map(Bytes::from).map_err(|problem| naming(path, problem))
}

pub fn evaluation(z: &str, y: &str) -> Result<Claim> {
    Ok(Claim::Evaluation(v1::KzgEvaluation { z: unhex(z, "z")?, y: unhex(y, "y")? }))
}

pub fn opening(commitment: &str, claim: Option<Claim>, proof: &str) -> Result<v1::KzgOpening> {
    Ok(v1::KzgOpening { commitment: unhex(commitment, "commitment")?, claim, proof: unhex(proof, "proof")? })
}

/// The aliases are those of a beacon node's blob sidecars.
#[derive(Deserialize)]
struct Line {
    #[serde(alias = "kzg_commitment")]
    commitment: String,
    #[serde(alias = "kzg_proof")]
    proof: String,
    z: Option<String>,
    y: Option<String>,
    blob: Option<String>,
    blob_file: Option<PathBuf>,
    versioned_hash: Option<String>,
}

/// A line of a batch. A blob in a file of its own is read only when its turn comes.
pub struct Item {
    opening: v1::KzgOpening,
    blob_file: Option<PathBuf>,
}

impl Item {
    pub fn from_line(line: &str) -> Result<Self> {
        let malformed = |cause: &dyn std::fmt::Display| {
            Problem::new(ErrorReason::Malformed, format!("the line's JSON is broken: {cause}"))
        };
        let line: Line = serde_json::from_str(line).map_err(|error| malformed(&error))?;
        let claim = match (&line.z, &line.y, &line.blob, &line.blob_file) {
            (Some(z), Some(y), None, None) => Some(evaluation(z, y)?),
            (None, None, Some(blob), None) => Some(Claim::Blob(unhex(blob, "blob")?)),
            (None, None, None, Some(_)) => None,
            _ => return Err(malformed(&"it needs just one of these: z and y, blob, or blob_file")),
        };
        let opening = opening(&line.commitment, claim, &line.proof)?;
        if let Some(hash) = line.versioned_hash
            && unhex(&hash, "versioned hash")? != kzg::versioned_hash(&opening.commitment)[..]
        {
            return Err(Problem::new(
                ErrorReason::InputMismatch,
                "the versioned hash is not the commitment's",
            ));
        }
        Ok(Self { opening, blob_file: line.blob_file })
    }

    /// Its size in a request, once loaded.
    pub fn max_bytes(&self) -> u64 {
        self.opening.encoded_len() as u64 + self.blob_file.as_ref().map_or(0, |_| MAX_BLOB_BYTES)
    }

    pub fn load(&self) -> Result<v1::KzgOpening> {
        let Some(path) = &self.blob_file else { return Ok(self.opening.clone()) };
        // The standard input may be the batch itself, and a pipe could block for ever.
        if path == Path::new("-") || path.exists() && !path.is_file() {
            return Err(files::unusable(path, "a blob_file must be a plain file"));
        }
        Ok(v1::KzgOpening { claim: Some(Claim::Blob(read_blob(path)?)), ..self.opening.clone() })
    }
}
