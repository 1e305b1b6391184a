//! How proofs and checks end, and the metrics that count them.

use prometheus::{
    HistogramOpts, HistogramVec, IntCounter, IntCounterVec, Opts, Registry, exponential_buckets,
};
use proverd_scheduler::register;

use crate::{error::Error, phase::Phase};

/// How an attempt at a proof ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProofOutcome {
    /// It gave a proof.
    Proved,
    /// The request was at fault.
    Refused,
    /// The service was at fault.
    Fault,
    /// Its caller dropped it before its end. The metrics do not count these.
    Cancelled,
}

impl ProofOutcome {
    pub(crate) fn of_error(error: &Error) -> Self {
        if error.reason.is_refusal() { Self::Refused } else { Self::Fault }
    }

    /// The name in logs, metrics and traces.
    pub fn name(self) -> &'static str {
        match self {
            Self::Proved => "proved",
            Self::Refused => "refused",
            Self::Fault => "fault",
            Self::Cancelled => "cancelled",
        }
    }
}

/// What a check in a batch is about.
#[derive(Clone, Copy)]
pub(crate) enum CheckKind {
    Proof,
    Signature,
    Opening,
    Pairing,
}

impl CheckKind {
    const ALL: [Self; 4] = [Self::Proof, Self::Signature, Self::Opening, Self::Pairing];

    fn name(self) -> &'static str {
        match self {
            Self::Proof => "proof",
            Self::Signature => "signature",
            Self::Opening => "opening",
            Self::Pairing => "pairing",
        }
    }
}

/// How a check in a batch ended.
#[derive(Clone, Copy)]
pub(crate) enum CheckOutcome {
    Valid,
    Invalid,
    Refused,
    Fault,
}

impl CheckOutcome {
    const ALL: [Self; 4] = [Self::Valid, Self::Invalid, Self::Refused, Self::Fault];

    fn name(self) -> &'static str {
        match self {
            Self::Valid => "valid",
            Self::Invalid => "invalid",
            Self::Refused => "refused",
            Self::Fault => "fault",
        }
    }
}

/// The counts of how proofs and checks ended, and the times of the proofs' phases.
#[derive(Clone)]
pub struct OutcomeMetrics {
    phase_seconds: HistogramVec,
    proofs: IntCounterVec,
    checks: IntCounterVec,
}

impl OutcomeMetrics {
    pub(crate) fn new(registry: &Registry) -> Self {
        let proofs = Opts::new("proverd_proofs_total", "Attempts at a proof that ran to their end.");
        let checks = Opts::new(
            "proverd_verifications_total",
            "Proofs, signatures, KZG openings and pairing checks that went through a batch.",
        );
        let metrics = Self {
            proofs: register(registry, IntCounterVec::new(proofs, &["outcome"])),
            checks: register(registry, IntCounterVec::new(checks, &["kind", "outcome"])),
            phase_seconds: register(registry, phase_histogram()),
        };
        // A counter must be scraped at 0, or `rate` misses its first event. Asking for one creates it.
        for outcome in [ProofOutcome::Proved, ProofOutcome::Refused, ProofOutcome::Fault] {
            metrics.proof_counter(outcome);
        }
        for kind in CheckKind::ALL {
            for outcome in CheckOutcome::ALL {
                metrics.check_counter(kind, outcome);
            }
        }
        metrics
    }

    /// Returns the number of proofs made so far.
    pub fn proofs_made(&self) -> u64 {
        self.proof_counter(ProofOutcome::Proved).get()
    }

    /// Returns the number of checks of any kind that were found valid or invalid so far.
    pub fn verdicts_given(&self) -> u64 {
        let mut verdicts = 0;
        for kind in CheckKind::ALL {
            verdicts += self.check_counter(kind, CheckOutcome::Valid).get();
            verdicts += self.check_counter(kind, CheckOutcome::Invalid).get();
        }
        verdicts
    }

    pub(crate) fn proof_counter(&self, outcome: ProofOutcome) -> IntCounter {
        self.proofs.with_label_values(&[outcome.name()])
    }

    pub(crate) fn check_counter(&self, kind: CheckKind, outcome: CheckOutcome) -> IntCounter {
        self.checks.with_label_values(&[kind.name(), outcome.name()])
    }

    pub(crate) fn observe_phase(&self, phase: Phase, seconds: f64) {
        self.phase_seconds.with_label_values(&[phase.name()]).observe(seconds);
    }
}

fn phase_histogram() -> prometheus::Result<HistogramVec> {
    // From a millisecond to about nine minutes.
    let buckets = exponential_buckets(0.001, 3.0, 13)?;
    let options = HistogramOpts::new("proverd_proof_phase_seconds", "Time that proofs spent in each phase.");
    HistogramVec::new(options.buckets(buckets), &["phase"])
}
