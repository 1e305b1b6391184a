//! Opens age files in two steps: first the stanzas, and then the contents under the key that one holds.

use std::{
    cell::RefCell,
    io::{self, BufRead, BufReader, ErrorKind, Read, Write},
    iter,
};

use age::{DecryptError, Decryptor, Identity};
use age_core::format::{FileKey, Stanza};
use proverd_engine::Cancel;
use zeroize::Zeroizing;

use super::{
    armor,
    constants::{CHUNK_BYTES, INPUT, MAC_LINE},
};
use crate::{
    Error, Refusal, Result,
    error::{refusal, refuse},
    formats::FileKind,
    limits::{MAX_AGE_HEADER_BYTES, MAX_AGE_HEADER_LINES},
};

/// What a binary file of any version starts with.
const MAGIC: &[u8] = b"age-encryption.org/";
/// The size of the nonce that follows the header.
const NONCE_BYTES: usize = 16;

/// Names an age file of any version, binary or armored, from its first bytes.
pub(crate) fn kind_of(head: &[u8]) -> Option<FileKind> {
    let is_age = head.starts_with(MAGIC) || armor::is_armored(head);
    is_age.then_some(FileKind::Other("an encrypted file (age)"))
}

/// An age file whose header has been read.
pub(crate) struct File<'a> {
    stanzas: Vec<Stanza>,
    decryptor: Decryptor<Box<dyn BufRead + 'a>>,
}

impl<'a> File<'a> {
    /// Reads the header. `head` is what [`kind_of`] has seen of the file, and `rest` is all after it.
    pub fn open(head: Vec<u8>, rest: impl Read + 'a) -> Result<Self> {
        let is_armored = armor::is_armored(&head);
        let whole = io::Cursor::new(head).chain(rest);
        let mut binary: Box<dyn Read + 'a> =
            if is_armored { Box::new(armor::Reader::new(BufReader::new(whole))) } else { Box::new(whole) };

        // The `age` crate has no limit on a header, so it is first shown only as much as one may take.
        let mut start = Vec::new();
        let start_bytes = (MAX_AGE_HEADER_BYTES + NONCE_BYTES) as u64;
        binary.by_ref().take(start_bytes).read_to_end(&mut start).map_err(read_failure)?;
        check_line_count(&start)?;
        let stanzas = stanzas_in(&start)?;

        let source: Box<dyn BufRead + 'a> = Box::new(BufReader::new(io::Cursor::new(start).chain(binary)));
        let decryptor = Decryptor::new_buffered(source).map_err(io::Error::other)?;
        Ok(Self { stanzas, decryptor })
    }

    /// The stanzas of the header, which each hold the file key for one recipient.
    pub fn stanzas(&self) -> &[Stanza] {
        &self.stanzas
    }

    /// Writes the contents to `out`, given the file key.
    ///
    /// Each chunk is authenticated before it is written, but only success says that the file was whole.
    pub fn decrypt(self, cancel: &Cancel, file_key: &[u8], out: &mut dyn Write) -> Result<()> {
        let identity = KnownKey(file_key);
        let Ok(mut contents) = self.decryptor.decrypt(iter::once(&identity as &dyn Identity)) else {
            refuse!(
                Malformed,
                INPUT,
                "the ciphertext was altered or damaged: its header fails authentication"
            );
        };
        let mut chunk = Zeroizing::new(vec![0; CHUNK_BYTES]);
        let mut written_bytes = 0;
        loop {
            cancel.check()?;
            let len = contents.read(&mut chunk).map_err(|error| contents_failure(error, written_bytes))?;
            if len == 0 {
                return Ok(());
            }
            out.write_all(&chunk[..len])?;
            written_bytes += len as u64;
        }
    }
}

/// An identity that opens nothing, and copies the stanzas that it is shown.
#[derive(Default)]
struct StanzaCollector(RefCell<Vec<Stanza>>);

impl Identity for StanzaCollector {
    fn unwrap_stanza(&self, Stanza { tag, args, body }: &Stanza) -> Option<Result<FileKey, DecryptError>> {
        self.0.borrow_mut().push(Stanza { tag: tag.clone(), args: args.clone(), body: body.clone() });
        None
    }
}

/// An identity that has already taken the file key out of a stanza.
struct KnownKey<'a>(&'a [u8]);

impl Identity for KnownKey<'_> {
    fn unwrap_stanza(&self, _: &Stanza) -> Option<Result<FileKey, DecryptError>> {
        Some(Ok(FileKey::init_with_mut(|file_key| file_key.copy_from_slice(self.0))))
    }
}

/// Refuses a header of very many short lines, since the `age` crate parses it anew after each one.
fn check_line_count(start: &[u8]) -> Result<(), Refusal> {
    let lines = start.split(|&byte| byte == b'\n').take_while(|line| !line.starts_with(MAC_LINE));
    if lines.count() > MAX_AGE_HEADER_LINES {
        refuse!(
            LimitExceeded,
            INPUT,
            "the ciphertext's header is over the limit of {MAX_AGE_HEADER_LINES} lines"
        );
    }
    Ok(())
}

/// Parses the header at the start of a binary file, and returns its stanzas.
fn stanzas_in(start: &[u8]) -> Result<Vec<Stanza>, Refusal> {
    let mut unread = start;
    let collector = StanzaCollector::default();
    let error = match Decryptor::new_buffered(&mut unread) {
        Ok(decryptor) => {
            // This fails, as the collector gives no key.
            let _ = decryptor.decrypt(iter::once(&collector as &dyn Identity));
            return Ok(collector.0.into_inner());
        }
        Err(error) => error,
    };
    let seen = &start[..start.len() - unread.len()];
    Err(header_refusal(&error, seen))
}

/// Says what is wrong with a header, of which the parser had `seen` these bytes when it stopped.
fn header_refusal(error: &DecryptError, seen: &[u8]) -> Refusal {
    let lines: Vec<_> = seen.split_inclusive(|&byte| byte == b'\n').collect();
    let has_ended = matches!(error, DecryptError::Io(_));
    let is_complete = lines.iter().any(|line| line.starts_with(MAC_LINE) && line.ends_with(b"\n"));
    if seen.len() > MAX_AGE_HEADER_BYTES {
        refusal!(
            LimitExceeded,
            INPUT,
            "the ciphertext's header is over the limit of {MAX_AGE_HEADER_BYTES} bytes"
        )
    } else if has_ended && is_complete {
        ends_before_contents()
    } else if has_ended {
        refusal!(Truncated, INPUT, "the ciphertext is truncated: it ends inside its header")
    } else if seen.ends_with(b"\r\n") {
        refusal!(
            Malformed,
            INPUT,
            "the ciphertext is damaged: it is binary, but its line ends were converted as those of text"
        )
    } else if lines.len() == 1 {
        refusal!(WrongFileKind, INPUT, "the ciphertext is damaged, or of another version of age than 1")
    } else {
        let line = lines.len();
        refusal!(
            Malformed,
            INPUT,
            "the ciphertext was altered or damaged: line {line} of its header is not age's"
        )
    }
}

fn ends_before_contents() -> Refusal {
    refusal!(Truncated, INPUT, "the ciphertext is truncated: it ends before its contents")
}

/// Says why the contents could not be read after `offset` bytes of plaintext.
fn contents_failure(error: io::Error, offset: u64) -> Error {
    // The `age` crate gives these two kinds for a chunk that is missing or not authentic.
    match error.kind() {
        ErrorKind::UnexpectedEof if offset == 0 => ends_before_contents().into(),
        ErrorKind::UnexpectedEof | ErrorKind::InvalidData => refusal!(
            Malformed,
            INPUT,
            "the ciphertext was altered, damaged or cut short: its contents fail authentication from byte {offset} on"
        )
        .into(),
        _ => read_failure(error),
    }
}

/// Tells a refusal of the armor from a fault of the file under it.
fn read_failure(error: io::Error) -> Error {
    error.downcast::<Refusal>().map_or_else(Error::Io, Error::Refused)
}
