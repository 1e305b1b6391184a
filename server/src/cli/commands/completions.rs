//! `proverd completions`: a shell's script for completing commands and flags.

use clap::Args;

use crate::{cli::print, problem::Result};

/// The arguments of `completions`.
#[derive(Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

/// Prints the script for `cli`, the parser of the whole command line.
pub fn run(mut cli: clap::Command, arguments: Completions) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut cli, "proverd", &mut script);
    print::line(String::from_utf8_lossy(&script).trim_end())
}
