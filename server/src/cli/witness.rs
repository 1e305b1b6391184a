//! `proverd witness`. The inputs never leave the process.

use std::path::PathBuf;

use clap::Args;
use proverd_protocols::{formats::text, limits::MAX_INPUT_JSON_BYTES};

use super::{
    args::Options,
    files::{self, Output},
    local_workshop, print,
};
use crate::problem::Result;

#[derive(Args)]
pub struct Witness {
    /// The witness generator that circom made
    wasm: PathBuf,
    /// An input.json
    input: PathBuf,
    /// Where to write the witness
    wtns: PathBuf,
}

pub async fn run(options: &Options, Witness { wasm, input, wtns }: Witness) -> Result<()> {
    let module = files::open(&wasm)?;
    proverd_circom::check_file(&*module)?;
    let inputs =
        text::decode(&files::read_head(&input, MAX_INPUT_JSON_BYTES)?, "input", MAX_INPUT_JSON_BYTES)?;
    let output = Output::for_witness(&wtns)?;
    output.spare(&input)?;
    output.write(&local_workshop(options)?.generate_alone(module, inputs, Box::new(print::logged)).await?)?;
    output.keep()
}
