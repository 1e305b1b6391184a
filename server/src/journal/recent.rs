//! The proofs and the failures that the status page shows.

use std::{cmp::Reverse, collections::VecDeque, sync::Arc};

use parking_lot::Mutex;
use proverd_scheduler::JobId;

use super::proof::Proof;

/// The most rows of each list, unless more proofs than this are running.
const MAX_KEPT: usize = 30;

/// The proofs that are running, and the latest that ended.
#[derive(Default)]
pub struct RecentProofs(Mutex<VecDeque<Arc<Proof>>>);

impl RecentProofs {
    /// Adds a proof unless it is there, and drops the oldest ended ones to make room.
    pub(super) fn add(&self, proof: &Arc<Proof>) {
        let mut proofs = self.0.lock();
        if proofs.iter().any(|kept| Arc::ptr_eq(kept, proof)) {
            return;
        }
        proofs.push_front(proof.clone());
        while proofs.len() > MAX_KEPT
            && let Some(oldest_ended) = proofs.iter().rposition(|proof| proof.ending().is_some())
        {
            proofs.remove(oldest_ended);
        }
    }

    /// Returns the latest attempt at a job, if that is still kept.
    pub(super) fn attempt_at(&self, job: &JobId) -> Option<Arc<Proof>> {
        self.0.lock().iter().find(|proof| proof.subject.job.as_ref() == Some(job)).cloned()
    }

    /// Returns them all, the latest first.
    pub fn newest_first(&self) -> Vec<Arc<Proof>> {
        self.0.lock().iter().cloned().collect()
    }
}

/// Proofs of one circuit that have failed in the same way.
#[derive(Clone)]
pub struct Failure {
    pub latest: Arc<Proof>,
    pub count: u64,
}

/// The latest kinds of failure. Neither good proofs nor a burst of one kind push the others out.
#[derive(Default)]
pub struct RecentFailures(Mutex<VecDeque<Failure>>);

impl RecentFailures {
    pub(super) fn add(&self, proof: &Arc<Proof>) {
        let is_alike = |other: &Proof| {
            other.subject.tenant == proof.subject.tenant
                && other.subject.circuit == proof.subject.circuit
                && other.ending() == proof.ending()
        };
        let mut failures = self.0.lock();
        let alike = failures.iter().position(|failure| is_alike(&failure.latest));
        let earlier = alike.and_then(|index| failures.remove(index)).map_or(0, |failure| failure.count);
        failures.push_front(Failure { latest: proof.clone(), count: earlier + 1 });

        if failures.len() > MAX_KEPT {
            // The oldest row of the tenant that has the most makes room.
            let tenant_of = |index: usize| &failures[index].latest.subject.tenant;
            let rows_of_tenant =
                |index| (0..failures.len()).filter(|&other| tenant_of(other) == tenant_of(index)).count();
            let crowded = (0..failures.len()).rev().min_by_key(|&index| Reverse(rows_of_tenant(index)));
            failures.remove(crowded.unwrap_or(MAX_KEPT));
        }
    }

    /// Returns them all, the latest first.
    pub fn newest_first(&self) -> Vec<Failure> {
        self.0.lock().iter().cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::journal::{ending::Ending, proof::Subject};

    fn proof(tenant: &str, circuit: u32, ending: Option<Ending>) -> Arc<Proof> {
        let circuit = Some(circuit.to_string().into());
        let proof = Proof::new(Subject { tenant: tenant.into(), circuit, ..Subject::default() });
        *proof.ending.lock() = ending;
        proof
    }

    fn circuit_of(proof: &Proof) -> u32 {
        proof.subject.circuit.as_ref().unwrap().parse().unwrap()
    }

    #[test]
    fn a_long_proof_is_not_pushed_out_by_short_ones() {
        let recent = RecentProofs::default();
        for number in 0..100 {
            recent.add(&proof("a", number, (number > 0).then_some(Ending::PROVED)));
        }
        let kept = Vec::from_iter(recent.newest_first().iter().map(|proof| circuit_of(proof)));
        assert_eq!(kept, Vec::from_iter((71..100).rev().chain([0])));
    }

    #[test]
    fn a_tenant_that_fails_in_many_ways_pushes_out_only_its_own_failures() {
        let failures = RecentFailures::default();
        for _ in 0..50 {
            failures.add(&proof("modest", 1000, Some(Ending::CANCELLED)));
        }
        for number in 0..100 {
            failures.add(&proof("noisy", number, Some(Ending::CANCELLED)));
        }
        let kept =
            failures.newest_first().into_iter().map(|failure| (circuit_of(&failure.latest), failure.count));
        let expected = (71..100).rev().map(|circuit| (circuit, 1)).chain([(1000, 50)]);
        assert_eq!(Vec::from_iter(kept), Vec::from_iter(expected));
    }
}
