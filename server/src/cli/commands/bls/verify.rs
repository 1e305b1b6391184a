//! `bls verify` and `bls verify-batch`.

use std::path::PathBuf;

use clap::Args;
use proverd_proto::v1::{self, ErrorReason, Verdict, check_result::Outcome};
use proverd_protocols::limits::MAX_SIGNERS;
use serde::Deserialize;
use serde_json::json;

use super::suite::Suite;
use crate::{
    cli::{
        backend::{self, Backend},
        batch::{self, BatchFile, Content},
        exit::Exit,
        fault::no_verdict,
        hex_values::{unhex, unhex_each},
        options::Options,
        print,
    },
    convert::json::verdict_name,
    problem::{Problem, Result},
};

/// The arguments of `bls verify`.
#[derive(Args)]
pub struct Verify {
    /// For an aggregate signature, all keys with commas between them
    pubkey: String,
    /// What all keys signed, or a message for each with commas between them
    message: String,
    signature: String,
    #[command(flatten)]
    suite: Suite,
}

/// The arguments of `bls verify-batch`.
#[derive(Args)]
pub struct VerifyBatch {
    /// Lines of {"pubkey": …, "message": …, "signature": …}, or - for the standard input
    file: PathBuf,
    #[command(flatten)]
    suite: Suite,
}

/// Prints the verdict on one signature, and returns its exit status.
pub async fn one(options: &Options, arguments: Verify) -> Result<Exit> {
    let item = v1::SignedMessages {
        public_keys: unhex_each(arguments.pubkey.split(','), "public key")?,
        messages: unhex_each(arguments.message.split(','), "message")?,
        signature: unhex(&arguments.signature, "signature")?,
    };
    let backend = backend::open(options).await?;
    let mut response = verify(options, &*backend, &arguments.suite, vec![item]).await?;
    let verdict = verdict_of(response.results.pop().ok_or_else(no_verdict)?)?;
    let exit = Exit::for_verdict(verdict)?;
    let name = verdict_name(verdict);
    print::text_or_json(options, &name, json!({ "verdict": name, "ran": print::ran(&response.ran) }))?;
    Ok(exit)
}

/// Prints an answer for each line, and returns the exit status of the worst.
pub async fn batch(options: &Options, arguments: VerifyBatch) -> Result<Exit> {
    let backend = backend::open(options).await?;
    let file = BatchFile::open(&arguments.file, Content::Claims)?;
    let check = async |items| {
        let response = verify(options, &*backend, &arguments.suite, items).await?;
        Ok(response.results.into_iter().map(verdict_of).collect())
    };
    batch::answer_lines(options, file, parse_line, check).await
}

async fn verify(
    options: &Options,
    backend: &dyn Backend,
    suite: &Suite,
    items: Vec<v1::SignedMessages>,
) -> Result<v1::CheckResults> {
    let request = v1::VerifySignaturesRequest {
        key_group: suite.keys_in.to_api().into(),
        domain_tag: suite.domain_tag(),
        items,
        device_kind: options.device_kind()?.into(),
    };
    backend.verify_signatures(request).await
}

fn verdict_of(result: v1::CheckResult) -> Result<Verdict> {
    match result.outcome {
        Some(Outcome::Verdict(number)) => Verdict::try_from(number).map_err(|_| no_verdict()),
        Some(Outcome::Problem(problem)) => Err(problem.into()),
        None => Err(no_verdict()),
    }
}

/// The fields of a line. The plural ones are for an aggregate signature.
#[derive(Deserialize)]
struct Line {
    pubkey: Option<String>,
    pubkeys: Option<Vec<String>>,
    message: Option<String>,
    messages: Option<Vec<String>>,
    signature: String,
}

fn parse_line(line: &str) -> Result<v1::SignedMessages> {
    let line: Line = batch::parse_json(line)?;
    let public_keys = one_or_many(line.pubkey, line.pubkeys, "pubkey")?;
    let messages = one_or_many(line.message, line.messages, "message")?;
    Ok(v1::SignedMessages {
        public_keys: unhex_each(public_keys, "public key")?,
        messages: unhex_each(messages, "message")?,
        signature: unhex(&line.signature, "signature")?,
    })
}

/// The values of the field `name` or of its plural, exactly one of which a line must have.
fn one_or_many(one: Option<String>, many: Option<Vec<String>>, name: &str) -> Result<Vec<String>> {
    match (one, many) {
        (Some(one), None) => Ok(vec![one]),
        (None, Some(many)) if many.len() > MAX_SIGNERS => {
            let message = format!("the line is over the limit of {MAX_SIGNERS} {name}s");
            Err(Problem::new(ErrorReason::LimitExceeded, message))
        }
        (None, Some(many)) => Ok(many),
        _ => Err(batch::broken_json(format!("it needs one of the fields {name} and {name}s"))),
    }
}
