//! Witnesses from circom 2's `.wasm` generators. docs/inputs.md describes what users see.
//!
//! This crate is a part of `proverd`; its Rust interface is not stable.
#![doc(hidden)]

mod cache;
mod compiler;
mod compiler_process;
mod field;
mod fnv;
mod generator;
mod imports;
mod instance;
mod log;
mod refusal;
mod sandbox;

pub use self::{
    compiler::Compiler,
    compiler_process::compile_and_exit_if_asked,
    generator::{Generator, MAX_MODULE_BYTES, check_file},
    log::OnLine,
    sandbox::Limits,
};
