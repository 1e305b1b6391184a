//! Witnesses at rest.
//!
//! Each upload has a random key of its own, which the database holds sealed under the daemon's
//! witness key. So clearing one column erases a witness, wherever copies of its parts may linger.

use std::{
    fs,
    io::{self, Write},
    path::Path,
    str::FromStr,
};

use chacha20poly1305::{
    XChaCha20Poly1305,
    aead::{Aead, KeyInit, Payload},
};
use rand::{RngCore, rngs::OsRng};
use zeroize::Zeroizing;

use crate::{Error, Result};

const NONCE_BYTES: usize = 24;

#[derive(Clone)]
pub(crate) struct Cipher(Zeroizing<[u8; 32]>);

fn random<const N: usize>() -> Zeroizing<[u8; N]> {
    let mut bytes = Zeroizing::new([0; N]);
    OsRng.fill_bytes(&mut *bytes);
    bytes
}

impl Cipher {
    /// A random nonce, then the ciphertext. It opens only under the same `place`.
    pub fn seal(&self, place: &str, plain: &[u8]) -> Result<Vec<u8>> {
        let (nonce, payload) = (*random::<NONCE_BYTES>(), Payload { msg: plain, aad: place.as_bytes() });
        let sealed = XChaCha20Poly1305::new((&*self.0).into()).encrypt(&nonce.into(), payload);
        Ok([&nonce[..], &sealed.map_err(|_| Error::Storage("a witness could not be encrypted".into()))?]
            .concat())
    }

    pub fn open(&self, place: &str, sealed: &[u8]) -> Result<Vec<u8>> {
        let plain = sealed.split_first_chunk::<NONCE_BYTES>().and_then(|(nonce, msg)| {
            XChaCha20Poly1305::new((&*self.0).into())
                .decrypt(nonce.into(), Payload { msg, aad: place.as_bytes() })
                .ok()
        });
        plain.ok_or(Error::WitnessLost)
    }
}

/// The first seals, and any may open. There are several only while the key is being rotated.
#[derive(Clone)]
pub struct WitnessKeys(Vec<Cipher>);

impl FromStr for WitnessKeys {
    type Err = Error;

    /// Keys with commas or white space between them.
    fn from_str(text: &str) -> Result<Self> {
        let words = text
            .split(|c: char| c == ',' || c == '\u{feff}' || c.is_whitespace())
            .filter(|word| !word.is_empty());
        let keys = words.map(|word| {
            let mut key = Zeroizing::new([0; 32]);
            hex::decode_to_slice(word.strip_prefix("0x").unwrap_or(word), &mut *key).ok()?;
            Some(Cipher(Zeroizing::new(blake3::derive_key("proverd v1 sealing of upload keys", &*key))))
        });
        let keys = keys.collect::<Option<Vec<_>>>().filter(|keys| !keys.is_empty());
        keys.map(Self).ok_or_else(|| {
            Error::Config("a witness key is 64 hex digits; `openssl rand -hex 32` makes one".into())
        })
    }
}

impl WitnessKeys {
    /// Reads the key, after making one that only its owner can read if there is none.
    pub fn from_file(path: &Path) -> Result<Self> {
        let create = || -> io::Result<()> {
            let directory = path.parent().unwrap_or(Path::new("."));
            let mut draft = tempfile::NamedTempFile::new_in(directory)?;
            writeln!(draft, "{}", hex::encode(*random::<32>()))?;
            draft.as_file().sync_all()?;
            draft.persist_noclobber(path)?;
            fs::File::open(directory)?.sync_all()
        };
        let text = if path.exists() { Ok(()) } else { create() }.and_then(|()| fs::read_to_string(path));
        let named = |error: &dyn std::fmt::Display| Error::Config(format!("{}: {error}", path.display()));
        Zeroizing::new(text.map_err(|error| named(&error))?).parse().map_err(|error| named(&error))
    }

    pub(crate) fn seal(&self, place: &str, key: &[u8; 32]) -> Result<Vec<u8>> {
        self.0[0].seal(place, key)
    }

    pub(crate) fn new_sealed_key(&self, place: &str) -> Result<Vec<u8>> {
        self.seal(place, &random())
    }

    pub(crate) fn is_current(&self, place: &str, sealed: &[u8]) -> bool {
        self.0[0].open(place, sealed).map(Zeroizing::new).is_ok()
    }

    pub(crate) fn open(&self, place: &str, sealed: &[u8]) -> Result<Zeroizing<[u8; 32]>> {
        let opened = self.0.iter().map(|key| key.open(place, sealed)).reduce(Result::or);
        let key = Zeroizing::new(opened.expect("there is a key")?);
        key[..].try_into().map(Zeroizing::new).map_err(|_| Error::WitnessLost)
    }

    pub(crate) fn upload_cipher(&self, upload_id: &str, sealed_key: &[u8]) -> Result<Cipher> {
        self.open(upload_id, sealed_key).map(Cipher)
    }
}
