//! `proverd setup`: a Groth16 key from one party, for development.

use std::{
    io::{BufWriter, Write},
    path::PathBuf,
};

use clap::Args;
use proverd_protocols::formats::zkey::setup_groth16;
use tokio::task::spawn_blocking;

use crate::{
    cli::{
        files::{self, Output},
        print, progress,
    },
    problem::Result,
};

/// The arguments of `setup`.
#[derive(Args)]
pub struct Setup {
    r1cs: PathBuf,
    zkey: PathBuf,
}

/// Writes a `.zkey` for the circuit.
pub async fn run(arguments: Setup) -> Result<()> {
    let r1cs = files::open(&arguments.r1cs)?;
    let output = Output::new(&arguments.zkey)?;
    let _spinner = progress::spinner("making the key");
    let mut zkey = BufWriter::new(output.file()?);
    let write_key = move || -> proverd_protocols::Result<()> {
        setup_groth16(&*r1cs, &mut zkey)?;
        Ok(zkey.flush()?)
    };
    spawn_blocking(write_key).await??;
    output.keep()?;
    print::warning("one party made this key and could forge its proofs; use it for development only");
    Ok(())
}
