//! The CPU device: tuned kernels behind the engine's operators.
//!
//! This crate is a part of `proverd`; its Rust interface is not stable.
#![doc(hidden)]

mod allocator;
mod bit_reversal;
mod context;
mod cost;
mod device;
mod interpreter;
mod msm;
mod ntt;
mod pairing;
mod secret;
mod vector;

pub use allocator::Allocator;
pub use device::Cpu;
