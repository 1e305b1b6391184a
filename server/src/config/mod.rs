//! The settings of `proverd serve` and `proverd worker`, as groups of flags, and the checks on them.
//!
//! A flag beats its variable, which beats the config file. Commands that run in-process read some of
//! the same groups from the environment. The doc comments on flags are the text of `--help`, and a
//! field's name is its key in the config file.

mod circuits;
mod computing;
mod countermeasures;
mod devices;
mod file;
mod logging;
mod parsers;
mod serve;
mod storage;
mod tls;
mod worker;

pub use self::{
    circuits::DeclaredCircuit,
    computing::{Computing, MachineConfig},
    countermeasures::Hardening,
    devices::Timeouts,
    file::apply_file,
    logging::Logging,
    serve::ServeConfig,
    storage::Storage,
    tls::ServerTls,
    worker::WorkerConfig,
};
