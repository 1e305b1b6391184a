//! `ibe encrypt`. The file is always encrypted here; only its key may be wrapped by a daemon.

use std::{io::BufWriter, path::PathBuf};

use bytes::Bytes;
use clap::Args;
use proverd_engine::Cancel;
use proverd_proto::v1::{self, encrypt_to_identity_request};
use proverd_protocols::ibe::{
    Ciphertext, Identity,
    file::{self, Lock, Recipient},
};
use tokio::task::spawn_blocking;

use super::{identity::IdentityFlags, public_key::PublicKey};
use crate::{
    cli::{
        backend,
        files::{NewFile, Readers, secret},
        group::Group,
        options::Options,
        progress,
    },
    problem::Result,
};

/// The arguments of `ibe encrypt`.
#[derive(Args)]
pub struct Encrypt {
    /// Hex, a file of that or of a drand chain's JSON, or the word quicknet
    public_key: PathBuf,
    plaintext: PathBuf,
    ciphertext: PathBuf,
    #[command(flatten)]
    identity: IdentityFlags,
    /// The drand chain of --round, if the public key is neither JSON nor quicknet's
    #[arg(long, value_name = "HEX", conflicts_with = "identity")]
    chain_hash: Option<String>,
    /// Write text in place of binary
    #[arg(long)]
    armor: bool,
    /// Encrypt to a round that has passed, although anyone can then open the file
    #[arg(long, conflicts_with = "identity")]
    force: bool,
}

/// Writes an age file that the key of the identity or the round opens.
pub async fn run(options: &Options, arguments: Encrypt) -> Result<()> {
    let public_key = PublicKey::read(&arguments.public_key)?;
    let recipient = public_key.recipient(arguments.identity.into(), arguments.chain_hash.as_deref())?;
    if let Recipient::Round(round, _) = &recipient
        && let Some(chain) = &public_key.chain
        && !arguments.force
    {
        chain.require_future(*round)?;
    }
    let plaintext = secret::open(&arguments.plaintext, "plaintext")?;
    let output = NewFile::new(options, &arguments.ciphertext, Readers::Anyone)?;

    let file_key = file::new_key();
    let request = v1::EncryptToIdentityRequest {
        key_group: Group::from(public_key.group).to_api().into(),
        public_key: public_key.point.into(),
        recipient: Some(api_recipient(&recipient)),
        message: Bytes::from_owner(file_key.to_bytes()),
        device_kind: options.device_kind()?.into(),
        force: arguments.force,
    };
    let spinner = progress::spinner("encrypting");
    let v1::EncryptToIdentityResponse { u, v, w, ran } = wrap_file_key(options, request).await?;
    let wrapped = Ciphertext { u: u.into(), v: v.into(), w: w.into() };
    let lock = Lock { file_key, recipient, wrapped };

    let sink = BufWriter::new(output.file()?);
    let cancel = Cancel::default();
    let _cancel_on_drop = cancel.on_drop();
    spawn_blocking(move || lock.encrypt(&cancel, plaintext, sink, arguments.armor)).await??;
    drop(spinner);
    output.keep_and_print(options, None, &ran)
}

fn api_recipient(recipient: &Recipient) -> encrypt_to_identity_request::Recipient {
    match recipient.identity() {
        Identity::Named(name) => encrypt_to_identity_request::Recipient::Identity(name.into()),
        Identity::Round(round) => encrypt_to_identity_request::Recipient::Round(round),
    }
}

/// The request holds the file's key, so it goes to a daemon only with an explicit `--server`.
async fn wrap_file_key(
    options: &Options,
    request: v1::EncryptToIdentityRequest,
) -> Result<v1::EncryptToIdentityResponse> {
    let backend = backend::open_for_secret(options, "the file's key").await?;
    backend.encrypt_to_identity(request).await
}
