//! What the journal knows of one request for a proof.

use std::{
    sync::{Arc, OnceLock},
    time::{Duration, SystemTime},
};

use parking_lot::Mutex;
use proverd_runtime::{Record, Timeline};
use proverd_scheduler::{CircuitName, Digest, JobId, TenantName};

use super::ending::Ending;

/// Whose proof it is, and how it was asked for.
#[derive(Default)]
pub struct Subject {
    pub tenant: TenantName,
    /// The circuit's name, unless it was given by its files. There may be no such circuit.
    pub circuit: Option<CircuitName>,
    /// The job's id, unless the proof is made within one call.
    pub job: Option<JobId>,
    /// How long ago its job was submitted.
    pub queued: Duration,
}

/// A proof that is under way, or has ended.
pub struct Proof {
    pub subject: Subject,
    /// When its call or its job was made.
    pub asked_at: SystemTime,
    /// The digest of its key, once its work has been queued.
    pub(super) key_sha256: OnceLock<Digest>,
    /// Where its time goes, from then on.
    pub(super) timeline: OnceLock<Arc<Timeline>>,
    pub(super) ending: Mutex<Option<Ending>>,
}

impl Proof {
    pub(super) fn new(subject: Subject) -> Arc<Self> {
        Arc::new(Self {
            asked_at: SystemTime::now() - subject.queued,
            subject,
            key_sha256: OnceLock::new(),
            timeline: OnceLock::new(),
            ending: Mutex::default(),
        })
    }

    /// How it ended, once it has.
    pub fn ending(&self) -> Option<Ending> {
        *self.ending.lock()
    }

    /// Its phases and programs so far. One that was never queued has none.
    pub fn record(&self) -> Record {
        self.timeline.get().map(|timeline| timeline.record()).unwrap_or_default()
    }

    /// The time before its first phase that a job spent in the queue, with its earlier attempts.
    pub fn queued(&self) -> Duration {
        match self.timeline.get() {
            Some(timeline) if self.subject.job.is_some() => {
                timeline.started_at.duration_since(self.asked_at).unwrap_or_default()
            }
            _ => self.subject.queued,
        }
    }

    /// Gives it its ending. Returns false, and changes nothing, if it has one.
    pub(super) fn end(&self, ending: Ending) -> bool {
        if let Some(timeline) = self.timeline.get() {
            timeline.stop();
        }
        let mut present = self.ending.lock();
        let is_first = present.is_none();
        present.get_or_insert(ending);
        is_first
    }
}
