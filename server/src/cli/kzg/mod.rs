//! KZG for EIP-4844. Values are hex, and are printed with the 0x that Ethereum's tools expect.

mod input;

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use futures::future::try_join_all;
use proverd_proto::v1::{self, kzg_opening::Claim};
use proverd_scheduler::Sender;
use serde_json::json;
use tokio::sync::Semaphore;

use self::input::{Item, read_blob, unhex};
use super::{
    Exit, Place,
    args::Options,
    client::{MAX_INLINE_BYTES, patiently},
    files,
    lines::{Lines, exit_for, no_verdict},
    print,
    verify::response_of,
};
use crate::problem::{Problem, Result};

/// Bounds the blobs in memory, which a short line can name by their files.
const REQUESTS_IN_FLIGHT: usize = 8;

#[derive(Args)]
pub struct Setup {
    /// A registered name, or a file such as c-kzg's trusted_setup.txt
    #[arg(long, value_name = "SETUP")]
    setup: PathBuf,
}

/// A blob is a file of its bytes or their hex, or - for the standard input. All other values are hex.
#[derive(Subcommand)]
pub enum KzgCommand {
    /// Print the commitment and the versioned hash of each blob
    Commit {
        #[command(flatten)]
        setup: Setup,
        /// A file of a blob's bytes or their hex, or - for the standard input
        #[arg(required = true, value_name = "BLOB")]
        blobs: Vec<PathBuf>,
    },
    /// Print the proof that a blob is sent with, or that of its value at one place
    Prove {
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
    },
    /// Print whether an opening, or a blob's proof, is valid or invalid
    #[command(override_usage = "proverd kzg verify --setup <SETUP> <COMMITMENT> <Z> <Y> <PROOF>\n       \
                                proverd kzg verify --setup <SETUP> --blob <BLOB> <COMMITMENT> <PROOF>")]
    Verify {
        #[command(flatten)]
        setup: Setup,
        /// In place of Z and Y: the blob that the commitment should be to
        #[arg(long, value_name = "BLOB")]
        blob: Option<PathBuf>,
        /// COMMITMENT Z Y PROOF, or with --blob COMMITMENT PROOF
        #[arg(required = true, value_name = "HEX")]
        values: Vec<String>,
    },
    /// Verify the opening on each line of a file, and print an answer for each
    VerifyBatch {
        #[command(flatten)]
        setup: Setup,
        /// Lines of {"commitment": …, "proof": …} with "z" and "y", "blob" or "blob_file"; or - for the standard input
        file: PathBuf,
    },
}

/// Makes the same call in-process or on the daemon.
macro_rules! call {
    ($place:expr, $request:ident, $method:ident $(, $sender:expr)?) => {
        match $place {
            Place::InProcess(workshop, setup) => workshop.$method($($sender,)? setup, $request).await,
            Place::Daemon(client, setup) => {
                let mut request = $request;
                request.setup = Some(setup.clone());
                patiently(async || Ok(client.pairings().$method(request.clone()).await?.into_inner())).await
            }
        }
    };
}

impl Setup {
    async fn place(&self, options: &Options) -> Result<Place> {
        options.check_curve(Some(proverd_engine::Curve::Bls12_381))?;
        match files::circuit_name(options, &self.setup) {
            Some(name) => Place::named(options, name).await,
            None => Place::of_files(options, files::open_setup(options, &self.setup)?, false).await,
        }
    }
}

fn prefixed(bytes: &[u8]) -> String {
    format!("0x{}", hex::encode(bytes))
}

pub async fn run(options: &Options, command: KzgCommand) -> Result<Exit> {
    match command {
        KzgCommand::Commit { setup, blobs } => commit(options, &setup, &blobs).await.map(|()| Exit::Done),
        KzgCommand::Prove { setup, blob, z, commitment } => {
            let request = v1::OpenBlobRequest {
                setup: None,
                blob: read_blob(&blob)?,
                z: z.map(|z| unhex(&z, "z")).transpose()?,
                commitment: commitment.map(|commitment| unhex(&commitment, "commitment")).transpose()?,
                device_kind: options.device_kind()?,
            };
            print_opening(options, call!(&setup.place(options).await?, request, open_blob)?)
                .map(|()| Exit::Done)
        }
        KzgCommand::Verify { setup, blob, values } => {
            let items = vec![opening(blob.as_deref(), &values)?];
            let answer = verify(options, &setup.place(options).await?, items).await?.pop();
            let response = answer.ok_or_else(no_verdict)??;
            let exit = exit_for(response.verdict())?;
            print::verdict(options, &response).map(|()| exit)
        }
        KzgCommand::VerifyBatch { setup, file } => verify_batch(options, &setup, &file).await,
    }
}

async fn commit(options: &Options, setup: &Setup, blobs: &[PathBuf]) -> Result<()> {
    let (place, device_kind) = (setup.place(options).await?, options.device_kind()?);
    for path in blobs {
        let request = v1::CommitToBlobRequest { setup: None, blob: read_blob(path)?, device_kind };
        let response =
            call!(&place, request, commit_to_blob).map_err(|problem| input::naming(path, problem))?;
        let [commitment, hash] =
            [&response.commitment, &response.versioned_hash].map(|bytes| prefixed(bytes));
        if options.json {
            let mut fields = vec![("commitment", json!(commitment)), ("versioned_hash", json!(hash))];
            fields.extend(print::provenance(&response.key_sha256, &response.ran));
            print::record(options, fields)?;
        } else {
            print::line(format!("{commitment} {hash}"))?;
        }
    }
    Ok(())
}

fn print_opening(options: &Options, response: v1::OpenBlobResponse) -> Result<()> {
    let at = response.evaluation.unwrap_or_default();
    let values = [
        ("commitment", response.commitment),
        ("versioned_hash", response.versioned_hash),
        ("z", at.z),
        ("y", at.y),
        ("proof", response.proof),
    ];
    let mut fields = Vec::from(values.map(|(name, bytes)| (name, json!(prefixed(&bytes)))));
    if options.json {
        fields.extend(print::provenance(&response.key_sha256, &response.ran));
    }
    print::record(options, fields)
}

fn opening(blob: Option<&Path>, values: &[String]) -> Result<v1::KzgOpening> {
    match (blob, values) {
        (None, [commitment, z, y, proof]) => {
            input::opening(commitment, Some(input::evaluation(z, y)?), proof)
        }
        (Some(path), [commitment, proof]) => {
            input::opening(commitment, Some(Claim::Blob(read_blob(path)?)), proof)
        }
        _ => {
            Err(Problem::bad_request("values", "give COMMITMENT Z Y PROOF, or --blob BLOB COMMITMENT PROOF"))
        }
    }
}

async fn verify(
    options: &Options,
    place: &Place,
    items: Vec<v1::KzgOpening>,
) -> Result<Vec<Result<v1::VerifyResponse>>> {
    let request = v1::VerifyOpeningsRequest { setup: None, items, device_kind: options.device_kind()? };
    let response = call!(place, request, verify_openings, Sender::LOCAL)?;
    Ok(response.results.into_iter().map(response_of).collect())
}

async fn verify_batch(options: &Options, setup: &Setup, file: &Path) -> Result<Exit> {
    let (place, in_flight) = (setup.place(options).await?, Semaphore::new(REQUESTS_IN_FLIGHT));
    let one_request = async |items: &[Item]| {
        let (_permit, mut openings) = (in_flight.acquire().await, Vec::new());
        let sent: Vec<_> =
            items.iter().map(|item| item.load().map(|opening| openings.push(opening))).collect();
        let mut answers = verify(options, &place, openings).await?.into_iter();
        let verdict =
            |sent: Result<()>| Ok(sent.and_then(|()| answers.next().ok_or_else(no_verdict)?)?.verdict());
        Ok::<_, Problem>(sent.into_iter().map(verdict).collect::<Vec<_>>())
    };
    let check = async |items: Vec<Item>| Ok(try_join_all(requests(&items).map(&one_request)).await?.concat());
    Lines::open(file)?
        .in_chunks_of(2 * MAX_INLINE_BYTES as usize)
        .answer(options, Item::from_line, check)
        .await
}

/// Runs of items that each fit a message.
fn requests(mut items: &[Item]) -> impl Iterator<Item = &[Item]> {
    std::iter::from_fn(move || {
        let mut bytes = 0;
        let fitting = items.iter().take_while(|item| {
            bytes += item.max_bytes();
            bytes <= MAX_INLINE_BYTES
        });
        items.split_off(..fitting.count().max(1))
    })
}
