//! The `bls` commands that have a secret key.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use proverd_protocols::{
    bls::{Ciphersuite, SecretKey},
    formats::text,
};

use super::{
    args::{Options, Suite, WhichGroup},
    print,
    secrets::{self, Local, NewFile, Readers},
};
use crate::{convert, problem::Result};

const INPUT: &str = "secret key";

#[derive(Args)]
pub struct KeyFile {
    /// The secret key's file: 32 big-endian bytes, in hex
    secret_key: PathBuf,
    /// The group of the public key
    #[arg(long, value_name = "GROUP", default_value = "g1")]
    keys_in: WhichGroup,
}

#[derive(Subcommand)]
pub enum SignCommand {
    /// Write a new secret key to a new file, and print its public key
    Keygen(KeyFile),
    /// Print the public key of a secret key
    PublicKey(KeyFile),
    /// Print the signature of a message
    Sign {
        /// The secret key's file, or - for the standard input
        secret_key: PathBuf,
        /// In hex
        message: String,
        #[command(flatten)]
        suite: Suite,
    },
}

pub fn read_key(path: &Path, input: &'static str) -> Result<SecretKey> {
    Ok(SecretKey::read(&secrets::read(path, input)?, input)?)
}

pub async fn keygen(options: &Options, path: &Path, group: WhichGroup) -> Result<()> {
    let (local, key) = (Local::new(options)?, SecretKey::generate());
    let output = NewFile::new(options, path, Readers::Owner)?.holding(&key.to_file())?;
    let (public_key, ran) = local.run(move |host| key.public_key(host, group.into())).await?;
    output.keep(options, Some(hex::encode(public_key)), &convert::ran(&ran))
}

pub async fn run(options: &Options, command: SignCommand) -> Result<()> {
    let (point, ran) = match command {
        SignCommand::Keygen(KeyFile { secret_key, keys_in }) => {
            return keygen(options, &secret_key, keys_in).await;
        }
        SignCommand::PublicKey(KeyFile { secret_key, keys_in }) => {
            let (local, key) = (Local::new(options)?, read_key(&secret_key, INPUT)?);
            local.run(move |host| key.public_key(host, keys_in.into())).await?
        }
        SignCommand::Sign { secret_key, message, suite } => {
            let (local, key) = (Local::new(options)?, read_key(&secret_key, INPUT)?);
            let message = text::hex(&message, "message")?;
            let suite = Ciphersuite::new(suite.keys_in.into(), &suite.domain_tag())?;
            local.run(move |host| suite.sign(host, &key, &message)).await?
        }
    };
    print::result(options, Some(hex::encode(point).into()), &convert::ran(&ran))
}
