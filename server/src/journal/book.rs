//! The journal itself, and the entries that calls and jobs make in it.

use std::{sync::Arc, thread};

use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, Opts, Registry, exponential_buckets};
use proverd_proto::v1::ErrorReason;
use proverd_runtime::{Circuit, Listener, Phase, Timeline};
use proverd_scheduler::register;

use super::{
    ending::{Ending, Outcome},
    proof::{Proof, Subject},
    recent::{RecentFailures, RecentProofs},
    spans,
    usage::Usage,
};
use crate::traces;

/// The record of this replica's proofs.
pub struct Journal {
    /// The running proofs, and the latest others.
    pub recent: RecentProofs,
    /// The latest ways in which proofs have failed.
    pub failures: RecentFailures,
    /// The counts of each circuit.
    pub usage: Usage,
    proofs: IntCounterVec,
    phase_seconds: HistogramVec,
}

impl Journal {
    /// Makes an empty journal, and registers its metrics.
    pub fn new(registry: &Registry) -> Arc<Self> {
        let proofs = Opts::new(
            "proverd_proofs_total",
            "Requests for a proof, and attempts at a job's, that have ended.",
        );
        // From a millisecond to about nine minutes.
        let phase_seconds = exponential_buckets(0.001, 3.0, 13).and_then(|buckets| {
            let options =
                HistogramOpts::new("proverd_proof_phase_seconds", "Time that proofs spent in each phase.");
            HistogramVec::new(options.buckets(buckets), &["phase"])
        });
        let journal = Self {
            recent: RecentProofs::default(),
            failures: RecentFailures::default(),
            usage: Usage::default(),
            proofs: register(registry, IntCounterVec::new(proofs, &["outcome"])),
            phase_seconds: register(registry, phase_seconds),
        };
        // A counter must be scraped at 0, or `rate` misses its first event. Asking for one creates it.
        for outcome in Outcome::ALL {
            journal.count(outcome);
        }
        Arc::new(journal)
    }

    /// How many proofs have had this outcome so far.
    pub fn count(&self, outcome: Outcome) -> u64 {
        self.proofs.with_label_values(&[outcome.name()]).get()
    }

    /// Opens the entry of a call, or of an attempt at a job. Its spans go under `trace`.
    pub fn open(self: &Arc<Self>, subject: Subject, trace: traces::Parent) -> Entry {
        Entry { journal: self.clone(), proof: Proof::new(subject), trace }
    }

    /// Records an ending that comes from outside any entry: a submission that was refused, or a job that the
    /// queue has ended. An attempt that this cuts short gets it as its own.
    pub fn add(&self, subject: Subject, ending: Ending) {
        let attempt = subject.job.as_ref().and_then(|job| self.recent.attempt_at(job));
        let cut_short = attempt.filter(|attempt| attempt.ending().is_none_or(|own| own == Ending::CANCELLED));
        let proof = cut_short.unwrap_or_else(|| Proof::new(subject));
        proof.end(ending);
        *proof.ending.lock() = Some(ending);
        self.record(&proof, ending);
    }

    /// Puts an ending in the metrics, the log and the lists of the status page. Every ending comes through here.
    fn record(&self, proof: &Arc<Proof>, ending: Ending) {
        let Subject { tenant, circuit, job, .. } = &proof.subject;
        let Ending { outcome, reason } = ending;
        let record = proof.record();
        self.proofs.with_label_values(&[outcome.name()]).inc();
        self.usage.counts_for(tenant, circuit.as_ref()).add_proof(outcome, proof.queued() + record.took);
        if outcome != Outcome::Proved {
            self.failures.add(proof);
        }
        // An overloaded daemon turns the same callers away each second, which would bury all else.
        if outcome == Outcome::Deferred {
            return;
        }
        self.recent.add(proof);

        let mut phases = Vec::new();
        for (phase, seconds) in record.phase_seconds() {
            if !matches!(outcome, Outcome::Cancelled | Outcome::Expired) {
                self.phase_seconds.with_label_values(&[phase.name()]).observe(seconds);
            }
            phases.push(format!("{}={:.1}ms", phase.name(), seconds * 1e3));
        }
        tracing::info!(
            tenant = tenant.as_str(),
            circuit = circuit.as_deref(),
            job = job.as_deref(),
            key = proof.key_sha256.get().map(|digest| digest.as_str()),
            outcome = outcome.name(),
            reason = reason.map(ErrorReason::short_name),
            phases = phases.join(" "),
            "proof ended"
        );
    }
}

/// A proof that is under way. If this is dropped before it is closed, the proof counts as cancelled.
pub struct Entry {
    journal: Arc<Journal>,
    proof: Arc<Proof>,
    trace: traces::Parent,
}

impl Entry {
    /// Starts the proof's timeline, as its work is queued. The proof is listed once that work begins.
    pub fn start_timeline(&self, circuit: &Circuit, listener: Listener) -> &Arc<Timeline> {
        if let Some(digest) = &circuit.key_sha256 {
            self.proof.key_sha256.get_or_init(|| digest.clone());
        }
        // The journal keeps the proof, which keeps this listener.
        let journal = Arc::downgrade(&self.journal);
        let proof = Arc::downgrade(&self.proof);
        let listing = Listener::new(move |phase| {
            listener.tell(phase);
            if phase != Phase::Waiting
                && let Some((journal, proof)) = journal.upgrade().zip(proof.upgrade())
            {
                journal.recent.add(&proof);
            }
        });
        self.proof.timeline.get_or_init(|| Timeline::start(listing))
    }

    /// Whether the proof's work has been queued.
    pub fn has_started(&self) -> bool {
        self.proof.timeline.get().is_some()
    }

    /// Records how the proof ended.
    pub fn close(self, ending: Ending) {
        self.end(ending);
    }

    fn end(&self, ending: Ending) {
        let is_first = self.proof.end(ending);
        // Only the queue knows why an attempt was dropped, and whether its job has ended. It says so itself.
        let is_dropped_attempt = self.proof.subject.job.is_some() && ending == Ending::CANCELLED;
        if is_first && !is_dropped_attempt {
            self.journal.record(&self.proof, ending);
        }
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.end(if thread::panicking() { Ending::PANICKED } else { Ending::CANCELLED });
        if traces::are_on()
            && let Some(ending) = self.proof.ending()
        {
            spans::export(&self.trace, &self.proof, ending);
        }
    }
}
