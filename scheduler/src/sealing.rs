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
        plain.ok_or_else(|| {
            Error::Storage("a stored witness is damaged, or was sealed under another witness key".into())
        })
    }
}

#[derive(Clone)]
pub struct WitnessKey(Zeroizing<[u8; 32]>);

impl FromStr for WitnessKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (mut key, text) = (Zeroizing::new([0; 32]), text.trim_start_matches('\u{feff}').trim());
        hex::decode_to_slice(text.strip_prefix("0x").unwrap_or(text), &mut *key).map_err(|_| {
            Error::Config("a witness key is 64 hex digits; `openssl rand -hex 32` makes one".into())
        })?;
        Ok(Self(key))
    }
}

impl WitnessKey {
    pub fn random() -> Self {
        Self(random())
    }

    /// Reads the key, after making one that only its owner can read if there is none.
    pub fn from_file(path: &Path) -> Result<Self> {
        let create = || -> io::Result<()> {
            let directory = path.parent().unwrap_or(Path::new("."));
            let mut draft = tempfile::NamedTempFile::new_in(directory)?;
            writeln!(draft, "{}", hex::encode(*Self::random().0))?;
            draft.as_file().sync_all()?;
            draft.persist_noclobber(path)?;
            fs::File::open(directory)?.sync_all()
        };
        let text = if path.exists() { Ok(()) } else { create() }.and_then(|()| fs::read_to_string(path));
        let named = |error: &dyn std::fmt::Display| Error::Config(format!("{}: {error}", path.display()));
        Zeroizing::new(text.map_err(|error| named(&error))?).parse().map_err(|error| named(&error))
    }

    fn derive(&self, purpose: &str) -> Zeroizing<[u8; 32]> {
        Zeroizing::new(blake3::derive_key(purpose, &*self.0))
    }

    fn outer(&self) -> Cipher {
        Cipher(self.derive("proverd v1 sealing of upload keys"))
    }

    pub(crate) fn new_upload_key(&self, upload_id: &str) -> Result<Vec<u8>> {
        self.outer().seal(upload_id, &*random::<32>())
    }

    pub(crate) fn upload_cipher(&self, upload_id: &str, sealed_key: &[u8]) -> Result<Cipher> {
        let key = Zeroizing::new(self.outer().open(upload_id, sealed_key)?);
        let key =
            key[..].try_into().map_err(|_| Error::Storage("an upload's key has the wrong length".into()))?;
        Ok(Cipher(Zeroizing::new(key)))
    }

    /// A keyed hash, which confirms no guess to someone who only has the database.
    pub(crate) fn fingerprinter(&self) -> blake3::Hasher {
        blake3::Hasher::new_keyed(&self.derive("proverd v1 request fingerprints"))
    }
}
