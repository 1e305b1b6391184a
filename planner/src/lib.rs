//! What a fleet would deliver under a workload. docs/planning.md describes the plan file and the method.
//!
//! This crate is a part of `proverd`; its Rust interface is not stable.
#![doc(hidden)]

mod big_t;
mod circuit;
mod devices;
mod file;
mod report;
mod script;
mod simulation;

use std::{collections::BTreeSet, path::Path};

pub use self::{
    big_t::Term,
    devices::Machine,
    report::{Figure, Latency, Report, Source},
};
use self::{circuit::Circuit, devices::Fleet, file::PlanFile};

pub const MAX_PLAN_BYTES: u64 = 64 << 10;

/// Why a plan is refused.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(String);

type Result<T, E = Refusal> = std::result::Result<T, E>;

/// Paths in the plan start from `folder`. `machine` is measured only for the speeds that the plan leaves out.
pub fn plan(text: &str, folder: &Path, machine: Machine) -> Result<Report> {
    let file = PlanFile::parse(text)?;
    let circuits = Circuit::all(&file.circuit, folder)?;
    let fleet = Fleet::new(&file, &circuits, machine)?;
    Ok(Report::new(&file, &circuits, &fleet))
}

fn refuse_repeats<'a>(what: &str, names: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let mut seen = BTreeSet::new();
    let repeated = names.into_iter().find(|&name| !seen.insert(name));
    repeated.map_or(Ok(()), |name| Err(Refusal(format!("two {what} are named \"{name}\""))))
}
