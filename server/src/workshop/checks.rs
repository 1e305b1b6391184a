//! Proofs, signatures, openings and pairing checks, which all go through the coalescer.

use std::sync::Arc;

use futures::{FutureExt, future::BoxFuture};
use prometheus::IntCounterVec;
use proverd_engine::{Cores, DeviceKind};
use proverd_proto::v1::{self, ErrorReason, check_result};
use proverd_protocols::{
    Claim, Host, ProofData,
    bls::{Ciphersuite, Signed},
    claim,
};
use proverd_scheduler::{Checker, Coalescer, Receipt, Sender};

use super::{Circuit, Workshop, outcomes};
use crate::{
    convert,
    problem::{Problem, Result},
};

/// Proofs or signatures in one message.
pub const MAX_BATCH: usize = 4096;
/// Public keys and messages in one request for signatures.
const MAX_SIGNATURE_PARTS: usize = 1 << 16;
/// Reading this much takes about as long as an ordinary proof's share of a batch.
const BYTES_PER_COST: usize = 4096;
/// The same for a gnark proof, whose bytes are all points to be decompressed.
const GNARK_BYTES_PER_COST: usize = 200;

type Parse = Box<dyn FnOnce(&Host) -> proverd_protocols::Result<Claim> + Send>;
type Reconsider = Box<dyn FnOnce(&Host) -> proverd_protocols::Result<bool> + Send>;

/// Its bytes are parsed in its batch, where the subgroup checks are on a core of their own.
pub struct Check {
    kind: &'static str,
    cost: u32,
    parse: Parse,
    /// Gives the verdict if the claim fails. Without it, that is `invalid`.
    reconsider: Option<Reconsider>,
}

impl Check {
    pub(super) fn new(
        kind: &'static str,
        cost: usize,
        parse: impl FnOnce(&Host) -> proverd_protocols::Result<Claim> + Send + 'static,
    ) -> Self {
        Self { kind, cost: cost.try_into().unwrap_or(u32::MAX), parse: Box::new(parse), reconsider: None }
    }
}

pub struct Checked {
    pub is_true: bool,
    /// For its whole batch.
    pub ran: Arc<Vec<v1::OperatorRun>>,
}

impl Checked {
    fn verdict(&self) -> i32 {
        if self.is_true { v1::Verdict::Valid } else { v1::Verdict::Invalid }.into()
    }
}

pub struct Claims {
    host: Host,
    outcomes: IntCounterVec,
}

pub struct Answer {
    result: Result<Checked>,
    /// Whether its claim held. One that did not has slowed its batch, whatever the result then was.
    claim_held: Option<bool>,
}

impl Checker for Claims {
    type Item = Check;
    type Answer = Answer;

    fn check(&self, items: Vec<(Check, bool)>) -> Vec<Answer> {
        let host = &self.host;
        let mut claims = Vec::new();
        let mut places = Vec::new();
        for (Check { kind, parse, reconsider, .. }, is_likely_false) in items {
            let place = parse(host).map(|claim| {
                claims.push(if is_likely_false { claim.alone() } else { claim });
                claims.len() - 1
            });
            places.push((kind, place, reconsider));
        }
        let verdicts = claim::check(&*host.engine, host.isa, &host.cancel, &claims)
            .map(|verdicts| (verdicts.valid, Arc::new(convert::ran(&verdicts.ran))));
        let answers = places.into_iter().map(|(kind, place, reconsider)| {
            let of_claim = place.map_err(Problem::from).and_then(|place| {
                let (valid, ran) = verdicts.as_ref().map_err(Clone::clone)?;
                Ok(Checked { is_true: valid[place], ran: ran.clone() })
            });
            let claim_held = of_claim.as_ref().ok().map(|checked| checked.is_true);
            let result = of_claim.and_then(|checked| match reconsider {
                Some(reconsider) if !checked.is_true => Ok(Checked { is_true: reconsider(host)?, ..checked }),
                _ => Ok(checked),
            });
            let outcome = result
                .as_ref()
                .map_or_else(outcomes::label, |checked| if checked.is_true { "valid" } else { "invalid" });
            self.outcomes.with_label_values(&[kind, outcome]).inc();
            Answer { result, claim_held }
        });
        answers.collect()
    }

    fn is_true(answer: &Answer) -> Option<bool> {
        answer.claim_held
    }
}

pub(super) async fn redeem(receipt: Receipt<Claims>) -> Result<Checked> {
    receipt.await.map_err(|_| Problem::new(ErrorReason::DeviceFault, "a worker panicked"))??.result
}

pub fn check_count(field: &str, count: usize) -> Result<()> {
    if count > MAX_BATCH {
        let message = format!("the message has {count} {field}; the limit is {MAX_BATCH}");
        return Err(Problem::new(ErrorReason::LimitExceeded, message).in_field(field));
    }
    Ok(())
}

pub(super) fn proof_response(circuit: &Circuit, checked: &Checked) -> v1::VerifyResponse {
    v1::VerifyResponse {
        verdict: checked.verdict(),
        key_sha256: circuit.key_sha256.clone(),
        ran: checked.ran.to_vec(),
        warnings: circuit.key.warnings(),
    }
}

pub fn verify_result(result: Result<v1::VerifyResponse>) -> v1::VerifyResult {
    use v1::verify_result::Outcome;
    v1::VerifyResult {
        outcome: Some(result.map_or_else(|problem| Outcome::Problem(problem.into()), Outcome::Response)),
    }
}

impl Workshop {
    fn proof_check(&self, circuit: &Circuit, proof: Option<v1::Proof>) -> Result<Check> {
        self.check_verifiable(circuit)?;
        let data = Arc::new(convert::proof_data(proof)?);
        let [proof, public] = data.files().map(<[u8]>::len);
        let commitments = if matches!(*data, ProofData::Gnark(_)) { proof / GNARK_BYTES_PER_COST } else { 0 };
        let cost = 1 + commitments + (proof + public) / BYTES_PER_COST;
        let verifier = circuit.key.verifier.clone();
        let reconsider: Reconsider = {
            let (verifier, data) = (verifier.clone(), data.clone());
            Box::new(move |host| verifier.reconsider(host, &data))
        };
        let check = Check::new("proof", cost, move |_| Ok(verifier.claim(&data)?));
        Ok(Check { reconsider: Some(reconsider), ..check })
    }

    /// Each pin has its own, so that a slow device holds up only those who asked for it.
    fn coalescer(&self, pin: Option<DeviceKind>) -> Result<Arc<Coalescer<Claims>>> {
        self.pool.check_pin(pin)?;
        let mut coalescers = self.coalescers.lock();
        if let Some(coalescer) = coalescers.get(&pin) {
            return Ok(coalescer.clone());
        }
        let claims =
            Claims { host: self.host(Cores::inline(), pin)?, outcomes: self.outcomes.verifications.clone() };
        let coalescer = Coalescer::new(claims, self.cores.count().min(64), self.metrics.clone());
        Ok(coalescers.entry(pin).or_insert(coalescer).clone())
    }

    pub(super) async fn check(
        &self,
        sender: Sender,
        pin: Option<DeviceKind>,
        check: Check,
    ) -> Result<Checked> {
        redeem(self.coalescer(pin)?.try_submit(sender, check.cost, check)?).await
    }

    pub(super) async fn submit(
        &self,
        sender: Sender,
        pin: Option<DeviceKind>,
        checks: Vec<Check>,
    ) -> Result<Vec<Receipt<Claims>>> {
        Ok(self
            .coalescer(pin)?
            .submit(sender, checks.into_iter().map(|check| (check.cost, check)).collect())
            .await)
    }

    pub async fn verify(
        &self,
        sender: Sender,
        circuit: &Circuit,
        request: v1::VerifyRequest,
    ) -> Result<v1::VerifyResponse> {
        let checked = self
            .check(sender, convert::pin(request.device_kind)?, self.proof_check(circuit, request.proof)?)
            .await?;
        Ok(proof_response(circuit, &checked))
    }

    /// Waits until all are queued, and returns their answers to come. Those hold nothing up if they
    /// are left unread.
    pub async fn verify_all(
        &self,
        sender: Sender,
        requests: Vec<(Result<Arc<Circuit>>, v1::VerifyRequest)>,
    ) -> Vec<BoxFuture<'static, Result<v1::VerifyResponse>>> {
        let (mut answers, mut requests) =
            (Vec::with_capacity(requests.len()), requests.into_iter().peekable());
        while let Some(device_kind) = requests.peek().map(|(_, request)| request.device_kind) {
            let (mut checks, mut circuits) = (Vec::new(), Vec::new());
            while let Some((circuit, request)) =
                requests.next_if(|(_, request)| request.device_kind == device_kind)
            {
                circuits.push(circuit.and_then(|circuit| {
                    checks.push(self.proof_check(&circuit, request.proof)?);
                    Ok(circuit)
                }));
            }
            let mut receipts = async { self.submit(sender, convert::pin(device_kind)?, checks).await }
                .await
                .map(Vec::into_iter);
            for circuit in circuits {
                let queued = circuit.and_then(|circuit| {
                    let receipt = receipts.as_mut().map_err(|problem| problem.clone())?.next();
                    Ok((circuit, receipt.expect("each check has a receipt")))
                });
                let answer = async move {
                    let (circuit, receipt) = queued?;
                    Ok(proof_response(&circuit, &redeem(receipt).await?))
                };
                answers.push(answer.boxed());
            }
        }
        answers
    }

    pub async fn verify_signatures(
        &self,
        sender: Sender,
        request: v1::VerifySignaturesRequest,
    ) -> Result<v1::CheckResults> {
        let parts = |item: &v1::SignedMessages| item.public_keys.len() + item.messages.len();
        check_count("items", request.items.len())?;
        if request.items.iter().map(parts).sum::<usize>() > MAX_SIGNATURE_PARTS {
            let message =
                format!("the message is over the limit of {MAX_SIGNATURE_PARTS} public keys and messages");
            return Err(Problem::new(ErrorReason::LimitExceeded, message).in_field("items"));
        }
        let suite =
            Arc::new(Ciphersuite::new(convert::group("key_group", request.key_group)?, &request.domain_tag)?);
        let checks = request.items.into_iter().map(|item| {
            let (suite, bytes) =
                (suite.clone(), item.messages.iter().map(|message| message.len()).sum::<usize>());
            Check::new("signature", 1 + parts(&item) / 2 + bytes / BYTES_PER_COST, move |_| {
                let v1::SignedMessages { public_keys, messages, signature } = &item;
                Ok(suite.claim(&Signed { public_keys, messages, signature })?)
            })
        });
        let mut answer = v1::CheckResults::default();
        for receipt in self.submit(sender, convert::pin(request.device_kind)?, checks.collect()).await? {
            let outcome = match redeem(receipt).await {
                Ok(checked) => {
                    convert::merge_runs(&mut answer.ran, &checked.ran);
                    check_result::Outcome::Verdict(checked.verdict())
                }
                Err(problem) => check_result::Outcome::Problem(problem.into()),
            };
            answer.results.push(v1::CheckResult { outcome: Some(outcome) });
        }
        Ok(answer)
    }
}
