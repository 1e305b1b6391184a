//! BLS signatures, with every value in hex.

use bytes::Bytes;
use proverd_proto::v1::{self, ErrorReason, Verdict, check_result::Outcome};
use proverd_protocols::{formats::text, limits::MAX_SIGNERS};
use proverd_scheduler::Sender;
use serde::Deserialize;
use serde_json::json;

use super::{
    Exit,
    args::{BlsCommand, Options, Suite, WhichGroup, domain_tag},
    client::{Client, patiently},
    lines::{Lines, exit_for, no_verdict},
    local_workshop, print, sign,
};
use crate::{
    problem::{Problem, Result},
    workshop::Workshop,
};

const G1_BYTES: usize = 48;

enum Place {
    InProcess(Box<Workshop>),
    Daemon(Client),
}

impl Place {
    async fn find(options: &Options) -> Result<Self> {
        Ok(match options.server() {
            Some(_) => Self::Daemon(Client::connect(options).await?),
            None => Self::InProcess(Box::new(local_workshop(options)?)),
        })
    }
}

/// Makes the same call in-process or on the daemon.
macro_rules! call {
    ($place:expr, $request:ident, |$workshop:ident| $local:expr, $method:ident) => {
        match $place {
            Place::InProcess($workshop) => $local.await,
            Place::Daemon(client) => {
                patiently(async || Ok(client.pairings().$method($request.clone()).await?.into_inner())).await
            }
        }
    };
}

fn bytes(hex: &str, input: &'static str) -> Result<Bytes> {
    Ok(text::hex(hex, input)?.into())
}

fn signed<'a>(
    public_keys: impl Iterator<Item = &'a str>,
    messages: impl Iterator<Item = &'a str>,
    signature: &str,
) -> Result<v1::SignedMessages> {
    Ok(v1::SignedMessages {
        public_keys: public_keys.map(|key| bytes(key, "public key")).collect::<Result<_>>()?,
        messages: messages.map(|message| bytes(message, "message")).collect::<Result<_>>()?,
        signature: bytes(signature, "signature")?,
    })
}

#[derive(Deserialize)]
struct Line {
    pubkey: Option<String>,
    pubkeys: Option<Vec<String>>,
    message: Option<String>,
    messages: Option<Vec<String>>,
    signature: String,
}

fn from_line(line: &str) -> Result<v1::SignedMessages> {
    let malformed = |cause: &dyn std::fmt::Display| {
        Problem::new(ErrorReason::Malformed, format!("the line's JSON is broken: {cause}"))
    };
    let line: Line = serde_json::from_str(line).map_err(|error| malformed(&error))?;
    let either = |one: Option<String>, many: Option<Vec<String>>, name: &str| match (one, many) {
        (Some(one), None) => Ok(vec![one]),
        (None, Some(many)) if many.len() > MAX_SIGNERS => Err(Problem::new(
            ErrorReason::LimitExceeded,
            format!("the line is over the limit of {MAX_SIGNERS} {name}s"),
        )),
        (None, Some(many)) => Ok(many),
        _ => Err(malformed(&format!("it needs one of the fields {name} and {name}s"))),
    };
    let (keys, messages) =
        (either(line.pubkey, line.pubkeys, "pubkey")?, either(line.message, line.messages, "message")?);
    signed(keys.iter().map(String::as_str), messages.iter().map(String::as_str), &line.signature)
}

async fn verify(
    options: &Options,
    place: &Place,
    suite: &Suite,
    items: Vec<v1::SignedMessages>,
) -> Result<v1::CheckResults> {
    let (domain_tag, device_kind) = (suite.domain_tag(), options.device_kind()?);
    let request =
        v1::VerifySignaturesRequest { key_group: suite.keys_in.into(), domain_tag, items, device_kind };
    call!(place, request, |workshop| workshop.verify_signatures(Sender::LOCAL, request), verify_signatures)
}

fn verdict(result: v1::CheckResult) -> Result<Verdict> {
    match result.outcome {
        Some(Outcome::Verdict(verdict)) => Ok(verdict.try_into().unwrap_or_default()),
        Some(Outcome::Problem(problem)) => Err(problem.into()),
        None => Err(no_verdict()),
    }
}

pub async fn run(options: &Options, command: BlsCommand) -> Result<Exit> {
    options.check_curve(Some(proverd_engine::Curve::Bls12_381))?;
    let (point, ran) = match command {
        BlsCommand::WithKey(command) => return sign::run(options, command).await.map(|()| Exit::Done),
        BlsCommand::Verify { pubkey, message, signature, suite } => {
            let item = signed(pubkey.split(','), message.split(','), &signature)?;
            let mut answer = verify(options, &Place::find(options).await?, &suite, vec![item]).await?;
            let verdict = verdict(answer.results.pop().unwrap_or_default())?;
            let (exit, name) = (exit_for(verdict)?, print::verdict_name(verdict));
            print::line(if options.json {
                json!({ "verdict": name, "ran": print::ran(&answer.ran) }).to_string()
            } else {
                name
            })?;
            return Ok(exit);
        }
        BlsCommand::VerifyBatch { file, suite } => {
            let place = &Place::find(options).await?;
            let check = async |items| {
                Ok(verify(options, place, &suite, items).await?.results.into_iter().map(verdict).collect())
            };
            return Lines::open(&file)?.answer(options, from_line, check).await;
        }
        BlsCommand::Aggregate { points } => {
            let points = points.iter().map(|point| bytes(point, "point")).collect::<Result<Vec<_>>>()?;
            let group = if points[0].len() <= G1_BYTES { WhichGroup::G1 } else { WhichGroup::G2 };
            let request = v1::AggregateSignaturesRequest { group: group.into(), points };
            let place = &Place::find(options).await?;
            (
                call!(place, request, |workshop| workshop.aggregate(request), aggregate_signatures)?.point,
                Vec::new(),
            )
        }
        BlsCommand::Hash { message, group, tag } => {
            let (message, domain_tag) = (bytes(&message, "message")?, domain_tag(tag.as_deref(), group));
            let encoding = v1::PointEncoding::Zcash.into();
            let request = v1::HashToCurveRequest {
                group: group.into(),
                message,
                domain_tag,
                encoding,
                nonuniform: false,
                device_kind: options.device_kind()?,
            };
            let place = &Place::find(options).await?;
            let hashed = call!(place, request, |workshop| workshop.hash_to_curve(request), hash_to_curve)?;
            (hashed.point, hashed.ran)
        }
    };
    print::result(options, Some(hex::encode(point).into()), &ran).map(|()| Exit::Done)
}
