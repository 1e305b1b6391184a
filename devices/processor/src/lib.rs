//! The crypto-processor as a device. docs/processor.md describes the hardware.
//!
//! The modules form a line. Each imports only from those that come before it in this table.
//!
//! | Module | Job |
//! |---|---|
//! | `port`, `board` | The traits through which a processor is reached |
//! | `countermeasures` | The settings against side channels |
//! | [`isa`] | The one description of the instruction sets and the host's registers |
//! | [`assembler`], [`render`] | L1 code, and the generated files, from that description |
//! | [`compiler`] | L2 microcode for the pairing engine |
//! | `layout` | How values lie in the device's memory |
//! | `partition` | How a step is cut into tiles, passes, shares and groups |
//! | [`model`] | The cycles that those pieces take, and so the best windows for an MSM |
//! | `lower` | The L1 program for each step |
//! | `driver` | Places buffers, moves values and runs L1 programs through a port |
//! | `owned_mutex`, `lease` | Which program has the driver, and which MSMs share their scalars |
//! | `device` | [`Processor`], the engine device that the pool sees |
//! | [`fpga`], [`simulator`] | The two boards |
//!
//! This crate is a part of `proverd`; its Rust interface is not stable.
#![doc(hidden)]

pub mod assembler;
mod board;
pub mod compiler;
mod countermeasures;
mod device;
mod driver;
pub mod fpga;
pub mod isa;
mod layout;
mod lease;
mod lower;
pub mod model;
mod owned_mutex;
mod partition;
mod port;
pub mod render;
pub mod simulator;

pub use self::{
    board::Board, countermeasures::Countermeasures, device::Processor, driver::control, port::Port,
};
