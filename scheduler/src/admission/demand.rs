//! What a piece of work asks to be admitted with.

use super::slot::Slot;
use crate::{stage::Stage, store::Tenant};

/// The memory and the time that one stage of some work needs.
#[derive(Clone, Debug)]
pub struct Demand {
    /// The tenant whose share of time the work counts against.
    pub tenant: Tenant,
    /// The kind of slot that the work runs in.
    pub slot: Slot,
    /// The stage that the work is, which says what its key is.
    pub stage: Stage,
    /// The name under which its key is cached. Work with the same name shares one resident key.
    pub key: String,
    /// The memory of the key, which is charged once for as long as the key is resident.
    pub key_bytes: u64,
    /// The memory that the work needs beside its key, while it runs.
    pub working_bytes: u64,
    /// Its modelled time, in microseconds.
    pub cost: u64,
    /// The modelled time of the stage that follows, which waits as long as this one does.
    pub later_cost: u64,
    /// The priority of a job, or `None` for a call. Workers bound the number of jobs, so a full line does not
    /// turn them away.
    pub job_priority: Option<i32>,
}

impl Demand {
    /// The demand of a call's brief work, which has no resident key and takes `bytes` while it runs.
    pub fn brief(tenant: Tenant, slot: Slot, bytes: u64) -> Self {
        Self {
            tenant,
            slot,
            stage: Stage::Compute,
            key: String::new(),
            key_bytes: 0,
            working_bytes: if bytes <= slot.included_bytes() { 0 } else { bytes },
            cost: 0,
            later_cost: 0,
            job_priority: None,
        }
    }

    /// Whether the work has a key that stays resident.
    pub(super) fn has_key(&self) -> bool {
        self.key_bytes > 0
    }

    /// Whether the work takes any of the budget.
    pub(super) fn needs_memory(&self) -> bool {
        self.has_key() || self.working_bytes > 0
    }

    /// The memory that counts against the generators' part of the budget.
    pub(super) fn generating_bytes(&self) -> u64 {
        if self.stage == Stage::Generate { self.working_bytes } else { 0 }
    }

    /// What the work adds to the backlog of calls while it waits. The queue counts the backlog of jobs.
    pub(super) fn call_cost(&self) -> u64 {
        if self.job_priority.is_none() { self.cost + self.later_cost } else { 0 }
    }
}
