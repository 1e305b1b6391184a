//! `kzg verify-batch`.

use std::path::PathBuf;

use clap::Args;
use futures::future::try_join_all;
use proverd_client::MAX_INLINE_BYTES;
use proverd_proto::v1::Verdict;
use tokio::sync::Semaphore;

use super::{line::Item, opening::verify_openings, setup::Setup};
use crate::{
    cli::{
        backend::Target,
        batch::{self, BatchFile, Content},
        exit::Exit,
        options::Options,
    },
    problem::Result,
};

/// Bounds the blobs in memory, which a short line can name by their files. Counting bytes, and not requests, lets
/// enough small ones wait to fill the daemon's batches.
const BYTES_IN_FLIGHT: u64 = 8 * MAX_INLINE_BYTES;
/// As much hex as makes one full request.
const CHUNK_BYTES: usize = 2 * MAX_INLINE_BYTES as usize;

/// The arguments of `kzg verify-batch`.
#[derive(Args)]
pub struct VerifyBatch {
    #[command(flatten)]
    setup: Setup,
    /// Lines with a "commitment", and its value, blob or cells with their proofs; or - for the standard input
    file: PathBuf,
}

/// Prints an answer for each line, and returns the exit status of the worst.
pub async fn run(options: &Options, arguments: VerifyBatch) -> Result<Exit> {
    let setup = arguments.setup.load(options).await?;
    let file = BatchFile::open(&arguments.file, Content::Claims)?.in_chunks_of(CHUNK_BYTES);
    let in_flight = Semaphore::new(BYTES_IN_FLIGHT as usize);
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
    let bytes: u64 = items.iter().map(Item::max_bytes).sum();
    let _permit = in_flight.acquire_many(bytes.min(BYTES_IN_FLIGHT) as u32).await;
    let openings = items.iter().map(Item::load).collect();
    let check = async |openings| {
        let answers = verify_openings(options, setup, openings).await?;
        Ok(answers.into_iter().map(|answer| Ok(answer?.verdict())).collect())
    };
    batch::in_order(openings, check).await
}
