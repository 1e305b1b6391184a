//! Naming the `--format` of a rollup's key that was given with another.

use std::path::Path;

use proverd_protocols::{Error, Format, KeyHeader, KeySources};

use super::input::open;
use crate::{cli::options::Options, problem::Problem};

/// What to say of a key that reads in each format.
const ADVICE: [(Format, &str); 3] = [
    (Format::Sp1, "it reads as a key of SP1's, with --format sp1"),
    (Format::Bellman, "it reads as a key of bellman's, with --format bellman"),
    (
        Format::Snarkjs,
        "it reads as a key of snarkjs's, with no --format, or with --format risc0 if it is RISC Zero's",
    ),
];

/// Adds to the refusal of a key the format in which it would have been read, if there is one.
pub(super) fn advise_on_format(options: &Options, path: &Path, mut problem: Problem) -> Problem {
    let given = options.key_format();
    // A pipe cannot be read again, and the other formats' refusals have advice of their own.
    let is_rollups_format = given.zkvm().is_some() || given == Format::Bellman;
    if problem.field != "key" || !is_rollups_format || !path.is_file() {
        return problem;
    }
    let Ok(key) = open(path) else { return problem };
    let reads_as =
        |format| match KeyHeader::read(&KeySources { format, ..KeySources::snarkjs(key.clone(), None) }) {
            Ok(_) => true,
            // From version 6 on, a key of SP1's is read and then refused for lack of its root.
            Err(error) => matches!(error, Error::Refused(refusal) if refusal.input == "vk_root"),
        };
    if let Some((_, advice)) = ADVICE.into_iter().find(|&(format, _)| format != given && reads_as(format)) {
        problem.message = format!("{}; {advice}", problem.message);
    }
    problem
}
