//! Files of any size: age files, whose file key is encrypted to an identity.

use std::io::{Read, Write};

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD as BASE64};
use proverd_engine::{Cancel, Ran};
use zeroize::Zeroizing;

use super::{Ciphertext, Identity, IdentityKey, random_bytes};
use crate::{
    Host, Refusal, Result,
    error::{refusal, refuse},
    formats::{
        FileKind,
        age::{self, FILE_KEY_BYTES, Stanza},
        drand::ChainHash,
        key_file, text,
    },
};

const INPUT: &str = "ciphertext";
/// drand's stanza, with the round and the chain's hash.
const TIMELOCK: &str = "tlock";
/// Ours, with the identity in base64.
const NAMED: &str = "proverd-ibe";
/// Enough for the start of an age file, and for all of a bare ciphertext.
const HEAD_BYTES: u64 = 4096;

pub enum Recipient {
    Named(Vec<u8>),
    Round(u64, ChainHash),
}

impl Recipient {
    pub fn identity(&self) -> Identity {
        match self {
            Self::Named(name) => Identity::Named(name.clone()),
            Self::Round(round, _) => Identity::Round(*round),
        }
    }

    fn arguments(&self) -> Vec<String> {
        match self {
            Self::Named(name) => vec![NAMED.into(), BASE64.encode(name)],
            Self::Round(round, chain) => vec![TIMELOCK.into(), round.to_string(), hex::encode(chain)],
        }
    }

    fn of(stanza: &Stanza) -> Option<Self> {
        match &stanza.arguments[..] {
            [kind, name] if kind == NAMED => BASE64.decode(name).ok().map(Self::Named),
            [kind, round, chain] if kind == TIMELOCK => {
                Some(Self::Round(round.parse().ok()?, hex::decode(chain).ok()?.try_into().ok()?))
            }
            _ => None,
        }
    }

    fn describe(&self) -> String {
        match self {
            Self::Named(name) => format!("the identity {:?}", String::from_utf8_lossy(name)),
            Self::Round(round, chain) => format!("round {round} of the chain {}", hex::encode(chain)),
        }
    }
}

pub fn new_key() -> Zeroizing<Vec<u8>> {
    random_bytes(FILE_KEY_BYTES)
}

/// A file's key, with its encryption to the recipient.
pub struct Lock {
    pub file_key: Zeroizing<Vec<u8>>,
    pub recipient: Recipient,
    pub wrapped: Ciphertext,
}

impl Lock {
    pub fn encrypt(
        &self,
        cancel: &Cancel,
        plaintext: impl Read,
        out: impl Write,
        is_armored: bool,
    ) -> Result<()> {
        let Ciphertext { u, v, w } = &self.wrapped;
        let stanza = Stanza { arguments: self.recipient.arguments(), body: [&u[..], v, w].concat() };
        age::encrypt(cancel, &self.file_key, &stanza, plaintext, out, is_armored)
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
    pub fn open(mut source: impl Read + 'a) -> Result<Self> {
        let mut head = Vec::new();
        source.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        if age::is_encrypted(&head) {
            return Ok(Self(Form::Age(age::File::open(head, source)?)));
        }
        let other_kind = key_file::misplaced(&head).unwrap_or(match head.trim_ascii_start() {
            [] => FileKind::Empty,
            [b'{', ..] => FileKind::Json,
            _ => FileKind::Other("neither, or its start is damaged"),
        });
        let is_whole = (head.len() as u64) < HEAD_BYTES;
        // A compressed point starts with a set bit.
        match text::unhexed(head, INPUT) {
            Ok(bare) if is_whole && (50..=160).contains(&bare.len()) && bare[0] >= 0x80 => {
                Ok(Self(Form::Bare(bare)))
            }
            _ => Err(other_kind.instead_of(INPUT, "an age file or a bare U, V and W").into()),
        }
    }

    pub fn unlock(&self, host: &Host, key: &IdentityKey) -> Result<(Unlocked, Ran)> {
        let mut ran = Ran::default();
        let stanzas = match &self.0 {
            Form::Age(file) => file.stanzas(),
            Form::Bare(bytes) => match key.decrypt(host, bytes, &mut ran)? {
                Some(message) => return Ok((Unlocked(message), ran)),
                None => refuse!(
                    KeyInvalid,
                    "key",
                    "the key is the wrong one for the ciphertext, or the ciphertext was altered"
                ),
            },
        };
        let ours: Vec<_> =
            stanzas.iter().filter_map(|stanza| Some((Recipient::of(stanza)?, &stanza.body))).collect();
        for (_, body) in ours.iter().filter(|(recipient, _)| key.might_open(recipient)) {
            if let Some(file_key) =
                key.decrypt(host, body, &mut ran)?.filter(|key| key.len() == FILE_KEY_BYTES)
            {
                return Ok((Unlocked(file_key), ran));
            }
        }
        Err(key.mismatch(&ours.into_iter().map(|(recipient, _)| recipient).collect::<Vec<_>>()).into())
    }

    /// What has been written must be thrown away if this fails.
    pub fn decrypt(self, cancel: &Cancel, unlocked: &Unlocked, mut out: impl Write) -> Result<()> {
        match self.0 {
            Form::Age(file) => file.decrypt(cancel, &unlocked.0, &mut out)?,
            Form::Bare(_) => out.write_all(&unlocked.0)?,
        }
        Ok(out.flush()?)
    }
}

impl IdentityKey {
    fn might_open(&self, recipient: &Recipient) -> bool {
        self.round.is_none_or(|own| matches!(recipient, Recipient::Round(round, _) if *round == own))
    }

    /// Why it opened none of a file's stanzas.
    fn mismatch(&self, recipients: &[Recipient]) -> Refusal {
        let wanted = recipients.iter().take(4).map(Recipient::describe).collect::<Vec<_>>().join(" or ");
        match self.round {
            _ if recipients.is_empty() => refusal!(
                WrongFileKind,
                INPUT,
                "the ciphertext is an age file, but for no identity and no round; it needs age itself, or was altered"
            ),
            Some(round) if !recipients.iter().any(|recipient| self.might_open(recipient)) => {
                refusal!(
                    KeyInvalid,
                    "key",
                    "the beacon is of round {round}, but the ciphertext is for {wanted}"
                )
            }
            _ => refusal!(
                KeyInvalid,
                "key",
                "the key is the wrong one for the ciphertext, which is for {wanted}, or the ciphertext was altered"
            ),
        }
    }
}
