//! What a piece of work asks to be admitted with.

use super::slot::Slot;
use crate::{ids::KeyName, stage::Stage, store::Tenant};

/// A proving key, or a compiled generator, that some work needs in memory.
#[derive(Clone, Debug)]
pub struct KeyDemand {
    /// Work with the same name shares one resident key.
    pub name: KeyName,
    /// Its memory, which is charged once for as long as it is resident.
    pub bytes: u64,
}

/// The memory and the time that one stage of some work needs.
#[derive(Clone, Debug)]
pub struct Demand {
    /// The tenant whose share of time the work counts against.
    pub tenant: Tenant,
    /// The kind of slot that the work runs in.
    pub slot: Slot,
    /// The stage that the work is, which says what its key is.
    pub stage: Stage,
    /// The key that it works with, if that stays resident afterwards.
    pub key: Option<KeyDemand>,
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
            key: None,
            working_bytes: if bytes <= slot.included_bytes() { 0 } else { bytes },
            cost: 0,
            later_cost: 0,
            job_priority: None,
        }
    }

    /// The name of its key, if it has one.
    pub fn key_name(&self) -> Option<&KeyName> {
        self.key.as_ref().map(|key| &key.name)
    }

    /// The memory of its key, or 0.
    pub(super) fn key_bytes(&self) -> u64 {
        self.key.as_ref().map_or(0, |key| key.bytes)
    }

    /// Whether the work takes any of the budget.
    pub(super) fn needs_memory(&self) -> bool {
        self.key.is_some() || self.working_bytes > 0
    }

    /// The memory that counts against the generators' part of the budget.
    pub(super) fn generating_bytes(&self) -> u64 {
        if self.stage == Stage::Generate { self.working_bytes } else { 0 }
    }

    /// The memory that it may keep for as long as the object store hangs.
    pub(super) fn storage_bytes(&self) -> u64 {
        if self.slot == Slot::LongStorage { self.working_bytes + self.key_bytes() } else { 0 }
    }

    /// What the work adds to the backlog of calls while it waits. The queue counts the backlog of jobs.
    pub(super) fn call_cost(&self) -> u64 {
        if self.job_priority.is_none() { self.cost + self.later_cost } else { 0 }
    }
}
