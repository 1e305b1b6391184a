//! The counts of how proofs and checks ended.

use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, Opts, Registry, exponential_buckets};
use proverd_scheduler::register;

use crate::problem::Problem;

const CHECK_KINDS: [&str; 4] = ["proof", "signature", "opening", "pairing"];

pub fn label(problem: &Problem) -> &'static str {
    if problem.is_refusal() { "refused" } else { "fault" }
}

pub struct Outcomes {
    pub(super) phase_seconds: HistogramVec,
    pub(super) proofs: IntCounterVec,
    pub(super) verifications: IntCounterVec,
}

impl Outcomes {
    pub fn new(registry: &Registry) -> Self {
        let counters =
            |name, help, labels| register(registry, IntCounterVec::new(Opts::new(name, help), labels));
        let phase_seconds = exponential_buckets(0.001, 3.0, 13).and_then(|buckets| {
            let options =
                HistogramOpts::new("proverd_proof_phase_seconds", "Time that proofs spent in each phase.");
            HistogramVec::new(options.buckets(buckets), &["phase"])
        });
        let proofs =
            counters("proverd_proofs_total", "Attempts at a proof that ran to their end.", &["outcome"][..]);
        let verifications = counters(
            "proverd_verifications_total",
            "Proofs, signatures, KZG openings and pairing checks that went through a batch.",
            &["kind", "outcome"],
        );
        // A counter must be scraped at 0, or `rate` misses its first event.
        for outcome in ["proved", "refused", "fault"] {
            proofs.with_label_values(&[outcome]);
        }
        for kind in CHECK_KINDS {
            for outcome in ["valid", "invalid", "refused", "fault"] {
                verifications.with_label_values(&[kind, outcome]);
            }
        }
        Self { phase_seconds: register(registry, phase_seconds), proofs, verifications }
    }

    pub fn proofs_made(&self) -> u64 {
        self.proofs.with_label_values(&["proved"]).get()
    }

    pub fn verdicts_given(&self) -> u64 {
        let of_kind = |kind| {
            ["valid", "invalid"].map(|verdict| self.verifications.with_label_values(&[kind, verdict]).get())
        };
        CHECK_KINDS.into_iter().flat_map(of_kind).sum()
    }
}
