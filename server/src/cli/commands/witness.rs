//! `proverd witness`: runs a witness generator. The inputs never leave the process.

use std::path::{Path, PathBuf};

use clap::Args;
use proverd_protocols::{formats::text, limits::MAX_INPUT_JSON_BYTES};

use crate::{
    cli::{
        files::{self, Output},
        local,
        options::Options,
        print,
    },
    problem::Result,
};

/// The arguments of `witness`.
#[derive(Args)]
pub struct Witness {
    /// The witness generator that circom made
    wasm: PathBuf,
    /// An input.json
    input: PathBuf,
    /// Where to write the witness
    wtns: PathBuf,
}

/// Writes the `.wtns` file, and shows the circuit's `log()` on stderr.
pub async fn run(options: &Options, arguments: Witness) -> Result<()> {
    let generator = files::open(&arguments.wasm)?;
    proverd_circom::check_file(&*generator)?;
    let inputs = read_inputs(&arguments.input)?;
    let output = Output::for_witness(&arguments.wtns)?;
    output.check_spares_inputs(&arguments.input)?;

    let runtime = local::runtime(options)?;
    let witness = runtime.generate_alone(generator, inputs, Box::new(print::circuit_log)).await?;
    output.write(&witness)?;
    output.keep()
}

fn read_inputs(path: &Path) -> Result<String> {
    let file = files::read_head(path, MAX_INPUT_JSON_BYTES)?;
    Ok(text::decode(&file, "input", MAX_INPUT_JSON_BYTES)?)
}
