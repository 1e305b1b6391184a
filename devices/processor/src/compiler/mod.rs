//! The compiler of the pairing engine's microcode. docs/processor.md describes it.
//!
//! From the bottom up: `formulas` and [`laws`] are traced into a `graph`, which gets its cycles from `schedule` and its
//! registers from `allocate`, and so becomes [`Microcode`]. A [`plan`] strings a pairing's routines together, and a
//! [`script`] those of the [`ladder`] and the [`map`]. The [`Interpreter`] runs all of them without the RTL.

mod allocate;
mod check;
pub mod entries;
mod error;
mod formulas;
mod graph;
mod interpreter;
pub mod ladder;
pub mod laws;
mod listing;
pub mod map;
mod microcode;
pub mod plan;
mod schedule;
pub mod script;
pub mod secret_mul;
mod settings;

pub use self::{
    error::{CompileError, Hazard},
    formulas::{Routine, constants},
    interpreter::{Interpreted, Interpreter},
    listing::listing,
    microcode::Microcode,
    settings::Settings,
};
