//! Writes age files that have exactly one stanza.
//!
//! The `age` crate adds a random stanza to every header, and has no way to leave it out. One in a
//! hundred of those has an empty body, and tlock-js 0.9 rejects such a file. So the crate's header is
//! replaced by one without it. The contents depend only on the file key and on the nonce that follows
//! the header, so they stay valid.

use std::{
    cell::RefCell,
    collections::HashSet,
    io::{self, Read, Write},
    iter,
};

use age::{
    EncryptError, Encryptor, Recipient,
    armor::{ArmoredWriter, Format},
    secrecy::ExposeSecret,
};
use age_core::{
    format::{self, Stanza},
    primitives::hkdf_into,
};
use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD as BASE64};
use hmac::{Hmac, KeyInit, Mac};
use proverd_engine::Cancel;
use sha2::Sha256;
use zeroize::Zeroizing;

use super::constants::{CHUNK_BYTES, MAC_LINE};
use crate::Result;

const VERSION: &str = "age-encryption.org/v1";
/// The bytes in a full line of a stanza's body, which has 64 columns. A shorter line ends the body.
const LINE_BYTES: usize = 48;

/// The random key of one file that is yet to be written.
///
/// It is drawn before the file's stanza is made, since that can take a call to a daemon.
pub struct FileKey {
    bytes: Zeroizing<Vec<u8>>,
    encryptor: Encryptor,
}

impl FileKey {
    /// Draws a key.
    pub(crate) fn generate() -> Self {
        let recipient = KeyCollector::default();
        let encryptor = Encryptor::with_recipients(iter::once(&recipient as &dyn Recipient))
            .expect("one recipient that never fails is enough");
        Self { bytes: recipient.0.into_inner(), encryptor }
    }

    /// Returns a copy of the key, which is the message to encrypt to the file's recipient.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        self.bytes.clone()
    }

    /// Writes the file of `plaintext`, whose `stanza` holds this key.
    pub(crate) fn encrypt(
        self,
        cancel: &Cancel,
        stanza: &Stanza,
        mut plaintext: impl Read,
        out: impl Write,
        is_armored: bool,
    ) -> Result<()> {
        let format = if is_armored { Format::AsciiArmor } else { Format::Binary };
        let mut out = ArmoredWriter::wrap_output(out, format)?;
        out.write_all(header(&self.bytes, stanza).as_bytes())?;

        let mut contents = self.encryptor.wrap_output(SkipHeader::new(&mut out))?;
        let mut chunk = Zeroizing::new(Vec::with_capacity(CHUNK_BYTES));
        loop {
            cancel.check()?;
            chunk.clear();
            plaintext.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk)?;
            contents.write_all(&chunk)?;
            if chunk.len() < CHUNK_BYTES {
                break;
            }
        }
        contents.finish()?;
        Ok(out.finish()?.flush()?)
    }
}

/// A recipient that makes no stanza, and copies the file key that it is shown.
#[derive(Default)]
struct KeyCollector(RefCell<Zeroizing<Vec<u8>>>);

impl Recipient for KeyCollector {
    fn wrap_file_key(
        &self,
        file_key: &format::FileKey,
    ) -> Result<(Vec<Stanza>, HashSet<String>), EncryptError> {
        self.0.replace(file_key.expose_secret().to_vec().into());
        Ok((Vec::new(), HashSet::new()))
    }
}

/// Returns a header: the version, the stanza, and a MAC of those under the file key.
fn header(file_key: &[u8], stanza: &Stanza) -> String {
    let mut text = format!("{VERSION}\n-> {} {}\n", stanza.tag, stanza.args.join(" "));
    let (full_lines, last_line) = stanza.body.as_chunks::<LINE_BYTES>();
    for line in full_lines {
        BASE64.encode_string(line, &mut text);
        text.push('\n');
    }
    BASE64.encode_string(last_line, &mut text);
    text.push_str("\n---");

    let mut mac_key = Zeroizing::new([0; 32]);
    hkdf_into(&[], b"header", file_key, &mut mac_key);
    let mut mac = Hmac::<Sha256>::new_from_slice(&*mac_key).expect("HMAC takes any key");
    mac.update(text.as_bytes());
    format!("{text} {}\n", BASE64.encode(mac.finalize().into_bytes()))
}

/// A writer that drops the header of an age file, and passes on all that follows it.
struct SkipHeader<W> {
    out: W,
    is_in_header: bool,
    /// What has come of the header's current line.
    line: Vec<u8>,
}

impl<W> SkipHeader<W> {
    fn new(out: W) -> Self {
        Self { out, is_in_header: true, line: Vec::new() }
    }
}

impl<W: Write> Write for SkipHeader<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut rest = bytes;
        while self.is_in_header
            && let Some(&byte) = rest.split_off_first()
        {
            self.line.push(byte);
            if byte == b'\n' {
                self.is_in_header = !self.line.starts_with(MAC_LINE);
                self.line.clear();
            }
        }
        self.out.write_all(rest)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
