//! The age format, version 1 (age-encryption.org/v1), around stanzas that the caller makes and opens.
//!
//! The `age` crate adds a random stanza to every header. One in a hundred of those has no body, and tlock-js
//! rejects such a file.

mod armor;
mod header;
mod payload;

use std::io::{self, BufRead, BufReader, Read, Write};

use hkdf::Hkdf;
use proverd_engine::Cancel;
use sha2::Sha256;
use zeroize::Zeroizing;

use self::header::Header;
pub(crate) use self::header::Stanza;
use crate::{Error, Refusal, Result};

const INPUT: &str = "ciphertext";
pub(crate) const FILE_KEY_BYTES: usize = 16;

/// Whether these are the first bytes of an age file, of any version.
pub(crate) fn is_encrypted(head: &[u8]) -> bool {
    head.starts_with(header::NAME.as_bytes()) || is_armored(head)
}

fn is_armored(head: &[u8]) -> bool {
    head.trim_ascii_start().starts_with(armor::BEGIN.as_bytes())
}

fn derive_key(file_key: &[u8], salt: &[u8], label: &str) -> Zeroizing<[u8; 32]> {
    let mut key = Zeroizing::new([0; 32]);
    Hkdf::<Sha256>::new(Some(salt), file_key).expand(label.as_bytes(), &mut *key).expect("it is one block");
    key
}

/// The armor is read through `io`, whose errors carry its refusals.
fn failure(error: io::Error) -> Error {
    error.downcast::<Refusal>().map_or_else(Error::Io, Error::Refused)
}

pub(crate) fn encrypt(
    cancel: &Cancel,
    file_key: &[u8],
    stanza: &Stanza,
    plaintext: impl Read,
    mut out: impl Write,
    is_armored: bool,
) -> Result<()> {
    let write = |out: &mut dyn Write| {
        out.write_all(&header::write(file_key, stanza))?;
        payload::seal(cancel, file_key, BufReader::new(plaintext), out)
    };
    if is_armored {
        let mut armored = armor::Writer::new(&mut out)?;
        write(&mut armored)?;
        armored.finish()?;
    } else {
        write(&mut out)?;
    }
    Ok(out.flush()?)
}

/// A file whose header has been read.
pub(crate) struct File<'a> {
    header: Header,
    rest: Box<dyn BufRead + 'a>,
}

impl<'a> File<'a> {
    /// `head` is what [`is_encrypted`] has seen of it.
    pub fn open(head: Vec<u8>, rest: impl Read + 'a) -> Result<Self> {
        let is_armored = is_armored(&head);
        let whole = BufReader::new(io::Cursor::new(head).chain(rest));
        let mut rest: Box<dyn BufRead> =
            if is_armored { Box::new(BufReader::new(armor::Reader::new(whole))) } else { Box::new(whole) };
        Ok(Self { header: Header::read(&mut rest)?, rest })
    }

    pub fn stanzas(&self) -> &[Stanza] {
        &self.header.stanzas
    }

    /// Each chunk is authenticated before it is written, but only success says that the file was whole.
    pub fn decrypt(self, cancel: &Cancel, file_key: &[u8], out: &mut dyn Write) -> Result<()> {
        self.header.authenticate(file_key)?;
        payload::open(cancel, file_key, self.rest, out)
    }
}
