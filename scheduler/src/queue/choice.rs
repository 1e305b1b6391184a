//! Which of a tenant's next few jobs to take. Nothing here waits or reads a clock.

use std::collections::HashMap;

use crate::Millis;

/// How far down a tenant's queue a worker looks.
pub(super) const WINDOW: u32 = 16;
/// How often one replica passes over the first job in line.
const MAX_PASSES: u32 = 8;

pub(super) struct Candidate<'a> {
    pub id: &'a str,
    pub priority: i32,
    pub deadline: Option<Millis>,
    /// Whether its key is loaded here.
    pub is_warm: bool,
}

#[derive(Default)]
pub(super) struct Choices {
    /// For each tenant: the job that is being passed over, and how often it has been.
    passed: HashMap<String, (String, u32)>,
}

impl Choices {
    /// Of those with the first's priority: the earliest deadline, then one whose key is loaded, then the
    /// oldest. `line` is in order of priority and age.
    pub fn choose(&mut self, tenant: &str, line: &[Candidate]) -> usize {
        let Some(first) = line.first() else { return 0 };
        let passes =
            self.passed.remove(tenant).filter(|(id, _)| id == first.id).map_or(0, |(_, passes)| passes);
        let equals = line.iter().take_while(|job| job.priority == first.priority).enumerate();
        let best = equals.min_by_key(|(_, job)| (job.deadline.unwrap_or(Millis::MAX), !job.is_warm));
        let index = best.map_or(0, |(index, _)| index);
        if index == 0 || passes >= MAX_PASSES {
            return 0;
        }
        self.passed.insert(tenant.into(), (first.id.into(), passes + 1));
        index
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The keys of the jobs in the order taken, by a replica that has room for one key.
    fn order(keys: &str) -> String {
        let mut queue: Vec<_> = keys.chars().enumerate().map(|(id, key)| (id.to_string(), key)).collect();
        let (mut choices, mut taken) = (Choices::default(), String::new());
        while !queue.is_empty() {
            let line = queue.iter().take(WINDOW as usize);
            let line = line.map(|(id, key)| Candidate {
                id,
                priority: 0,
                deadline: None,
                is_warm: taken.ends_with(*key),
            });
            let index = choices.choose("team", &line.collect::<Vec<_>>());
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
        let job = |priority, deadline, is_warm| Candidate { id: "", priority, deadline, is_warm };
        let choose = |line: &[Candidate]| Choices::default().choose("team", line);
        assert_eq!(choose(&[job(1, None, false), job(0, Some(1), true)]), 0);
        assert_eq!(choose(&[job(0, None, true), job(0, Some(9), true), job(0, Some(5), false)]), 2);
    }
}
