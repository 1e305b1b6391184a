//! Which of the queued jobs count as this replica's backlog. Nothing here waits or reads a clock.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use crate::{
    ids::TenantName,
    store::{Line, Needs, Tenant},
};

/// How long a tenant counts as held by its limit after it was seen at it. A tenant at its limit is under it
/// for a moment after each job.
const HELD_FOR: Duration = Duration::from_secs(30);

/// The queued jobs, in those that count as backlog and those that do not.
#[derive(Default)]
pub(super) struct Split {
    /// The cost of the jobs that more replicas with the same devices would start sooner.
    pub cost: u64,
    /// The number of the others.
    pub held_jobs: u64,
}

/// Leaves out of the backlog the jobs that wait for a quota or for another kind of device.
#[derive(Default)]
pub(super) struct BacklogFilter {
    seen_at_limit: HashMap<TenantName, Instant>,
}

impl BacklogFilter {
    /// Splits the queue, for a replica with these offers.
    pub fn split(
        &mut self,
        lines: &[Line],
        offers: &[Needs],
        tenant: impl Fn(&TenantName) -> Tenant,
        now: Instant,
    ) -> Split {
        self.seen_at_limit.retain(|_, seen| now < *seen + HELD_FOR);
        let mut split = Split::default();
        for line in lines {
            let limit = tenant(&line.tenant).max_running_jobs;
            if limit.is_some_and(|limit| line.tenants_running >= limit) {
                self.seen_at_limit.insert(line.tenant.clone(), now);
            }
            let is_at_limit = limit.is_some() && self.seen_at_limit.contains_key(&line.tenant);
            if is_at_limit || !offers.contains(&line.needs) {
                split.held_jobs += line.jobs;
            } else {
                split.cost += line.cost;
            }
        }
        split
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_that_another_replica_would_not_help_do_not_count() {
        let mut filter = BacklogFilter::default();
        let start = Instant::now();
        let mut backlog = |seconds, tenants_running, offers: &[&str]| {
            let lines = [("free", "", 1), ("free", "fpga", 10), ("capped", "", 100), ("paused", "", 1000)]
                .map(|(tenant, needs, cost)| Line {
                    tenant: tenant.into(),
                    needs: Needs::from_column(needs.into()),
                    jobs: 1,
                    cost,
                    tenants_running,
                });
            let tenant = |name: &TenantName| Tenant {
                max_running_jobs: HashMap::from([("capped", 2), ("paused", 0)]).get(name.as_str()).copied(),
                ..Tenant::named(name)
            };
            let split = filter.split(
                &lines,
                &Vec::from_iter(offers.iter().map(|offer| Needs::from_column(offer.to_string()))),
                tenant,
                start + Duration::from_secs(seconds),
            );
            assert_eq!(split.held_jobs as usize + split.cost.to_string().matches('1').count(), lines.len());
            split.cost
        };
        assert_eq!([backlog(0, 1, &[""]), backlog(0, 1, &["", "fpga"])], [101, 111]);
        assert_eq!([backlog(1, 2, &[""]), backlog(2, 1, &[""]), backlog(40, 1, &[""])], [1, 1, 101]);
    }
}
