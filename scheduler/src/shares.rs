//! Fair shares of a machine's time between tenants. Nothing here waits or reads a clock.
//!
//! A tenant's usage is the time that its work has run, over its share. The least usage goes next. A
//! tenant that has been idle starts level with the last one served, so idleness earns no credit. Each
//! replica shares out its own time, which makes the cluster fair with no state in the database.
//!
//! A tenant's calls and jobs share that tenant's time in the same way.

use std::{collections::HashMap, hash::Hash, time::Instant};

use crate::ids::TenantName;

struct Account {
    /// The tenant's usage up to `counted_until`.
    usage: f64,
    counted_until: Instant,
    /// How fast the usage grows: its running work over its share.
    rate: f64,
    running: u32,
}

/// What decides a tenant's turn. The least usage goes first, and then the least rate.
struct Standing {
    usage: f64,
    rate: f64,
}

/// The usage of each tenant, or of each other party that a `K` names.
pub(crate) struct Shares<K = TenantName> {
    accounts: HashMap<K, Account>,
    /// The usage that an idle tenant starts with.
    level: f64,
}

impl<K> Default for Shares<K> {
    fn default() -> Self {
        Self { accounts: HashMap::new(), level: 0.0 }
    }
}

impl<K: Clone + Eq + Hash> Shares<K> {
    fn standing(&self, tenant: &K, now: Instant) -> Standing {
        match self.accounts.get(tenant) {
            Some(account) if account.running > 0 => {
                let uncounted = now.saturating_duration_since(account.counted_until).as_secs_f64();
                Standing { usage: account.usage + account.rate * uncounted, rate: account.rate }
            }
            Some(idle) => Standing { usage: idle.usage.max(self.level), rate: 0.0 },
            None => Standing { usage: self.level, rate: 0.0 },
        }
    }

    /// Puts the names of tenants in the order of their turns.
    pub fn sort(&self, tenants: &mut [K], now: Instant) {
        tenants.sort_by(|a, b| {
            let a = self.standing(a, now);
            let b = self.standing(b, now);
            a.usage.total_cmp(&b.usage).then(a.rate.total_cmp(&b.rate))
        });
    }

    /// Changes the count of a tenant's running work, and returns its usage.
    fn add_running(&mut self, tenant: &K, share: u32, change: i32, now: Instant) -> f64 {
        let usage = self.standing(tenant, now).usage;
        let was_running = self.accounts.get(tenant).map_or(0, |account| account.running);
        let running = was_running.saturating_add_signed(change);
        let rate = f64::from(running) / f64::from(share);
        self.accounts.insert(tenant.clone(), Account { usage, counted_until: now, rate, running });
        usage
    }

    /// Starts to charge the tenant for one more piece of work.
    pub fn start(&mut self, tenant: &K, share: u32, now: Instant) {
        let usage = self.add_running(tenant, share, 1, now);
        self.level = self.level.max(usage);
        // An idle account at or under the level says nothing that a missing one does not.
        self.accounts.retain(|_, account| account.running > 0 || account.usage > self.level);
    }

    /// Stops charging the tenant for one piece of work.
    pub fn finish(&mut self, tenant: &K, share: u32, now: Instant) {
        self.add_running(tenant, share, -1, now);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::store::Tenant;

    /// The seconds that each tenant, given as (share, milliseconds for a job), gets of three workers in
    /// 1,000 seconds on a virtual clock. Each always has work waiting.
    fn serve(shares: &mut Shares, now: &mut Instant, tenants: &[(u32, u64)]) -> Vec<f64> {
        let tenant = |index: usize| Tenant { share: tenants[index].0, ..Tenant::named(&index.to_string()) };
        let end = *now + Duration::from_secs(1000);
        let mut running = Vec::new();
        let mut got = vec![0.0; tenants.len()];
        loop {
            while running.len() < 3 && *now < end {
                let mut names: Vec<_> = (0..tenants.len()).map(|index| tenant(index).name).collect();
                shares.sort(&mut names, *now);
                let index: usize = names[0].parse().unwrap();
                shares.start(&tenant(index).name, tenant(index).share, *now);
                running.push((*now + Duration::from_millis(tenants[index].1), index));
                got[index] += tenants[index].1 as f64 / 1000.0;
            }
            running.sort_by_key(|&(end, _)| std::cmp::Reverse(end));
            let Some((ended, index)) = running.pop() else { return got };
            *now = ended;
            shares.finish(&tenant(index).name, tenant(index).share, ended);
        }
    }

    fn assert_near(got: Vec<f64>, expected: &[f64]) {
        assert!(
            got.iter().zip(expected).all(|(got, expected)| (got / expected - 1.0).abs() < 0.1),
            "{got:?}"
        );
    }

    #[test]
    fn time_is_shared_by_weight_whatever_the_size_of_the_jobs() {
        let serve = |tenants| serve(&mut Shares::default(), &mut Instant::now(), tenants);
        assert_near(serve(&[(1, 10), (1, 5000)]), &[1500.0, 1500.0]);
        assert_near(serve(&[(1, 700), (2, 30), (3, 2000)]), &[500.0, 1000.0, 1500.0]);
    }

    #[test]
    fn using_an_idle_machine_is_no_debt_and_idleness_no_credit() {
        let mut shares = Shares::default();
        let mut now = Instant::now();
        serve(&mut shares, &mut now, &[(1, 100)]);
        assert_near(serve(&mut shares, &mut now, &[(1, 100), (1, 100)]), &[1500.0, 1500.0]);
    }
}
