//! The header: a version, stanzas that each hold the file key, and a MAC of those.

use std::io::{BufRead, Read};

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD as BASE64};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::{INPUT, derive_key, failure};
use crate::{
    Refusal, Result,
    error::{refusal, refuse},
    limits::MAX_AGE_HEADER_BYTES,
};

pub const NAME: &str = "age-encryption.org/";
const VERSION: &str = "age-encryption.org/v1";
/// A line of a body, of 64 columns. A shorter one ends the body.
const LINE_BYTES: usize = 48;

pub(crate) struct Stanza {
    /// The first is its type.
    pub arguments: Vec<String>,
    pub body: Vec<u8>,
}

pub struct Header {
    pub stanzas: Vec<Stanza>,
    /// Up to and with the three dashes.
    authenticated: String,
    mac: Vec<u8>,
}

fn mac_of(file_key: &[u8], text: &str) -> Hmac<Sha256> {
    let mac = Hmac::new_from_slice(&*derive_key(file_key, &[], "header"));
    Mac::chain_update(mac.expect("HMAC takes any key"), text)
}

pub fn write(file_key: &[u8], stanza: &Stanza) -> Vec<u8> {
    let (full, last) = stanza.body.as_chunks::<LINE_BYTES>();
    let body: String = full.iter().map(|line| BASE64.encode(line) + "\n").collect();
    let text = format!("{VERSION}\n-> {}\n{body}{}\n---", stanza.arguments.join(" "), BASE64.encode(last));
    format!("{text} {}\n", BASE64.encode(mac_of(file_key, &text).finalize().into_bytes())).into()
}

struct Lines<R> {
    source: R,
    seen: String,
}

impl<R: BufRead> Lines<R> {
    fn next(&mut self) -> Result<String> {
        let (mut line, room) = (Vec::new(), MAX_AGE_HEADER_BYTES - self.seen.len());
        self.source.by_ref().take(room as u64).read_until(b'\n', &mut line).map_err(failure)?;
        self.seen.extend(line.iter().map(|&byte| if byte.is_ascii() { char::from(byte) } else { '\0' }));
        match line.strip_suffix(b"\n") {
            Some(text) if text.iter().all(|byte| (b' '..=b'~').contains(byte)) => {
                Ok(String::from_utf8_lossy(text).into())
            }
            Some([.., b'\r']) => refuse!(
                Malformed,
                INPUT,
                "the ciphertext is damaged: it is binary, but its line ends were converted as those of text"
            ),
            Some(_) => Err(self.malformed().into()),
            None if line.len() == room => refuse!(
                LimitExceeded,
                INPUT,
                "the ciphertext's header is over the limit of {MAX_AGE_HEADER_BYTES} bytes"
            ),
            None => refuse!(Truncated, INPUT, "the ciphertext is truncated: it ends inside its header"),
        }
    }

    fn malformed(&self) -> Refusal {
        let line = self.seen.lines().count();
        refusal!(
            Malformed,
            INPUT,
            "the ciphertext was altered or damaged: line {line} of its header is not age's"
        )
    }

    fn stanza(&mut self, first_line: &str) -> Result<Stanza> {
        let arguments = first_line.strip_prefix("-> ").ok_or_else(|| self.malformed())?;
        let (arguments, mut body) = (arguments.split(' ').map(String::from).collect::<Vec<_>>(), Vec::new());
        if arguments.iter().any(String::is_empty) {
            return Err(self.malformed().into());
        }
        loop {
            let line = BASE64.decode(self.next()?).ok().filter(|line| line.len() <= LINE_BYTES);
            let line = line.ok_or_else(|| self.malformed())?;
            body.extend(&line);
            if line.len() < LINE_BYTES {
                return Ok(Stanza { arguments, body });
            }
        }
    }
}

impl Header {
    pub fn read(source: impl BufRead) -> Result<Self> {
        let (mut lines, mut stanzas) = (Lines { source, seen: String::new() }, Vec::new());
        if lines.next()? != VERSION {
            refuse!(WrongFileKind, INPUT, "the ciphertext is damaged, or of another version of age than 1");
        }
        loop {
            let line = lines.next()?;
            let Some(mac) = line.strip_prefix("--- ") else {
                stanzas.push(lines.stanza(&line)?);
                continue;
            };
            let authenticated = lines.seen[..lines.seen.len() - mac.len() - " \n".len()].into();
            return Ok(Self {
                stanzas,
                authenticated,
                mac: BASE64.decode(mac).map_err(|_| lines.malformed())?,
            });
        }
    }

    pub fn authenticate(&self, file_key: &[u8]) -> Result<(), Refusal> {
        mac_of(file_key, &self.authenticated).verify_slice(&self.mac).map_err(|_| {
            refusal!(
                Malformed,
                INPUT,
                "the ciphertext was altered or damaged: its header fails authentication"
            )
        })
    }
}
