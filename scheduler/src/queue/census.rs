//! Which of the queued jobs count as this replica's backlog. Nothing here waits or reads a clock.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use crate::{Tenant, store::Line};

/// A tenant at its limit is under it for a moment after each job.
const HELD_FOR: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct QueueCounts {
    seen_at_limit: HashMap<String, Instant>,
}

impl QueueCounts {
    /// The cost of the jobs that more replicas with these devices would start sooner.
    pub fn backlog(
        &mut self,
        lines: &[Line],
        offers: &[String],
        tenant: impl Fn(&str) -> Tenant,
        now: Instant,
    ) -> u64 {
        self.seen_at_limit.retain(|_, seen| now < *seen + HELD_FOR);
        let mut is_held = |line: &Line| match tenant(&line.tenant).max_running_jobs {
            None => false,
            Some(limit) if line.tenants_running >= limit => {
                self.seen_at_limit.insert(line.tenant.clone(), now);
                true
            }
            Some(_) => self.seen_at_limit.contains_key(&line.tenant),
        };
        lines.iter().filter(|line| offers.contains(&line.needs) && !is_held(line)).map(|line| line.cost).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_that_another_replica_would_not_help_do_not_count() {
        let (mut census, start) = (QueueCounts::default(), Instant::now());
        let mut backlog = |seconds, tenants_running, offers: &[&str]| {
            let lines = [("free", "", 1), ("free", "fpga", 10), ("capped", "", 100), ("paused", "", 1000)]
                .map(|(tenant, needs, cost)| Line {
                    tenant: tenant.into(),
                    needs: needs.into(),
                    jobs: 1,
                    cost,
                    tenants_running,
                });
            let tenant = |name: &str| Tenant {
                max_running_jobs: HashMap::from([("capped", 2), ("paused", 0)]).get(name).copied(),
                ..Tenant::named(name)
            };
            census.backlog(
                &lines,
                &Vec::from_iter(offers.iter().map(|offer| offer.to_string())),
                tenant,
                start + Duration::from_secs(seconds),
            )
        };
        assert_eq!([backlog(0, 1, &[""]), backlog(0, 1, &["", "fpga"])], [101, 111]);
        assert_eq!([backlog(1, 2, &[""]), backlog(2, 1, &[""]), backlog(40, 1, &[""])], [1, 1, 101]);
    }
}
