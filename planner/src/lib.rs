//! What a fleet would deliver under a workload. docs/planning.md describes the plan file and the method.
//!
//! This crate is a part of `proverd`; its Rust interface is not stable.
#![doc(hidden)]

mod big_t;
mod circuit;
mod devices;
mod error;
mod figure;
mod file;
mod report;
mod script;
mod simulation;
mod values;

use std::path::Path;

pub use self::{
    big_t::Term,
    devices::Machine,
    error::Refusal,
    figure::{Figure, Source},
    report::{Latency, Report},
};
use self::{circuit::Circuit, devices::Fleet, file::PlanFile};

/// The largest plan file.
pub const MAX_PLAN_BYTES: u64 = 64 << 10;

/// Simulates the plan in `text`, and reports what its fleet would deliver.
///
/// Paths in the plan start from `folder`. `machine` is measured only for the speeds that the plan leaves out.
pub fn plan(text: &str, folder: &Path, machine: Machine) -> Result<Report, Refusal> {
    let file = PlanFile::parse(text)?;
    let circuits = Circuit::all(&file.circuit, folder)?;
    let fleet = Fleet::new(&file, &circuits, machine)?;
    Ok(Report::new(&file, &circuits, &fleet))
}
