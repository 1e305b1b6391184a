//! The settings of `serve` that other commands read too, from `PROVERD_` variables.

use std::fmt::Display;

use clap::Args;

use crate::problem::{Problem, Result};

/// A parser for one group of flags.
pub fn parser_for<Group: Args>() -> clap::Command {
    Group::augment_args(clap::Command::new("proverd")).no_binary_name(true)
}

/// Reads a group of flags from their variables alone.
pub fn read<Group: Args>() -> Result<Group> {
    parse(parser_for::<Group>(), &[])
}

/// Reads a group of flags from these arguments, and from the variables that the parser knows.
pub fn parse<Group: Args>(parser: clap::Command, arguments: &[&std::ffi::OsStr]) -> Result<Group> {
    let refuse = |error| bad_setting("a PROVERD_ variable", &error);
    let matches = parser.try_get_matches_from(arguments).map_err(refuse)?;
    Group::from_arg_matches(&matches).map_err(refuse)
}

/// Refuses a setting that clap could not parse. `place` says where the user wrote it.
pub fn bad_setting(place: impl Display, error: &clap::Error) -> Problem {
    let report = error.to_string();
    let first_line = report.lines().next().unwrap_or_default();
    let complaint = first_line.trim_start_matches("error: ");
    Problem::bad_config(format!("in {place}: {complaint}"))
}
