//! `bls sign`.

use std::path::PathBuf;

use clap::Args;
use proverd_protocols::{bls::Ciphersuite, formats::text};

use super::{keys, suite::Suite};
use crate::{
    cli::{local::SecretRuntime, options::Options, print},
    convert,
    problem::Result,
};

/// The arguments of `bls sign`.
#[derive(Args)]
pub struct Sign {
    /// The secret key's file, or - for the standard input
    secret_key: PathBuf,
    /// In hex
    message: String,
    #[command(flatten)]
    suite: Suite,
}

/// Prints the signature, which is made in this process.
pub async fn run(options: &Options, arguments: Sign) -> Result<()> {
    let runtime = SecretRuntime::new(options)?;
    let key = keys::read(&arguments.secret_key, "secret key")?;
    let message = text::hex(&arguments.message, "message")?;
    let suite = Ciphersuite::new(arguments.suite.keys_in.into(), &arguments.suite.domain_tag())?;
    let (signature, ran) = runtime.run(move |host| suite.sign(host, &key, &message)).await?;
    print::result(options, Some(hex::encode(signature).into()), &convert::ran(&ran))
}
