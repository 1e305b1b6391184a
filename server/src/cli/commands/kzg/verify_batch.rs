//! `kzg verify-batch`.

use std::path::{Path, PathBuf};

use clap::Args;
use futures::future::try_join_all;
use prost::Message;
use proverd_client::MAX_INLINE_BYTES;
use proverd_proto::v1::{self, ErrorReason, Verdict, kzg_opening::Claim};
use proverd_protocols::kzg;
use serde::Deserialize;
use tokio::sync::Semaphore;

use super::{
    blob::{MAX_BLOB_BYTES, read_blob},
    opening::{evaluation, opening, verify_openings},
    setup::Setup,
};
use crate::{
    cli::{
        backend::Target,
        batch::{self, BatchFile},
        exit::Exit,
        files,
        hex_values::unhex,
        options::Options,
    },
    problem::{Problem, Result},
    stdio,
};

/// Bounds the blobs in memory, which a short line can name by their files.
const REQUESTS_IN_FLIGHT: usize = 8;
/// As much hex as makes one full request.
const CHUNK_BYTES: usize = 2 * MAX_INLINE_BYTES as usize;

/// The arguments of `kzg verify-batch`.
#[derive(Args)]
pub struct VerifyBatch {
    #[command(flatten)]
    setup: Setup,
    /// Lines of {"commitment": …, "proof": …} with "z" and "y", "blob" or "blob_file"; or - for the standard input
    file: PathBuf,
}

/// Prints an answer for each line, and returns the exit status of the worst.
pub async fn run(options: &Options, arguments: VerifyBatch) -> Result<Exit> {
    let setup = arguments.setup.load(options).await?;
    let file = BatchFile::open(&arguments.file)?.in_chunks_of(CHUNK_BYTES);
    let in_flight = Semaphore::new(REQUESTS_IN_FLIGHT);
    let check = async |items: Vec<Item>| {
        let runs = split_into_requests(&items);
        let calls = runs.into_iter().map(|run| verify_in_one_request(options, &setup, &in_flight, run));
        let verdicts = try_join_all(calls).await?;
        Ok(verdicts.into_iter().flatten().collect())
    };
    batch::answer_lines(options, file, Item::from_line, check).await
}

/// Splits items into runs that each fit a message. An item that fits none has a run to itself.
fn split_into_requests(items: &[Item]) -> Vec<&[Item]> {
    let mut runs = Vec::new();
    let mut start = 0;
    let mut bytes = 0;
    for (index, item) in items.iter().enumerate() {
        let item_bytes = item.max_bytes();
        if index > start && bytes + item_bytes > MAX_INLINE_BYTES {
            runs.push(&items[start..index]);
            start = index;
            bytes = 0;
        }
        bytes += item_bytes;
    }
    if start < items.len() {
        runs.push(&items[start..]);
    }
    runs
}

async fn verify_in_one_request(
    options: &Options,
    setup: &Target,
    in_flight: &Semaphore,
    items: &[Item],
) -> Result<Vec<Result<Verdict>>> {
    let _permit = in_flight.acquire().await;
    let openings = items.iter().map(Item::load).collect();
    let check = async |openings| {
        let answers = verify_openings(options, setup, openings).await?;
        Ok(answers.into_iter().map(|answer| Ok(answer?.verdict())).collect())
    };
    batch::in_order(openings, check).await
}

/// The fields of a line. The aliases are those of a beacon node's blob sidecars.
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

/// The opening on a line. A blob in a file of its own is read only when its turn comes.
struct Item {
    opening: v1::KzgOpening,
    blob_file: Option<PathBuf>,
}

impl Item {
    fn from_line(line: &str) -> Result<Self> {
        let line: Line = batch::parse_json(line)?;
        let claim = match (&line.z, &line.y, &line.blob, &line.blob_file) {
            (Some(z), Some(y), None, None) => Some(evaluation(z, y)?),
            (None, None, Some(blob), None) => Some(Claim::Blob(unhex(blob, "blob")?)),
            (None, None, None, Some(_)) => None,
            _ => return Err(batch::broken_json("it needs just one of these: z and y, blob, or blob_file")),
        };
        let opening = opening(&line.commitment, claim, &line.proof)?;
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
    fn max_bytes(&self) -> u64 {
        let unread_bytes = if self.blob_file.is_some() { MAX_BLOB_BYTES } else { 0 };
        self.opening.encoded_len() as u64 + unread_bytes
    }

    /// The whole opening, with the blob from its file.
    fn load(&self) -> Result<v1::KzgOpening> {
        let mut opening = self.opening.clone();
        if let Some(path) = &self.blob_file {
            check_is_plain_file(path)?;
            opening.claim = Some(Claim::Blob(read_blob(path)?));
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
