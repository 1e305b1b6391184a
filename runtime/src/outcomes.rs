//! How checks end, and the metric that counts them.

use prometheus::{IntCounter, IntCounterVec, Opts, Registry};
use proverd_scheduler::register;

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
pub enum CheckOutcome {
    /// It is true.
    Valid,
    /// It is false.
    Invalid,
    /// It is malformed.
    Refused,
    /// The service failed.
    Fault,
}

impl CheckOutcome {
    /// Every outcome.
    pub const ALL: [Self; 4] = [Self::Valid, Self::Invalid, Self::Refused, Self::Fault];

    /// The name in metrics.
    pub fn name(self) -> &'static str {
        match self {
            Self::Valid => "valid",
            Self::Invalid => "invalid",
            Self::Refused => "refused",
            Self::Fault => "fault",
        }
    }
}

/// The counts of how checks ended.
#[derive(Clone)]
pub struct OutcomeMetrics(IntCounterVec);

impl OutcomeMetrics {
    pub(crate) fn new(registry: &Registry) -> Self {
        let checks = Opts::new(
            "proverd_verifications_total",
            "Proofs, signatures, KZG openings and pairing checks that went through a batch.",
        );
        let metrics = Self(register(registry, IntCounterVec::new(checks, &["kind", "outcome"])));
        // A counter must be scraped at 0, or `rate` misses its first event. Asking for one creates it.
        for kind in CheckKind::ALL {
            for outcome in CheckOutcome::ALL {
                metrics.check_counter(kind, outcome);
            }
        }
        metrics
    }

    /// Returns the number of checks of any kind that have had this outcome so far.
    pub fn count(&self, outcome: CheckOutcome) -> u64 {
        CheckKind::ALL.into_iter().map(|kind| self.check_counter(kind, outcome).get()).sum()
    }

    /// Returns the number of checks that were found valid or invalid so far.
    pub fn verdicts_given(&self) -> u64 {
        self.count(CheckOutcome::Valid) + self.count(CheckOutcome::Invalid)
    }

    pub(crate) fn check_counter(&self, kind: CheckKind, outcome: CheckOutcome) -> IntCounter {
        self.0.with_label_values(&[kind.name(), outcome.name()])
    }
}
