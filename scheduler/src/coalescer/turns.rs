//! The order in which the senders of one lane are served.
//!
//! This is start-time fair queueing. A tenant's usage is the cost that it has been served, over its share,
//! and the least usage goes next. A tenant's senders take one turn each, so more connections gain it nothing.

use std::collections::VecDeque;

use super::sender::Sender;

struct TenantTurns {
    tenant: u64,
    usage: f64,
    /// Its senders that have checks waiting, in the order of their turns.
    senders: VecDeque<Sender>,
    waiting_cost: u32,
}

/// The senders that wait in one lane.
#[derive(Default)]
pub(super) struct Turns {
    /// The tenants that wait, and those whose usage is still above the level.
    tenants: Vec<TenantTurns>,
    /// The usage of the last tenant to be served, as it was before that. A newcomer starts with it.
    level: f64,
    waiting_cost: u32,
}

impl Turns {
    /// Whether no sender waits.
    pub fn is_empty(&self) -> bool {
        self.waiting_cost == 0
    }

    /// The cost of all the waiting checks.
    pub fn waiting_cost(&self) -> u32 {
        self.waiting_cost
    }

    /// The cost of the waiting checks of the sender's whole tenant.
    pub fn tenants_waiting_cost(&self, sender: Sender) -> u32 {
        self.position(sender).map_or(0, |index| self.tenants[index].waiting_cost)
    }

    fn position(&self, sender: Sender) -> Option<usize> {
        self.tenants.iter().position(|turns| turns.tenant == sender.tenant)
    }

    fn tenant_of(&mut self, sender: Sender) -> &mut TenantTurns {
        if let Some(index) = self.position(sender) {
            return &mut self.tenants[index];
        }
        // A tenant is forgotten once it is no different from a newcomer, or nobody is left to be fair to.
        let is_contended = !self.is_empty();
        self.tenants.retain(|turns| turns.waiting_cost > 0 || (is_contended && turns.usage > self.level));
        let senders = VecDeque::new();
        self.tenants.push(TenantTurns { tenant: sender.tenant, usage: self.level, senders, waiting_cost: 0 });
        self.tenants.last_mut().expect("one was just added")
    }

    /// Puts a sender, whose waiting checks have this cost, at the end of its tenant's turns.
    pub fn push(&mut self, sender: Sender, waiting_cost: u32) {
        let level = self.level;
        let turns = self.tenant_of(sender);
        // Idleness earns no credit.
        turns.usage = turns.usage.max(level);
        turns.senders.push_back(sender);
        self.add_cost(sender, waiting_cost);
    }

    /// Counts one more check of a sender that is waiting already.
    pub fn add_cost(&mut self, sender: Sender, cost: u32) {
        self.tenant_of(sender).waiting_cost += cost;
        self.waiting_cost += cost;
    }

    /// Takes a sender, whose waiting checks have this cost, out of the turns.
    pub fn remove(&mut self, sender: Sender, waiting_cost: u32) {
        let turns = self.tenant_of(sender);
        if let Some(index) = turns.senders.iter().position(|&other| other == sender) {
            turns.senders.remove(index);
        }
        turns.waiting_cost -= waiting_cost;
        self.waiting_cost -= waiting_cost;
    }

    /// The sender whose turn it is.
    pub fn next(&self) -> Option<Sender> {
        let waiting = self.tenants.iter().filter(|turns| !turns.senders.is_empty());
        let least_served = waiting.min_by(|a, b| a.usage.total_cmp(&b.usage))?;
        least_served.senders.front().copied()
    }

    /// Charges the sender's tenant for a check that has been taken into a batch.
    pub fn charge(&mut self, sender: Sender, cost: u32) {
        let turns = self.tenant_of(sender);
        let usage_before = turns.usage;
        turns.usage += f64::from(cost) / f64::from(sender.share);
        self.level = usage_before;
    }
}
