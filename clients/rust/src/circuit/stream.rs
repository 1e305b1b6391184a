//! Verifying the proofs of a stream that are waiting.

use parking_lot::Mutex;
use prost::Message;
use proverd_proto::v1;

use crate::{
    client::Client,
    error::{Error, Result},
    upload::MAX_INLINE_BYTES,
    verify::verdict_of,
};

/// The daemon takes up to 4,096 proofs in a call, and gains nothing from more than this.
pub(super) const MOST_ITEMS: usize = 1024;

/// The answer for one item of a stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// It is false too if the item has an `error`.
    pub is_valid: bool,
    /// The key under which the verdict holds.
    pub key_sha256: String,
    /// Why the item got no verdict, if it got none.
    pub error: Option<Error>,
}

impl Verdict {
    pub(super) fn of(answer: Result<v1::VerifyResponse>) -> Self {
        let error = match answer {
            Ok(response) if response.verdict() != v1::Verdict::Unspecified => {
                let is_valid = response.verdict() == v1::Verdict::Valid;
                return Self { is_valid, key_sha256: response.key_sha256, error: None };
            }
            Ok(_) => Error::incomplete_reply("the daemon gave no verdict"),
            Err(error) => error,
        };
        Self { is_valid: false, key_sha256: String::new(), error: Some(error) }
    }
}

/// An item as a request, or the reason why it cannot be sent.
type Waiting = Result<v1::VerifyRequest>;

/// Cuts the items into runs that each fit a message.
pub(super) fn split_into_batches(items: Vec<Waiting>) -> Vec<Vec<Waiting>> {
    let mut batches = Vec::new();
    let mut batch = Vec::new();
    let mut batch_bytes = 0;
    for item in items {
        let item_bytes = item.as_ref().map_or(0, Message::encoded_len) as u64;
        if batch_bytes + item_bytes > MAX_INLINE_BYTES {
            batches.push(std::mem::take(&mut batch));
            batch_bytes = 0;
        }
        batch.push(item);
        batch_bytes += item_bytes;
    }
    batches.push(batch);
    batches
}

/// Answers each item. Those that meet a retryable fault are sent again, and a fault that lasts is the error.
pub(super) async fn verify_batch(client: Client, batch: Vec<Waiting>) -> Result<Vec<Verdict>> {
    client.reach_daemon().await?;
    let refused = |item: &Waiting| item.as_ref().err().map(|error| Verdict::of(Err(error.clone())));
    // Every try fills in some of them.
    let verdicts = Mutex::new(Vec::from_iter(batch.iter().map(refused)));
    client.retries.run(|| answer_rest(&client, &batch, &verdicts)).await?;
    Ok(verdicts.into_inner().into_iter().flatten().collect())
}

async fn answer_rest(
    client: &Client,
    batch: &[Waiting],
    verdicts: &Mutex<Vec<Option<Verdict>>>,
) -> Result<()> {
    let places = Vec::from_iter((0..batch.len()).filter(|&place| verdicts.lock()[place].is_none()));
    let requests = places.iter().flat_map(|&place| batch[place].clone()).collect();
    let reply = client.verifier().batch_verify(v1::BatchVerifyRequest { requests }).await?.into_inner();
    if reply.results.len() != places.len() {
        return Err(Error::incomplete_reply("the daemon did not answer each proof"));
    }
    let mut passing_fault = Ok(());
    for (place, result) in places.into_iter().zip(reply.results) {
        match verdict_of(result) {
            Err(error) if error.is_retryable() => passing_fault = Err(error),
            answer => verdicts.lock()[place] = Some(Verdict::of(answer)),
        }
    }
    passing_fault
}
