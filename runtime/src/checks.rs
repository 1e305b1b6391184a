//! Checks of proofs, signatures, openings and pairing products, and how a batch of them is answered.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use proverd_engine::Ran;
use proverd_protocols::{Claim, Host, claim};
use proverd_scheduler::{Checker, Receipt};

use crate::{
    error::{Error, Result},
    outcomes::{CheckKind, CheckOutcome, OutcomeMetrics},
    reason::Reason,
};

/// The most proofs, signatures or openings in one request.
const MAX_BATCH: usize = 4096;
/// Reading this much takes about as long as an ordinary proof's share of a batch, which is a cost of 1.
pub(crate) const BYTES_PER_COST: usize = 4096;

/// Refuses a request whose `field` has more items to check than one request may have.
pub fn check_batch_size(field: &'static str, count: usize) -> Result<()> {
    if count > MAX_BATCH {
        let message = format!("the message has {count} {field}; the limit is {MAX_BATCH}");
        return Err(Error::new(Reason::LimitExceeded, message).in_field(field));
    }
    Ok(())
}

/// The answer for a well-formed proof, signature or opening.
#[derive(Clone, Debug)]
pub struct Verdict {
    /// Whether it is true.
    pub is_valid: bool,
    /// Which devices ran what, for its whole batch.
    pub ran: Arc<Ran>,
}

type Parse = Box<dyn FnOnce(&Host) -> proverd_protocols::Result<Claim> + Send>;
type Reconsider = Box<dyn FnOnce(&Host) -> proverd_protocols::Result<bool> + Send>;

/// One item that waits for a batch.
///
/// Its bytes are parsed in its batch, where the subgroup checks are on a core of their own.
pub(crate) struct Check {
    kind: CheckKind,
    /// Its share of a batch's time. An ordinary proof's is 1.
    pub(crate) cost: u32,
    parse: Parse,
    reconsider: Option<Reconsider>,
}

impl Check {
    /// Makes a check whose claim `parse` will give, once its batch has started.
    pub(crate) fn new(
        kind: CheckKind,
        cost: usize,
        parse: impl FnOnce(&Host) -> proverd_protocols::Result<Claim> + Send + 'static,
    ) -> Self {
        Self { kind, cost: cost.try_into().unwrap_or(u32::MAX), parse: Box::new(parse), reconsider: None }
    }

    /// Has `reconsider` give the verdict if the claim fails. Without it, that verdict is "invalid".
    pub(crate) fn reconsidered_by(
        self,
        reconsider: impl FnOnce(&Host) -> proverd_protocols::Result<bool> + Send + 'static,
    ) -> Self {
        Self { reconsider: Some(Box::new(reconsider)), ..self }
    }
}

/// What a batch returns for one check.
pub(crate) struct Answer {
    result: Result<Verdict>,
    /// Whether its claim held. One that did not has slowed its batch, whatever the result then was.
    claim_held: Option<bool>,
}

/// A check whose bytes have been parsed.
struct Parsed {
    kind: CheckKind,
    /// The index of its claim in the batch, or why it has none.
    claim: Result<usize>,
    reconsider: Option<Reconsider>,
}

/// The results for the claims of one batch.
struct BatchResult {
    held: Vec<bool>,
    ran: Arc<Ran>,
}

/// Answers the batches that a coalescer gathers.
pub(crate) struct BatchChecker {
    pub(crate) host: Host,
    pub(crate) outcomes: OutcomeMetrics,
}

impl BatchChecker {
    fn check_claims(&self, claims: &[Claim]) -> Result<BatchResult> {
        let host = &self.host;
        let verdicts = claim::check(host, claims)?;
        Ok(BatchResult { held: verdicts.valid, ran: Arc::new(verdicts.ran) })
    }

    fn answer(&self, check: Parsed, batch: &Result<BatchResult>) -> Answer {
        let (index, batch) = match (check.claim, batch) {
            (Err(error), _) => return Answer { result: Err(error), claim_held: None },
            (Ok(_), Err(error)) => return Answer { result: Err(error.clone()), claim_held: None },
            (Ok(index), Ok(batch)) => (index, batch),
        };
        let claim_held = batch.held[index];
        let is_valid = match check.reconsider {
            Some(reconsider) if !claim_held => contain_panic(|| reconsider(&self.host)),
            _ => Ok(claim_held),
        };
        let result = is_valid.map(|is_valid| Verdict { is_valid, ran: batch.ran.clone() });
        Answer { result, claim_held: Some(claim_held) }
    }
}

/// Runs the work of one check, so that a bug which its input meets does not fail the other callers in its batch.
fn contain_panic<T>(work: impl FnOnce() -> proverd_protocols::Result<T>) -> Result<T> {
    let result = catch_unwind(AssertUnwindSafe(work)).map_err(|_| Error::panicked())?;
    Ok(result?)
}

fn outcome_of(result: &Result<Verdict>) -> CheckOutcome {
    match result {
        Ok(verdict) if verdict.is_valid => CheckOutcome::Valid,
        Ok(_) => CheckOutcome::Invalid,
        Err(error) if error.reason.is_refusal() => CheckOutcome::Refused,
        Err(_) => CheckOutcome::Fault,
    }
}

impl Checker for BatchChecker {
    type Item = Check;
    type Answer = Answer;

    fn check(&self, items: Vec<(Check, bool)>) -> Vec<Answer> {
        let mut claims = Vec::with_capacity(items.len());
        let mut parsed = Vec::with_capacity(items.len());
        for (check, is_likely_false) in items {
            let claim = match contain_panic(|| (check.parse)(&self.host)) {
                Ok(claim) => {
                    claims.push(if is_likely_false { claim.alone() } else { claim });
                    Ok(claims.len() - 1)
                }
                Err(error) => Err(error),
            };
            parsed.push(Parsed { kind: check.kind, claim, reconsider: check.reconsider });
        }

        let batch = self.check_claims(&claims);

        let mut answers = Vec::with_capacity(parsed.len());
        for check in parsed {
            let kind = check.kind;
            let answer = self.answer(check, &batch);
            self.outcomes.check_counter(kind, outcome_of(&answer.result)).inc();
            answers.push(answer);
        }
        answers
    }

    fn is_true(answer: &Answer) -> Option<bool> {
        answer.claim_held
    }
}

/// A check that has been queued. It holds nothing up while it is left unread.
///
/// Dropping it withdraws a check that has not started.
pub struct PendingVerdict(pub(crate) Receipt<BatchChecker>);

impl PendingVerdict {
    /// Waits for the check's batch to end.
    pub async fn wait(self) -> Result<Verdict> {
        // A receipt is left unanswered only if its batch panicked.
        let admitted = self.0.await.map_err(|_| Error::panicked())?;
        admitted?.result
    }
}

#[cfg(test)]
mod tests {
    use prometheus::Registry;
    use proverd_protocols::{KeySources, ProofData, ProofJson, open_verifier};
    use proverd_scheduler::{Metrics, Watchdog};

    use super::*;
    use crate::{Runtime, Settings};

    fn fixture(name: &str) -> String {
        let path = format!("{}/../tests/fixtures/bn254/{name}", env!("CARGO_MANIFEST_DIR"));
        std::fs::read_to_string(path).unwrap()
    }

    #[tokio::test]
    async fn a_check_that_panics_leaves_the_rest_of_its_batch_their_verdicts() {
        let registry = Registry::new();
        let metrics = Metrics::new(&registry);
        let runtime =
            Runtime::new(&Settings::default(), Vec::new(), Watchdog::default(), &registry, &metrics).unwrap();
        let checker = BatchChecker { host: runtime.host(None).unwrap(), outcomes: runtime.outcomes.clone() };

        let key = Arc::new(fixture("verification_key.json").into_bytes());
        let verifier = open_verifier(&checker.host, &KeySources::snarkjs(key, None)).unwrap();
        let proof =
            ProofData::Snarkjs(ProofJson { proof: fixture("proof.json"), public: fixture("public.json") });
        let true_proof = Check::new(CheckKind::Proof, 1, move |_| Ok(verifier.claim(&proof)?));
        let bug = Check::new(CheckKind::Proof, 1, |_| panic!("as the test asked"));

        let answers = checker.check(vec![(bug, false), (true_proof, false)]);
        assert_eq!(answers[0].result.as_ref().unwrap_err().reason, Reason::Internal);
        assert!(answers[1].result.as_ref().unwrap().is_valid);
    }
}
