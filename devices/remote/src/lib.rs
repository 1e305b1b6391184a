//! Both ends of the Engine service: [`Worker`] offers a local device, and [`Remote`] is that device
//! as another host's pool sees it.
//!
//! This crate is a part of `proverd`; its Rust interface is not stable.
#![doc(hidden)]

mod connection;
pub mod names;
mod presence;
mod program;
mod receiving;
mod remote;
mod tensor_cost;
mod values;
mod vectors;
mod worker;

pub use remote::Remote;
pub use worker::Worker;
