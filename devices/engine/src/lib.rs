//! The operators that every device implements.
//!
//! A protocol describes its heavy arithmetic as a [`Program`] and hands it to an [`Engine`]. It
//! never learns which device ran it, and a device never learns what the program was for.
//!
//! This crate is a part of `proverd`; its Rust interface is not stable.
#![doc(hidden)]

pub mod benchmark;
mod builder;
mod cancel;
mod check;
mod compare;
#[cfg(feature = "conformance")]
pub mod conformance;
mod cores;
mod data;
mod device;
mod device_kind;
mod domain;
mod error;
mod fresh_factors;
mod msm_parts;
mod operator;
mod pending;
mod program;
pub mod random;
pub mod reference;
mod report;
mod stages;
mod trust;
mod workers;

pub use builder::{Buffer, Output, ProgramBuilder};
pub use cancel::{Cancel, CancelOnDrop, Cancelled};
pub use check::Malformed;
pub use cores::Cores;
pub use data::{
    Data, Element, InFq, InFq12, InG1, InG2, InJubjub, JubjubScalars, Kind, PointElement, Scalars, Vector,
};
pub use device::{Device, DeviceInfo, Engine, Link};
pub use device_kind::DeviceKind;
pub use domain::Domain;
pub use error::EngineError;
pub use fresh_factors::FreshFactors;
pub use operator::Operator;
pub use pending::Pending;
pub use program::{BufferId, Direction, Op, Pairs, Program, Step};
pub use proverd_algebra::Curve;
pub use report::{Audit, Clocked, Finding, Outcome, Ran, Report};
pub use trust::Trust;
