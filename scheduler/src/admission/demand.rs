//! What a piece of work asks to be admitted with.

use crate::{stage::Stage, store::Tenant};

/// The memory and the time that one stage of some work needs.
#[derive(Clone, Debug)]
pub struct Demand {
    /// The tenant whose share of time the work counts against.
    pub tenant: Tenant,
    /// The stage whose slot the work takes.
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
    /// The memory that counts against the generators' part of the budget.
    pub(super) fn generating_bytes(&self) -> u64 {
        if self.stage == Stage::Generate { self.working_bytes } else { 0 }
    }

    /// What the work adds to the backlog of calls while it waits. The queue counts the backlog of jobs.
    pub(super) fn call_cost(&self) -> u64 {
        if self.job_priority.is_none() { self.cost + self.later_cost } else { 0 }
    }
}
