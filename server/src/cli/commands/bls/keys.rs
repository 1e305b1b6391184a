//! `bls keygen` and `bls public-key`. The master key of `ibe` is such a key too.

use std::path::{Path, PathBuf};

use clap::Args;
use proverd_protocols::bls::SecretKey;

use crate::{
    cli::{
        files::{NewFile, Readers, secret},
        group::Group,
        local::SecretRuntime,
        options::Options,
        print,
    },
    convert,
    problem::Result,
};

/// The arguments of `bls keygen` and `bls public-key`.
#[derive(Args)]
pub struct KeyFile {
    /// The secret key's file: 32 big-endian bytes, in hex
    pub secret_key: PathBuf,
    /// The group of the public key
    #[arg(long, value_name = "GROUP", default_value = "g1")]
    pub keys_in: Group,
}

/// Reads a secret key from its file, which a refusal calls the `input`.
pub fn read(path: &Path, input: &'static str) -> Result<SecretKey> {
    let file = secret::read(path, input)?;
    Ok(SecretKey::read(&file, input)?)
}

/// Writes a new secret key to a new file, and prints its public key in this group.
pub async fn generate(options: &Options, path: &Path, group: Group) -> Result<()> {
    let runtime = SecretRuntime::new(options)?;
    let key = SecretKey::generate();
    let output = NewFile::new(options, path, Readers::Owner)?;
    output.write(&key.to_file())?;
    let (public_key, ran) = runtime.run(move |host| key.public_key(host, group.into())).await?;
    output.keep_and_print(options, Some(hex::encode(public_key)), &convert::ran(&ran))
}

/// Prints the public key of a secret key.
pub async fn print_public_key(options: &Options, file: KeyFile) -> Result<()> {
    let runtime = SecretRuntime::new(options)?;
    let key = read(&file.secret_key, "secret key")?;
    let (public_key, ran) = runtime.run(move |host| key.public_key(host, file.keys_in.into())).await?;
    print::result(options, Some(hex::encode(public_key).into()), &convert::ran(&ran))
}
