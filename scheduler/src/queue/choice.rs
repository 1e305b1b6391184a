//! Which of a tenant's next few jobs to take. Nothing here waits or reads a clock.

use std::collections::HashMap;

use crate::{
    clock::Millis,
    ids::{JobId, TenantName},
};

/// How far down a tenant's queue a worker looks.
pub(super) const WINDOW: u32 = 16;
/// How often one replica passes over the first job in line.
const MAX_PASSES: u32 = 8;

/// What the choice knows of a queued job.
pub(super) struct Candidate<'a> {
    pub id: &'a JobId,
    pub priority: i32,
    pub deadline: Option<Millis>,
    /// Whether its key is loaded here.
    pub is_warm: bool,
}

/// Chooses jobs, and remembers enough that none is passed over for ever.
#[derive(Default)]
pub(super) struct Choices {
    /// By tenant.
    passed_over: HashMap<TenantName, PassedOver>,
}

/// A job that is first in its line while later ones are chosen.
struct PassedOver {
    id: JobId,
    passes: u32,
}

impl Choices {
    /// The index of the job to take from `line`, which is in order of priority and age.
    ///
    /// Of those with the first's priority, the earliest deadline wins, then one whose key is loaded, then the
    /// oldest.
    pub fn choose(&mut self, tenant: &TenantName, line: &[Candidate]) -> usize {
        let Some(first) = line.first() else { return 0 };
        let passes = match self.passed_over.remove(tenant) {
            Some(job) if job.id == *first.id => job.passes,
            _ => 0,
        };
        let equals = line.iter().take_while(|job| job.priority == first.priority).enumerate();
        let best = equals.min_by_key(|(_, job)| (job.deadline.unwrap_or(Millis::MAX), !job.is_warm));
        let index = best.map_or(0, |(index, _)| index);
        if index == 0 || passes >= MAX_PASSES {
            return 0;
        }
        self.passed_over.insert(tenant.clone(), PassedOver { id: first.id.clone(), passes: passes + 1 });
        index
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The keys of the jobs in the order taken, by a replica that has room for one key.
    fn order(keys: &str) -> String {
        let mut queue: Vec<_> =
            keys.chars().enumerate().map(|(id, key)| (JobId::from(id.to_string()), key)).collect();
        let mut choices = Choices::default();
        let mut taken = String::new();
        while !queue.is_empty() {
            let line = queue.iter().take(WINDOW as usize);
            let line = line.map(|(id, key)| Candidate {
                id,
                priority: 0,
                deadline: None,
                is_warm: taken.ends_with(*key),
            });
            let index = choices.choose(&"team".into(), &line.collect::<Vec<_>>());
            taken.push(queue.remove(index).1);
        }
        taken
    }

    #[test]
    fn jobs_for_a_loaded_key_run_together_but_starve_no_other() {
        assert_eq!(order("abcabcabc"), "aaabbbccc");
        assert_eq!(order(&format!("ab{}", "a".repeat(100))).find('b'), Some(1 + MAX_PASSES as usize));
    }

    #[test]
    fn priority_beats_a_deadline_which_beats_a_loaded_key() {
        let id = JobId::default();
        let job = |priority, deadline, is_warm| Candidate { id: &id, priority, deadline, is_warm };
        let choose = |line: &[Candidate]| Choices::default().choose(&"team".into(), line);
        assert_eq!(choose(&[job(1, None, false), job(0, Some(1), true)]), 0);
        assert_eq!(choose(&[job(0, None, true), job(0, Some(9), true), job(0, Some(5), false)]), 2);
    }
}
