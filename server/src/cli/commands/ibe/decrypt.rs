//! `ibe decrypt`. No plaintext is shown until the whole file has been authenticated.

use std::{
    fs::File,
    io::{self, Read, Seek},
    path::PathBuf,
};

use clap::Args;
use encoding_rs_io::DecodeReaderBytesBuilder;
use proverd_engine::Ran;
use proverd_protocols::{
    Host,
    ibe::{IdentityKey, file::Locked},
};

use crate::{
    cli::{
        files::{NewFile, Readers, secret},
        local::SecretRuntime,
        options::Options,
    },
    convert,
    problem::Result,
};

/// The arguments of `ibe decrypt`.
#[derive(Args)]
pub struct Decrypt {
    /// A file from `ibe extract`, or of a drand beacon's JSON or signature
    key: PathBuf,
    /// An age file, or a bare U, V and W
    ciphertext: PathBuf,
    plaintext: PathBuf,
}

/// Writes the plaintext, for the user's eyes alone.
pub async fn run(options: &Options, arguments: Decrypt) -> Result<()> {
    let runtime = SecretRuntime::new(options)?;
    let key = IdentityKey::read(&secret::read(&arguments.key, "key")?)?;
    let source = secret::open(&arguments.ciphertext, "ciphertext")?;
    let output = NewFile::new(options, &arguments.plaintext, Readers::Owner)?;
    let sink = output.file()?;
    let decrypt = if output.is_draft() { decrypt_to_draft } else { decrypt_to_stream };
    let ran = runtime.run(move |host| decrypt(host, &key, source, sink)).await?;
    output.keep_and_print(options, None, &convert::ran(&ran))
}

/// Reads a ciphertext's header. Armor may have a byte order mark, or be UTF-16. Other bytes pass as they are.
fn open_ciphertext<'a>(source: impl Read + 'a) -> proverd_protocols::Result<Locked<'a>> {
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    Locked::open(decoded)
}

/// One pass is enough, since a draft is removed if a later part of the file is forged.
fn decrypt_to_draft(
    host: &Host,
    key: &IdentityKey,
    source: File,
    sink: File,
) -> proverd_protocols::Result<Ran> {
    let ciphertext = open_ciphertext(source)?;
    let (unlocked, ran) = ciphertext.unlock(host, key)?;
    ciphertext.decrypt(&host.cancel, &unlocked, sink)?;
    Ok(ran)
}

/// A pipe cannot take plaintext back, so a private copy of the ciphertext is authenticated to its end first.
fn decrypt_to_stream(
    host: &Host,
    key: &IdentityKey,
    mut source: File,
    sink: File,
) -> proverd_protocols::Result<Ran> {
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut source, &mut copy)?;

    copy.rewind()?;
    let trial = open_ciphertext(&copy)?;
    let (unlocked, ran) = trial.unlock(host, key)?;
    trial.decrypt(&host.cancel, &unlocked, io::sink())?;

    copy.rewind()?;
    open_ciphertext(&copy)?.decrypt(&host.cancel, &unlocked, sink)?;
    Ok(ran)
}
