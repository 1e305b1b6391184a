//! `proverd ipe`: inner-product encryption. Every step has a secret key, so none runs on a daemon.

use std::path::{Path, PathBuf};

use clap::{Subcommand, value_parser};
use proverd_engine::Curve;
use proverd_protocols::{
    Host,
    formats::integers,
    ipe::{self, MasterKey},
    limits::{MAX_INNER_PRODUCT, MAX_VECTOR_LEN},
};

use crate::{
    cli::{
        files::{NewFile, Readers, secret},
        local::SecretRuntime,
        options::Options,
        print,
    },
    convert,
    problem::Result,
};

/// The subcommands of `ipe`. A file that is written must be new. `-` is the standard input or output.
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

/// Runs a subcommand of `ipe`.
pub async fn run(options: &Options, command: IpeCommand) -> Result<()> {
    options.check_curve(Curve::Bls12_381)?;
    let runtime = SecretRuntime::new(options)?;
    match command {
        IpeCommand::Setup { master_key, length } => {
            let file = MasterKey::generate(length as usize)?.to_file();
            let output = NewFile::new(options, &master_key, Readers::Owner)?;
            output.write(&file)?;
            output.keep_and_print(options, None, &[])
        }
        IpeCommand::Key { master_key, vector, key } => {
            encode(options, &runtime, Encoding::Key, &master_key, &vector, &key).await
        }
        IpeCommand::Encrypt { master_key, vector, ciphertext } => {
            encode(options, &runtime, Encoding::Ciphertext, &master_key, &vector, &ciphertext).await
        }
        IpeCommand::Decrypt { key, ciphertext, bound } => {
            let key = secret::read(&key, "key")?;
            let ciphertext = secret::read(&ciphertext, "ciphertext")?;
            let (product, ran) =
                runtime.run(move |host| ipe::decrypt(host, &key, &ciphertext, bound)).await?;
            print::result(options, Some(product.into()), &convert::ran(&ran))
        }
    }
}

/// What a master key makes of a vector.
#[derive(Clone, Copy)]
enum Encoding {
    Key,
    Ciphertext,
}

async fn encode(
    options: &Options,
    runtime: &SecretRuntime,
    encoding: Encoding,
    master_key: &Path,
    vector: &Path,
    output: &Path,
) -> Result<()> {
    let master_key = MasterKey::read(&secret::read(master_key, "master key")?)?;
    let vector = integers::read(&secret::read(vector, "vector")?)?;
    let readers = match encoding {
        Encoding::Key => Readers::Owner,
        Encoding::Ciphertext => Readers::Anyone,
    };
    let output = NewFile::new(options, output, readers)?;
    let encode = move |host: &Host| match encoding {
        Encoding::Key => master_key.key(host, &vector),
        Encoding::Ciphertext => master_key.encrypt(host, &vector),
    };
    let (file, ran) = runtime.run(encode).await?;
    output.write(&file)?;
    output.keep_and_print(options, None, &convert::ran(&ran))
}
