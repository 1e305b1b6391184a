//! Inner-product encryption. Every step has a secret key, so none runs on a daemon.

use std::path::{Path, PathBuf};

use clap::{Subcommand, value_parser};
use proverd_engine::{Curve, Ran};
use proverd_protocols::{
    Host,
    formats::integers,
    ipe::{self, MasterKey},
    limits::{MAX_INNER_PRODUCT, MAX_VECTOR_LEN},
};
use zeroize::Zeroizing;

use super::{
    args::Options,
    print,
    secrets::{self, Local, NewFile, Readers},
};
use crate::{convert, problem::Result};

/// A file that is written must be new. `-` is the standard input or output.
#[derive(Subcommand)]
pub enum IpeCommand {
    /// Write a new master key
    Setup {
        master_key: PathBuf,
        /// The number of entries in a vector
        #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MAX_VECTOR_LEN as i64))]
        length: u32,
    },
    /// Write the key for a vector x
    Key {
        master_key: PathBuf,
        /// A file of integers: a JSON array, or with commas or white space between them
        vector: PathBuf,
        key: PathBuf,
    },
    /// Write the ciphertext of a vector y
    Encrypt {
        master_key: PathBuf,
        /// A file of integers: a JSON array, or with commas or white space between them
        vector: PathBuf,
        ciphertext: PathBuf,
    },
    /// Print the inner product of x and y
    Decrypt {
        key: PathBuf,
        ciphertext: PathBuf,
        /// Look for it from -N to N. Time and memory grow as the square root of N
        #[arg(long, value_name = "N", default_value = "1000000000")]
        #[arg(value_parser = value_parser!(u64).range(..=MAX_INNER_PRODUCT))]
        bound: u64,
    },
}

type Encode = fn(&MasterKey, &Host, &[i64]) -> proverd_protocols::Result<(Zeroizing<Vec<u8>>, Ran)>;

async fn encode(
    options: &Options,
    local: &Local<'_>,
    [master_key, vector, output]: [&Path; 3],
    readers: Readers,
    encode: Encode,
) -> Result<()> {
    let master = MasterKey::read(&secrets::read(master_key, "master key")?)?;
    let vector = integers::read(&secrets::read(vector, "vector")?)?;
    let output = NewFile::new(options, output, readers)?;
    let (file, ran) = local.run(move |host| encode(&master, host, &vector)).await?;
    output.holding(&file)?.keep(options, None, &convert::ran(&ran))
}

pub async fn run(options: &Options, command: IpeCommand) -> Result<()> {
    options.check_curve(Some(Curve::Bls12_381))?;
    let local = Local::new(options)?;
    match command {
        IpeCommand::Setup { master_key, length } => {
            let file = MasterKey::generate(length as usize)?.to_file();
            NewFile::new(options, &master_key, Readers::Owner)?.holding(&file)?.keep(options, None, &[])
        }
        IpeCommand::Key { master_key, vector, key } => {
            encode(options, &local, [&master_key, &vector, &key], Readers::Owner, MasterKey::key).await
        }
        IpeCommand::Encrypt { master_key, vector, ciphertext } => {
            encode(options, &local, [&master_key, &vector, &ciphertext], Readers::Anyone, MasterKey::encrypt)
                .await
        }
        IpeCommand::Decrypt { key, ciphertext, bound } => {
            let (key, ciphertext) = (secrets::read(&key, "key")?, secrets::read(&ciphertext, "ciphertext")?);
            let (product, ran) = local.run(move |host| ipe::decrypt(host, &key, &ciphertext, bound)).await?;
            print::result(options, Some(product.into()), &convert::ran(&ran))
        }
    }
}
