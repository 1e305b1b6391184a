//! The command line. Results go to stdout; progress, warnings and errors to stderr.
//!
//! `commands` lists the commands, and has a module for each. All the other modules are what commands share,
//! and know no command.

mod backend;
mod batch;
mod commands;
mod environment;
mod exit;
mod fault;
mod files;
mod group;
mod hex_values;
mod local;
mod options;
mod print;
mod progress;
mod remote;
mod signals;

use std::process::ExitCode;

use tokio::runtime::Builder;

use self::{commands::Cli, exit::Exit, fault::system_fault};
use crate::problem::Result;

/// Runs the command that the process's arguments name, and returns its exit status.
pub fn main() -> ExitCode {
    match parse_and_run() {
        Ok(exit) => exit.into(),
        Err(problem) => {
            print::error(&problem.to_string());
            Exit::for_problem(&problem).into()
        }
    }
}

fn parse_and_run() -> Result<Exit> {
    let cli = Cli::from_process()?;
    if cli.serves() {
        proverd_cpu::Allocator::limit_heaps();
    }
    // A client starts faster without worker threads.
    let mut builder = if cli.serves() { Builder::new_multi_thread() } else { Builder::new_current_thread() };
    let executor = builder.enable_all().build().map_err(system_fault)?;
    let result = executor.block_on(cli.run());
    executor.shutdown_background();
    result
}
