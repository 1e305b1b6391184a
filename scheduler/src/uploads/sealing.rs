//! Witnesses at rest.
//!
//! Each upload has a random key of its own, which the database holds sealed under the daemon's
//! witness key. So clearing one column erases a witness, wherever copies of its parts may linger.

use std::{
    fmt::Display,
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

use crate::{
    error::{Error, Result},
    ids::UploadId,
};

const KEY_BYTES: usize = 32;
const NONCE_BYTES: usize = 24;

/// A secret key, which is wiped when it is dropped.
pub(super) type Key = Zeroizing<[u8; KEY_BYTES]>;

/// XChaCha20-Poly1305 under one key.
#[derive(Clone)]
pub(super) struct Cipher(Key);

fn random<const N: usize>() -> Zeroizing<[u8; N]> {
    let mut bytes = Zeroizing::new([0; N]);
    OsRng.fill_bytes(&mut *bytes);
    bytes
}

impl Cipher {
    fn aead(&self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new((&*self.0).into())
    }

    /// Encrypts, and returns a random nonce followed by the ciphertext. It opens only under the same `place`.
    pub fn seal(&self, place: &str, plain: &[u8]) -> Result<Vec<u8>> {
        let nonce = *random::<NONCE_BYTES>();
        let payload = Payload { msg: plain, aad: place.as_bytes() };
        let ciphertext = self
            .aead()
            .encrypt(&nonce.into(), payload)
            .map_err(|_| Error::Storage("a witness could not be encrypted".into()))?;
        Ok([&nonce[..], &ciphertext].concat())
    }

    /// Decrypts what was sealed under this key and this `place`.
    pub fn open(&self, place: &str, sealed: &[u8]) -> Result<Vec<u8>> {
        let (nonce, ciphertext) = sealed.split_first_chunk::<NONCE_BYTES>().ok_or(Error::WitnessLost)?;
        let payload = Payload { msg: ciphertext, aad: place.as_bytes() };
        self.aead().decrypt(nonce.into(), payload).map_err(|_| Error::WitnessLost)
    }
}

/// The daemon's witness keys, of which the first seals and any may open.
///
/// There is at least one, and there are several only while the key is being rotated.
#[derive(Clone)]
pub struct WitnessKeys(Vec<Cipher>);

fn malformed_key() -> Error {
    Error::Config("a witness key is 64 hex digits; `openssl rand -hex 32` makes one".into())
}

fn parse_key(word: &str) -> Result<Cipher> {
    let digits = word.strip_prefix("0x").unwrap_or(word);
    if digits.len() != 2 * KEY_BYTES {
        return Err(malformed_key());
    }
    let mut key = Key::default();
    base16ct::mixed::decode(digits, &mut *key).map_err(|_| malformed_key())?;
    Ok(Cipher(Zeroizing::new(blake3::derive_key("proverd v1 sealing of upload keys", &*key))))
}

impl FromStr for WitnessKeys {
    type Err = Error;

    /// Parses keys with commas or white space between them.
    fn from_str(text: &str) -> Result<Self> {
        // Key files are joined for a rotation, which leaves a byte order mark in the middle of the text.
        let is_separator = |c: char| c == ',' || c == '\u{feff}' || c.is_whitespace();
        let words = text.split(is_separator).filter(|word| !word.is_empty());
        let keys = words.map(parse_key).collect::<Result<Vec<_>>>()?;
        if keys.is_empty() {
            return Err(malformed_key());
        }
        Ok(Self(keys))
    }
}

/// Writes a new key that only its owner can read. It is on the disk when this returns, and replaces no file.
fn create_key_file(path: &Path) -> io::Result<()> {
    let directory = path.parent().unwrap_or(Path::new("."));
    let mut draft = tempfile::NamedTempFile::new_in(directory)?;
    let digits = Zeroizing::new(base16ct::lower::encode_string(&*random::<KEY_BYTES>()));
    writeln!(draft, "{}", *digits)?;
    draft.as_file().sync_all()?;
    draft.persist_noclobber(path)?;
    fs::File::open(directory)?.sync_all()
}

impl WitnessKeys {
    /// Reads the keys in a file, after making one that only its owner can read if there is none.
    pub fn from_file(path: &Path) -> Result<Self> {
        let in_file = |error: &dyn Display| Error::Config(format!("{}: {error}", path.display()));
        if !path.exists() {
            create_key_file(path).map_err(|error| in_file(&error))?;
        }
        let text = fs::read_to_string(path).map_err(|error| in_file(&error))?;
        Zeroizing::new(text).parse().map_err(|error| in_file(&error))
    }

    fn current(&self) -> &Cipher {
        &self.0[0]
    }

    /// Seals a key under the first witness key.
    pub(super) fn seal(&self, place: &str, key: &[u8; KEY_BYTES]) -> Result<Vec<u8>> {
        self.current().seal(place, key)
    }

    /// Makes a random key, and returns it sealed.
    pub(super) fn new_sealed_key(&self, place: &str) -> Result<Vec<u8>> {
        self.seal(place, &random())
    }

    /// Whether a key is sealed under the first witness key.
    pub(super) fn is_current(&self, place: &str, sealed: &[u8]) -> bool {
        self.current().open(place, sealed).map(Zeroizing::new).is_ok()
    }

    /// Opens a key that is sealed under any of the witness keys.
    pub(super) fn open(&self, place: &str, sealed: &[u8]) -> Result<Key> {
        let opened = self.0.iter().find_map(|cipher| cipher.open(place, sealed).ok());
        let key = Zeroizing::new(opened.ok_or(Error::WitnessLost)?);
        key[..].try_into().map(Zeroizing::new).map_err(|_| Error::WitnessLost)
    }

    /// The cipher of an upload's parts.
    pub(super) fn upload_cipher(&self, upload_id: &UploadId, sealed_key: &[u8]) -> Result<Cipher> {
        self.open(upload_id, sealed_key).map(Cipher)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_exactly_64_hex_digits_of_either_case() {
        let digits = "aB".repeat(KEY_BYTES);
        let sealed = digits.to_lowercase().parse::<WitnessKeys>().unwrap().new_sealed_key("here").unwrap();
        let joined = format!("\u{feff}{}\r\n\u{feff}0x{digits},", "12".repeat(KEY_BYTES));
        let keys: WitnessKeys = joined.parse().unwrap();
        assert!(keys.open("here", &sealed).is_ok());
        assert!(!keys.is_current("here", &sealed));
        for text in ["", &digits[2..], &digits[1..], &format!("{digits}00"), &digits.replace('B', "g")] {
            assert!(text.parse::<WitnessKeys>().is_err(), "{text}");
        }
    }
}
