//! Identity-based and timelock encryption of files.

use std::{
    fs::File,
    io::{self, BufWriter, Read, Seek},
    path::{Path, PathBuf},
};

use bytes::Bytes;
use clap::{Args, Subcommand, value_parser};
use encoding_rs_io::DecodeReaderBytesBuilder;
use proverd_engine::{Cancel, Curve, Ran};
use proverd_proto::v1::{self, encrypt_to_identity_request::Recipient as Addressee};
use proverd_protocols::{
    Host,
    formats::drand::{self, Chain},
    ibe::{
        self, Ciphertext, Identity, IdentityKey,
        file::{self, Lock, Locked, Recipient},
    },
    operators,
};

use super::{
    args::{Options, WhichGroup},
    client::{Client, patiently},
    local_workshop, print,
    secrets::{self, Local, NewFile, Readers},
    sign, system_fault,
};
use crate::{
    convert,
    problem::{Problem, Result},
};

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Who {
    /// Any text, such as an address. It is taken byte for byte
    #[arg(long, value_name = "TEXT")]
    identity: Option<String>,
    /// A round of a drand chain
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    round: Option<u64>,
}

impl Who {
    fn identity(self) -> Identity {
        self.round.map_or_else(|| Identity::Named(self.identity.unwrap_or_default().into()), Identity::Round)
    }
}

#[derive(Args)]
pub struct Master {
    /// The master key's file, which is that of a BLS key
    master_key: PathBuf,
    /// The group of the master public key; the keys of identities are in the other
    #[arg(long, value_name = "GROUP", default_value = "g2")]
    keys_in: WhichGroup,
}

#[derive(Args)]
pub struct Encrypt {
    /// Hex, a file of that or of a drand chain's JSON, or the word quicknet
    public_key: PathBuf,
    plaintext: PathBuf,
    ciphertext: PathBuf,
    #[command(flatten)]
    who: Who,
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

/// A file that is written must be new. `-` is the standard input or output.
#[derive(Subcommand)]
pub enum IbeCommand {
    /// Write a new master key, and print its public key
    Setup(Master),
    /// Write the key of an identity or a round
    Extract {
        #[command(flatten)]
        master: Master,
        key: PathBuf,
        #[command(flatten)]
        who: Who,
    },
    /// Encrypt a file to an identity, or until a round of drand
    Encrypt(Encrypt),
    /// Decrypt a file
    Decrypt {
        /// A file from `ibe extract`, or of a drand beacon's JSON or signature
        key: PathBuf,
        /// An age file, or a bare U, V and W
        ciphertext: PathBuf,
        plaintext: PathBuf,
    },
}

pub async fn run(options: &Options, command: IbeCommand) -> Result<()> {
    options.check_curve(Some(Curve::Bls12_381))?;
    match command {
        IbeCommand::Setup(Master { master_key, keys_in }) => {
            sign::keygen(options, &master_key, keys_in).await
        }
        IbeCommand::Extract { master: Master { master_key, keys_in }, key, who } => {
            let (local, master) = (Local::new(options)?, sign::read_key(&master_key, "master key")?);
            let output = NewFile::new(options, &key, Readers::Owner)?;
            let (key, ran) =
                local.run(move |host| ibe::extract(host, &master, keys_in.into(), &who.identity())).await?;
            output.holding(&key.to_file())?.keep(options, None, &convert::ran(&ran))
        }
        IbeCommand::Encrypt(arguments) => encrypt(options, arguments).await,
        IbeCommand::Decrypt { key, ciphertext, plaintext } => {
            decrypt(options, &key, &ciphertext, &plaintext).await
        }
    }
}

struct PublicKey {
    group: operators::WhichGroup,
    point: Vec<u8>,
    chain: Option<Chain>,
}

impl PublicKey {
    fn of(chain: Chain) -> Self {
        Self { group: chain.key_group, point: chain.public_key.clone(), chain: Some(chain) }
    }

    fn read(argument: &Path) -> Result<Self> {
        let is_hex = |text: &str| text.len() > 32 && text.chars().all(|c| c.is_ascii_hexdigit() || c == 'x');
        let (quicknet, text) = (Chain::quicknet(), argument.to_str().unwrap_or_default());
        let file = match text {
            "quicknet" => return Ok(Self::of(quicknet)),
            _ if is_hex(text) && !argument.exists() => Vec::from(text).into(),
            _ => secrets::read(argument, "public key")?,
        };
        if let Some(chain) = Chain::read(&file)? {
            return Ok(Self::of(chain));
        }
        let (group, point) = ibe::read_public_key(&file)?;
        Ok(if point == quicknet.public_key { Self::of(quicknet) } else { Self { group, point, chain: None } })
    }

    fn recipient(&self, identity: Identity, chain_hash: Option<&str>) -> Result<Recipient> {
        let (given, own) =
            (chain_hash.map(drand::chain_hash).transpose()?, self.chain.as_ref().map(|chain| chain.hash));
        match (identity, given.or(own)) {
            (Identity::Named(_), Some(_)) => Err(Problem::bad_request(
                "identity",
                "a drand chain gives keys to rounds only, so nobody could open the file; use --round",
            )),
            (Identity::Named(name), None) => Ok(Recipient::Named(name)),
            (Identity::Round(_), None) => Err(Problem::bad_request(
                "chain_hash",
                "--round needs the chain's hash; give the chain's JSON as the public key, or add --chain-hash",
            )),
            (Identity::Round(_), Some(hash)) if own.is_some_and(|own| own != hash) => Err(
                Problem::bad_request("chain_hash", "--chain-hash is not the hash of the public key's chain"),
            ),
            (Identity::Round(round), Some(hash)) => Ok(Recipient::Round(round, hash)),
        }
    }
}

async fn encrypt(options: &Options, arguments: Encrypt) -> Result<()> {
    let public_key = PublicKey::read(&arguments.public_key)?;
    let recipient = public_key.recipient(arguments.who.identity(), arguments.chain_hash.as_deref())?;
    if let (Recipient::Round(round, _), Some(chain)) = (&recipient, &public_key.chain)
        && !arguments.force
    {
        chain.require_future(*round)?;
    }
    let plaintext = secrets::open(&arguments.plaintext, "plaintext")?;
    let (output, file_key) =
        (NewFile::new(options, &arguments.ciphertext, Readers::Anyone)?, file::new_key());
    let request = v1::EncryptToIdentityRequest {
        key_group: if public_key.group == operators::WhichGroup::G1 { v1::Group::G1 } else { v1::Group::G2 }
            .into(),
        public_key: public_key.point.into(),
        recipient: Some(match recipient.identity() {
            Identity::Named(name) => Addressee::Identity(name.into()),
            Identity::Round(round) => Addressee::Round(round),
        }),
        message: Bytes::from_owner(file_key.clone()),
        device_kind: options.device_kind()?,
        force: arguments.force,
    };
    let spinner = print::spinner("encrypting");
    let v1::EncryptToIdentityResponse { u, v, w, ran } = match options.named_server() {
        None => local_workshop(options)?.encrypt_to_identity(request).await?,
        Some(_) => {
            let client = Client::connect_with_secret(options, Some("the file's key")).await?;
            patiently(async || Ok(client.pairings().encrypt_to_identity(request.clone()).await?.into_inner()))
                .await?
        }
    };
    let lock = Lock { file_key, recipient, wrapped: Ciphertext { u: u.into(), v: v.into(), w: w.into() } };
    let (sink, cancel) = (BufWriter::new(output.file()?), Cancel::default());
    let _guard = cancel.on_drop();
    let write = move || lock.encrypt(&cancel, plaintext, sink, arguments.armor);
    tokio::task::spawn_blocking(write).await.map_err(system_fault)??;
    drop(spinner);
    output.keep(options, None, &ran)
}

/// Armor may have a byte order mark, or be UTF-16. Other bytes pass as they are.
fn locked<'a>(source: impl Read + 'a) -> proverd_protocols::Result<Locked<'a>> {
    Locked::open(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source))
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
    let from_start = || (&copy).rewind().map_err(Into::into).and_then(|()| locked(&copy));
    let trial = from_start()?;
    let (unlocked, ran) = trial.unlock(host, key)?;
    trial.decrypt(&host.cancel, &unlocked, io::sink())?;
    from_start()?.decrypt(&host.cancel, &unlocked, sink).map(|()| ran)
}

async fn decrypt(options: &Options, key: &Path, ciphertext: &Path, plaintext: &Path) -> Result<()> {
    let local = Local::new(options)?;
    let (key, source) =
        (IdentityKey::read(&secrets::read(key, "key")?)?, secrets::open(ciphertext, "ciphertext")?);
    let output = NewFile::new(options, plaintext, Readers::Owner)?;
    let (sink, is_draft) = (output.file()?, output.is_draft());
    let work = move |host: &Host| {
        if !is_draft {
            return decrypt_to_stream(host, &key, source, sink);
        }
        let locked = locked(source)?;
        let (unlocked, ran) = locked.unlock(host, &key)?;
        locked.decrypt(&host.cancel, &unlocked, sink).map(|()| ran)
    };
    let ran = local.run(work).await?;
    output.keep(options, None, &convert::ran(&ran))
}
