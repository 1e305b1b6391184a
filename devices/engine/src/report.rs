//! What comes back from a program: its outputs, and an account of where and how it ran.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    ops::AddAssign,
    sync::Arc,
    time::Duration,
};

use crate::{
    cancel::Cancel, data::Data, device_kind::DeviceKind, error::EngineError, operator::Operator,
    program::Program,
};

/// What an [`Audit`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finding {
    /// The device's result is the same as the CPU's.
    Right,
    /// The result differs from the CPU's on sound inputs. The device has been quarantined.
    Wrong,
    /// The result differs from the CPU's, as it may on points outside the subgroups.
    BadInputs,
}

/// A device's result that can be checked later.
pub trait Audit: Send + Sync {
    /// Does the work again on the CPU, and compares the results.
    fn audit(&self, cancel: &Cancel) -> Result<Finding, EngineError>;
}

impl fmt::Debug for dyn Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Audit")
    }
}

/// What a device's own counters say of some work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clocked {
    /// The clock cycles that the work took.
    pub cycles: u64,
    /// The cycles times the number of processing elements.
    pub pe_cycles: u64,
    /// The part of `pe_cycles` in which the elements multiplied.
    pub busy_pe_cycles: u64,
    /// The cycles in which something waited for memory.
    pub memory_stalls: u64,
    /// The cycles in which something waited for a bucket of an MSM.
    pub bucket_stalls: u64,
}

/// The sums saturate, since a remote device can report anything.
impl AddAssign for Clocked {
    fn add_assign(&mut self, other: Self) {
        self.cycles = self.cycles.saturating_add(other.cycles);
        self.pe_cycles = self.pe_cycles.saturating_add(other.pe_cycles);
        self.busy_pe_cycles = self.busy_pe_cycles.saturating_add(other.busy_pe_cycles);
        self.memory_stalls = self.memory_stalls.saturating_add(other.memory_stalls);
        self.bucket_stalls = self.bucket_stalls.saturating_add(other.bucket_stalls);
    }
}

/// Where each operator of some work ran.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ran {
    /// Which kinds of device ran each operator.
    pub kinds: BTreeMap<Operator, BTreeSet<DeviceKind>>,
    /// The counters of the parts that ran on a device with a clock.
    pub clocked: BTreeMap<Operator, Clocked>,
}

impl Ran {
    /// The account of a program that ran wholly on one kind of device.
    pub fn all_on(kind: DeviceKind, program: &Program) -> Self {
        let kinds = program.operators().map(|operator| (operator, BTreeSet::from([kind]))).collect();
        Self { kinds, clocked: BTreeMap::new() }
    }

    /// Adds the account of other work.
    pub fn merge(&mut self, other: &Self) {
        for (operator, kinds) in &other.kinds {
            self.kinds.entry(*operator).or_default().extend(kinds);
        }
        for (operator, clocked) in &other.clocked {
            *self.clocked.entry(*operator).or_default() += *clocked;
        }
    }
}

/// How a program ran.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Which devices ran what.
    pub ran: Ran,
    /// The time that the work took.
    pub elapsed: Duration,
    /// An audit for each part that the local CPU did not run. They keep the program's inputs alive.
    pub audits: Vec<Arc<dyn Audit>>,
}

impl Report {
    /// A report with no time and no audits.
    pub fn of(ran: Ran) -> Self {
        Self { ran, ..Self::default() }
    }

    /// Adds work that ran side by side with this.
    pub fn merge(&mut self, other: Self) {
        self.ran.merge(&other.ran);
        self.elapsed = self.elapsed.max(other.elapsed);
        self.audits.extend(other.audits);
    }
}

/// The result of a program.
#[derive(Debug)]
pub struct Outcome {
    /// The buffers that the program names as its outputs, in that order.
    pub outputs: Vec<Data>,
    /// How the program ran.
    pub report: Report,
}
