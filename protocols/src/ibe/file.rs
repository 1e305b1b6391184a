//! Encrypts files of any size: age files, whose file key is encrypted to an identity.

use std::{
    io::{Read, Write},
    ops::RangeInclusive,
};

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD as BASE64};
use proverd_engine::{Cancel, Ran};
use zeroize::Zeroizing;

use super::full_ident::{Ciphertext, Identity, IdentityKey};
pub use crate::formats::age::FileKey;
use crate::{
    Host, Refusal, Result,
    error::{refusal, refuse},
    formats::{
        FileKind,
        age::{self, FILE_KEY_BYTES, Stanza},
        drand::ChainHash,
        key_file, text,
    },
    limits::IBE_MESSAGE_BYTES,
    points::{COMPRESSED_G1_BYTES, COMPRESSED_G2_BYTES},
};

const INPUT: &str = "ciphertext";
/// The tag of drand's stanza, whose arguments are the round and the chain's hash.
const TIMELOCK_TAG: &str = "tlock";
/// The tag of our stanza, whose argument is the identity in base64.
const NAMED_TAG: &str = "proverd-ibe";
/// Enough for the start of an age file, and for all of a bare ciphertext.
const HEAD_BYTES: u64 = 4096;
/// The sizes of U‖V‖W, from a message of one byte with U in G1 to the longest with U in G2.
const BARE_BYTES: RangeInclusive<usize> =
    COMPRESSED_G1_BYTES + 2..=COMPRESSED_G2_BYTES + 2 * *IBE_MESSAGE_BYTES.end();
/// The bit that is set in the first byte of a compressed point.
const COMPRESSED_FLAG: u8 = 0x80;
/// A refusal names no more of a file's recipients.
const MAX_RECIPIENTS_NAMED: usize = 4;

/// Whom a file is for, as its stanza says.
pub enum Recipient {
    /// An identity of any bytes.
    Named(Vec<u8>),
    /// A round of the drand chain with this hash.
    Round(u64, ChainHash),
}

impl Recipient {
    /// Returns the identity to which the file key is encrypted.
    pub fn identity(&self) -> Identity {
        match self {
            Self::Named(name) => Identity::Named(name.clone()),
            Self::Round(round, _) => Identity::Round(*round),
        }
    }

    fn to_stanza(&self, Ciphertext { u, v, w }: &Ciphertext) -> Stanza {
        let (tag, args) = match self {
            Self::Named(name) => (NAMED_TAG, vec![BASE64.encode(name)]),
            Self::Round(round, chain) => (TIMELOCK_TAG, vec![round.to_string(), hex::encode(chain)]),
        };
        Stanza { tag: tag.into(), args, body: [&u[..], v, w].concat() }
    }

    /// Returns `None` for a stanza of another kind.
    fn from_stanza(stanza: &Stanza) -> Option<Self> {
        match (stanza.tag.as_str(), &stanza.args[..]) {
            (NAMED_TAG, [name]) => BASE64.decode(name).ok().map(Self::Named),
            (TIMELOCK_TAG, [round, chain]) => {
                let round = round.parse().ok()?;
                let chain = text::hex_digits(chain)?.try_into().ok()?;
                Some(Self::Round(round, chain))
            }
            _ => None,
        }
    }

    /// Whether the key could be this recipient's. Only a beacon says whose key it is.
    fn might_own(&self, key: &IdentityKey) -> bool {
        match key.round {
            Some(key_round) => matches!(self, Self::Round(round, _) if *round == key_round),
            None => true,
        }
    }

    fn describe(&self) -> String {
        match self {
            Self::Named(name) => format!("the identity {:?}", String::from_utf8_lossy(name)),
            Self::Round(round, chain) => format!("round {round} of the chain {}", hex::encode(chain)),
        }
    }
}

/// Draws the key of a new file.
pub fn new_key() -> FileKey {
    FileKey::generate()
}

/// All that is needed to write one file: its key, and that key's encryption to the recipient.
pub struct Lock {
    /// The key from [`new_key`].
    pub file_key: FileKey,
    /// Whom the file is for.
    pub recipient: Recipient,
    /// The file key, encrypted to the recipient's identity.
    pub wrapped: Ciphertext,
}

impl Lock {
    /// Streams `plaintext` into an age file, binary or armored.
    pub fn encrypt(
        self,
        cancel: &Cancel,
        plaintext: impl Read,
        out: impl Write,
        is_armored: bool,
    ) -> Result<()> {
        let stanza = self.recipient.to_stanza(&self.wrapped);
        self.file_key.encrypt(cancel, &stanza, plaintext, out, is_armored)
    }
}

enum Form<'a> {
    Age(age::File<'a>),
    /// U‖V‖W.
    Bare(Vec<u8>),
}

/// A ciphertext whose start has been read.
pub struct Locked<'a>(Form<'a>);

/// What the identity's key gives: the key of an age file, or the message of a bare ciphertext.
pub struct Unlocked(Zeroizing<Vec<u8>>);

impl<'a> Locked<'a> {
    /// Reads the header of an age file, or all of a bare U‖V‖W in hex or as bytes.
    pub fn open(mut source: impl Read + 'a) -> Result<Self> {
        let mut head = Vec::new();
        source.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        if age::kind_of(&head).is_some() {
            return Ok(Self(Form::Age(age::File::open(head, source)?)));
        }
        let other_kind = key_file::misplaced(&head).unwrap_or(match head.trim_ascii_start() {
            [] => FileKind::Empty,
            [b'{', ..] => FileKind::Json,
            _ => FileKind::Other("neither, or its start is damaged"),
        });
        let is_whole = (head.len() as u64) < HEAD_BYTES;
        if let Ok(bare) = text::unhexed(head, INPUT)
            && is_whole
            && BARE_BYTES.contains(&bare.len())
            && bare[0] & COMPRESSED_FLAG != 0
        {
            return Ok(Self(Form::Bare(bare)));
        }
        Err(other_kind.instead_of(INPUT, "an age file or a bare U, V and W").into())
    }

    /// Does the part of decrypting that needs the identity's key.
    pub fn unlock(&self, host: &Host, key: &IdentityKey) -> Result<(Unlocked, Ran)> {
        let mut ran = Ran::default();
        let secret = match &self.0 {
            Form::Age(file) => unwrap_file_key(host, key, file.stanzas(), &mut ran)?,
            Form::Bare(ciphertext) => {
                let Some(message) = key.decrypt(host, ciphertext, &mut ran)? else {
                    refuse!(
                        KeyInvalid,
                        "key",
                        "the key is the wrong one for the ciphertext, or the ciphertext was altered"
                    );
                };
                message
            }
        };
        Ok((Unlocked(secret), ran))
    }

    /// Streams the plaintext to `out`. What has been written must be thrown away if this fails.
    pub fn decrypt(self, cancel: &Cancel, unlocked: &Unlocked, mut out: impl Write) -> Result<()> {
        match self.0 {
            Form::Age(file) => file.decrypt(cancel, &unlocked.0, &mut out)?,
            Form::Bare(_) => out.write_all(&unlocked.0)?,
        }
        Ok(out.flush()?)
    }
}

/// Returns the file key from the first stanza that `key` opens.
fn unwrap_file_key(
    host: &Host,
    key: &IdentityKey,
    stanzas: &[Stanza],
    ran: &mut Ran,
) -> Result<Zeroizing<Vec<u8>>> {
    let mut recipients = Vec::new();
    for stanza in stanzas {
        let Some(recipient) = Recipient::from_stanza(stanza) else { continue };
        if recipient.might_own(key)
            && let Some(file_key) = key.decrypt(host, &stanza.body, ran)?
            && file_key.len() == FILE_KEY_BYTES
        {
            return Ok(file_key);
        }
        recipients.push(recipient);
    }
    Err(wrong_key(key, &recipients).into())
}

/// Says why a key opened the stanza of none of these recipients.
fn wrong_key(key: &IdentityKey, recipients: &[Recipient]) -> Refusal {
    if recipients.is_empty() {
        return refusal!(
            WrongFileKind,
            INPUT,
            "the ciphertext is an age file, but for no identity and no round; it needs age itself, or was altered"
        );
    }
    let names: Vec<_> = recipients.iter().take(MAX_RECIPIENTS_NAMED).map(Recipient::describe).collect();
    let wanted = names.join(" or ");
    if let Some(round) = key.round
        && !recipients.iter().any(|recipient| recipient.might_own(key))
    {
        return refusal!(
            KeyInvalid,
            "key",
            "the beacon is of round {round}, but the ciphertext is for {wanted}"
        );
    }
    refusal!(
        KeyInvalid,
        "key",
        "the key is the wrong one for the ciphertext, which is for {wanted}, or the ciphertext was altered"
    )
}
