//! `ibe setup` and `ibe extract`, the commands of whoever holds the master key.

use std::path::PathBuf;

use clap::Args;
use proverd_protocols::ibe::{self, Identity};

use super::identity::IdentityFlags;
use crate::{
    cli::{
        commands::bls::keys,
        files::{NewFile, Readers},
        group::Group,
        local::SecretRuntime,
        options::Options,
    },
    convert,
    problem::Result,
};

/// The master key's file and group, which are all the arguments of `ibe setup`.
#[derive(Args)]
pub struct Master {
    /// The master key's file, which is that of a BLS key
    master_key: PathBuf,
    /// The group of the master public key; the keys of identities are in the other
    #[arg(long, value_name = "GROUP", default_value = "g2")]
    keys_in: Group,
}

/// The arguments of `ibe extract`.
#[derive(Args)]
pub struct Extract {
    #[command(flatten)]
    master: Master,
    key: PathBuf,
    #[command(flatten)]
    identity: IdentityFlags,
}

/// Writes a new master key, and prints its public key.
pub async fn setup(options: &Options, master: Master) -> Result<()> {
    keys::generate(options, &master.master_key, master.keys_in).await
}

/// Writes the key of an identity or a round.
pub async fn extract(options: &Options, arguments: Extract) -> Result<()> {
    let runtime = SecretRuntime::new(options)?;
    let master_key = keys::read(&arguments.master.master_key, "master key")?;
    let output = NewFile::new(options, &arguments.key, Readers::Owner)?;
    let group = arguments.master.keys_in.into();
    let identity = Identity::from(arguments.identity);
    let (key, ran) = runtime.run(move |host| ibe::extract(host, &master_key, group, &identity)).await?;
    output.write(&key.to_file())?;
    output.keep_and_print(options, None, &convert::ran(&ran))
}
