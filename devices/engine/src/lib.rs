//! The operators that every device implements.
//!
//! A protocol describes its heavy arithmetic as a [`Program`] and hands it to an [`Engine`]. It
//! never learns which device ran it, and a device never learns what the program was for.
//!
//! This crate is a part of `proverd`; its Rust interface is not stable.
#![doc(hidden)]

pub mod benchmark;
mod builder;
mod check;
pub mod conformance;
mod cores;
mod data;
mod device;
mod program;
pub mod reference;
mod stages;
mod sums;

pub use builder::{Buffer, Output, ProgramBuilder};
pub use check::Malformed;
pub use cores::{Cancel, CancelOnDrop, Cancelled, Cores};
pub use data::{
    Data, Domain, Element, InFq, InFq12, InG1, InG2, InJubjub, JubjubScalars, Kind, PointElement, Scalars,
    Vector,
};
pub use device::{
    Audit, Clocked, Device, DeviceInfo, DeviceKind, Engine, EngineError, Finding, Link, Outcome, Pending,
    Ran, Report,
};
pub use program::{BufferId, Direction, Op, Operator, Pairs, Program, Step, Trust};
pub use proverd_algebra::Curve;
