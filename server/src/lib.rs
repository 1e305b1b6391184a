//! The `proverd` daemon, and the command line that drives it.
//!
//! The work itself is done by `proverd_runtime`. This crate turns flags and API messages into that crate's
//! types, and its results back. Each layer below uses only those that are listed before it:
//!
//! 1. [`problem`] is the error that every caller sees, and [`convert`] runs API messages on the runtime.
//! 2. [`config`] has the flags, and [`service`] has the gRPC services.
//! 3. [`daemon`] serves those, with the status page, from its start to its drain.
//! 4. [`cli`] has the commands.
//!
//! This crate is a part of `proverd`; its Rust interface is not stable.

mod auth;
mod certificates;
pub mod cli;
pub mod config;
pub mod convert;
pub mod daemon;
mod devices;
mod disk;
mod health;
mod journal;
pub mod problem;
pub mod service;
mod status;
mod stdio;
mod tls;
mod traces;
